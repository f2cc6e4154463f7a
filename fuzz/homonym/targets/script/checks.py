"""The lines with which a reproducer checks its one verdict.

A check that fails prints "expected X, got Y", which a report quotes, and exits with status 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from homonym.case.legal import Value
from homonym.case.reference import leaves
from homonym.targets.interface import Conditions
from homonym.targets.script import values
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.program import Program, argument_name
from homonym.targets.script.values import block, string
from homonym_oracles.verdict import Site, Verdict

Rewrite = Callable[[list[str]], list[str]]
# What was expected, and what came.
CACHE_COMPLAINTS = {
    "stale-hit": ("a new compile", "a cache hit on other code"),
    "missed-hit": ("a cache hit", "a new compile"),
}
_CHECKED_ERRORS = ("IndexError", "ValueError", "ZeroDivisionError")  # Those of `attempt`.


@dataclass
class Additions:
    """What a reproducer has beyond the program and its history."""

    setup: tuple[str, ...] = ()  # Lines that run before the program is defined.
    rewrites: list[tuple[int, Rewrite]] = field(default_factory=list)
    openings: list[tuple[int, str]] = field(default_factory=list)  # A process, and a first line.
    read: set[int] = field(default_factory=set)  # The calls whose results are looked at.
    checked: int | None = None  # The step with the last check.

    def after(self, site: Site, text: str) -> "Additions":
        self.checked, lines = site.step, text.split("\n")
        if site.step == site.process:  # It was seen as the program was being defined.
            self.openings += [(site.process, line) for line in lines]
            return self
        self.rewrites.append((site.step, lambda code: [*code, *lines]))
        return self

    def around(self, step: int, template: str) -> "Additions":
        """Put the step's call wherever the template has `<call>`."""

        def rewrite(code: list[str]) -> list[str]:
            return [*code[:-1], *template.replace("<call>", code[-1]).split("\n")]

        self.checked = step
        self.read.add(step)
        self.rewrites.append((step, rewrite))
        return self


def fail_if(condition: str, expected: str, got: str = "{got}") -> str:
    """`expected` and `got` are pieces of an f-string."""
    message = f"expected {expected}, got {got}"
    literal = f"f{string(message)}" if "{" in message else string(message)
    return f"if {condition}:\n    sys.exit({literal})"


def equal(value: str, expected: object) -> str:
    text = repr(expected)
    return fail_if(f"(got := {value}) != {text}", text.replace("{", "{{").replace("}", "}}"))


def keeping(value: str, first: Site, last: Site) -> tuple[str, str]:
    """A line that keeps a string at one site, and an expression that gives it back at another."""
    if first.process == last.process:
        return f"earlier = {value}", "earlier"
    return f"remember({value})", "remembered()"


def unchanged(value: str, earlier: str) -> str:
    return fail_if(f"(got := {value}) != {earlier}", f"{{{earlier}}} again")


def repeated(calls: int, lines: list[str]) -> list[str]:
    loop = block(f"for _ in range({calls})", lines)
    return [f"{loop[0]}  # Only some calls fail.", *loop[1:]]


def behaviour(
    verdict: Verdict,
    program: Program,
    carrier: Callable[[Value], str],
    may_raise: bool,
    under: Conditions,
) -> Additions:
    """Checks for the results and outcome oracles. The launcher itself sees crashes."""
    additions = Additions()
    if verdict.kind == "rejected":
        additions = _rejection(verdict, program.dialect)
    elif verdict.kind == "hang":
        additions = _hang(verdict, under.seconds)
    elif may_raise:
        clean = block("except Exception as error", ['print("it raises, as it may:", error)'])
        additions.rewrites.append((verdict.step, lambda code: block("try", code) + clean))
    elif verdict.kind == "wrong-result":
        if _varies(verdict, program, under.calls):
            return _any_call_wrong(verdict, program, max(under.calls, 2))
        additions = _wrong_result(verdict, program, carrier)
    if under.calls > 1:
        additions.rewrites.append((verdict.step, lambda code: repeated(under.calls, code)))
    return additions


def _rejection(verdict: Verdict, dialect: Dialect) -> Additions:
    # Any other exception, such as that for a missing tool, says nothing about this bug.
    statuses = {**dict.fromkeys(dialect.refusing_errors, 0), verdict.actual.partition(":")[0]: 1}
    table = ", ".join(f"{string(name)}: {status}" for name, status in statuses.items())
    status = f"{{{table}}}.get(type(error).__name__, 2)"
    if verdict.step == verdict.process:  # It raises as the program is being defined.
        end = f"(traceback.print_exception(error), os._exit({status}))"
        return Additions(setup=(f"sys.excepthook = lambda _, error, __: {end}",))
    if dialect.refusal:
        status = f"0 if {dialect.refusal} else {status}"
    handler = block("except Exception as error", ["traceback.print_exc()", f"sys.exit({status})"])
    return Additions(rewrites=[(verdict.step, lambda code: block("try", code) + handler)])


def _hang(verdict: Verdict, seconds: float) -> Additions:
    timer = f"signal.setitimer(signal.ITIMER_{'PROF' if verdict.aspect == 'cpu' else 'REAL'}"
    alarm = f"{timer}, {seconds:g})  # Kills this process, unless the step ends."
    if verdict.step == verdict.process:  # It hangs as the program is being defined.
        return Additions(setup=(alarm,))
    return Additions(rewrites=[(verdict.step, lambda code: [alarm, *code, f"{timer}, 0)"])])


def _wrong_result(verdict: Verdict, program: Program, carrier: Callable[[Value], str]) -> Additions:
    if verdict.aspect == "exception":
        expected = str(program.meaning.thrown.get(verdict.step, ""))
        return Additions().around(verdict.step, _raises(expected, verdict.actual))
    outputs = leaves(program.meaning.results[verdict.step])
    if verdict.aspect == "count":
        check = equal("len(result) if isinstance(result, tuple) else 1", len(outputs))
        return Additions().around(verdict.step, f"result = <call>\n{check}")
    legal, output = outputs[verdict.output], _output(verdict, program)
    if verdict.aspect == "type":
        check = equal("(result.dtype.name, result.shape)", (carrier(legal), legal.shape))
        return Additions().around(verdict.step, f"result = np.asarray({output})\n{check}")
    element = _element(program, output, legal, verdict)
    if verdict.aspect == "history":
        first, last = verdict.sites[0], Site(verdict.process, verdict.step)
        text = f"str(float({element}))"  # As text, a NaN equals itself and the zeros differ.
        keep, earlier = keeping(text, first, last)
        return Additions().around(first.step, keep).around(verdict.step, unchanged(text, earlier))
    if program.dialect.returns_python_numbers and all(map(_prints_exactly, outputs)):
        numbers = [values.number(value.lo[0], value.dtype).text for value in outputs]
        whole = values.tuple_of(numbers) if len(outputs) > 1 else numbers[0]
        differs = f"(got := <call>) != {whole}"
        if any(value.is_float and not value.lo.all() for value in outputs):
            differs = f'str(got := <call>) != "{whole}"'
        return Additions().around(verdict.step, fail_if(differs, whole))
    # The arrays that a call stores to are its last outputs.
    mutated = program.meaning.mutated.get(verdict.step, ())
    if len(outputs) - verdict.output <= len(mutated):
        array = argument_name(mutated[verdict.output - len(outputs)])
        check = in_bounds(_element(program, array, legal, verdict), legal, verdict)
        return Additions().after(Site(verdict.process, verdict.step), check)
    return Additions().around(verdict.step, in_bounds(element, legal, verdict))


def _varies(verdict: Verdict, program: Program, calls: int) -> bool:
    """Whether the same call, made again and again, gives other values."""
    if verdict.aspect == "history" and verdict.sites[0].step == verdict.step:
        return True
    return calls > 1 and verdict.aspect == "value" and not program.meaning.mutated.get(verdict.step)


def _any_call_wrong(verdict: Verdict, program: Program, calls: int) -> Additions:
    """A race need not spoil the same element twice, so the bits of the whole are compared too."""
    legal = leaves(program.meaning.results[verdict.step])[verdict.output]
    output = f"np.array({_output(verdict, program)})"
    checks = [f"result = {output}"]
    if verdict.aspect == "value":
        checks.append(in_bounds(_element(program, "result", legal, verdict), legal, verdict))
    differs = "result.tobytes() != earlier.tobytes()"
    checks.append(fail_if(differs, "the same bits from every call", "a result that differs"))
    loop = repeated(calls, "\n".join(checks).split("\n"))
    return Additions().around(verdict.step, "\n".join([f"earlier = {output}", *loop]))


def _output(verdict: Verdict, program: Program) -> str:
    several = len(leaves(program.meaning.results[verdict.step])) > 1
    return f"<call>[{verdict.output}]" if several else "<call>"


def _element(program: Program, output: str, legal: Value, verdict: Verdict) -> str:
    at = str(list(verdict.index)) if verdict.index else ""
    return program.dialect.readable(output, legal.dtype) + at


def in_bounds(element: str, legal: Value, verdict: Verdict) -> str:
    lo, hi = float(legal.lo[0][verdict.index]), float(legal.hi[0][verdict.index])
    at = f" at {list(verdict.index)}" if verdict.index else ""
    got = f"got := float({element})"
    if lo == hi and not legal.is_float:
        return fail_if(f"(got := int({element})) != {int(lo)}", f"{int(lo)}{at}")
    if lo != hi:
        return fail_if(f"not {lo!r} <= ({got}) <= {hi!r}", f"{lo!r} to {hi!r}{at}")
    if lo == 0 and legal.signed_zeros:
        return fail_if(f'str({got}) != "{lo!r}"', f"{lo!r}{at}")
    return fail_if(f"({got}) != {lo!r}", f"{lo!r}{at}")


def _raises(expected: str, actual: str) -> str:
    """Only a ValueError is the program's own. The compiler words the others."""
    names = [name for name in _CHECKED_ERRORS if name in expected or name in actual]
    caught = names[0] if len(names) == 1 else values.tuple_of(names)
    if not expected:
        differs = "isinstance(got, Exception)"
    elif expected.startswith("ValueError"):
        differs = f"repr(got) != {string(expected)}"
    else:
        differs = f"not isinstance(got, {expected})"
    lines = block("try", ["got = <call>"]) + block(f"except {caught} as error", ["got = error"])
    return "\n".join([*lines, fail_if(differs, expected or "no exception", "{got!r}")])


def _prints_exactly(value: Value) -> bool:
    plain = not value.shape and value.dtype != "bfloat16"
    return plain and value.pinned and (value.signed_zeros or bool(value.lo.all()))
