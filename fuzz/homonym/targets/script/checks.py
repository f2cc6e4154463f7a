"""The lines with which a reproducer checks its one verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field

from homonym.case.legal import Value
from homonym.case.reference import leaves
from homonym.targets.script import values
from homonym.targets.script.program import Program, argument_name
from homonym.targets.script.values import block
from homonym_oracles.verdict import Site, Verdict

Rewrite = Callable[[list[str]], list[str]]


@dataclass
class Additions:
    """What a reproducer has beyond the program and its history."""

    setup: tuple[str, ...] = ()  # Lines that run before the program is defined.
    rewrites: list[tuple[int, Rewrite]] = field(default_factory=list)
    openings: list[tuple[int, str]] = field(default_factory=list)  # A process, and its first line.
    read: set[int] = field(default_factory=set)  # The calls whose results are looked at.
    checked: int | None = None  # The step with the last check.

    def after(self, site: Site, line: str) -> "Additions":
        self.checked = site.step
        if site.step == site.process:  # It was seen as the program was being defined.
            self.openings.append((site.process, line))
            return self
        self.rewrites.append((site.step, lambda code: [*code, line]))
        return self

    def around(self, step: int, template: str) -> "Additions":
        """Put the step's call where the template has `...`."""

        def rewrite(code: list[str]) -> list[str]:
            return [*code[:-1], *template.replace("...", code[-1], 1).split("\n")]

        self.checked = step
        self.read.add(step)
        self.rewrites.append((step, rewrite))
        return self


def keeping(value: str, first: Site, last: Site) -> tuple[str, str]:
    """A line that keeps a value at one site, and an expression that gives it back at another."""
    if first.process == last.process:
        return f"earlier = {value}", "earlier"
    return f"remember({value})", "remembered()"


def behaviour(
    verdict: Verdict,
    program: Program,
    carrier: Callable[[Value], str],
    may_raise: bool,
    seconds: float,
) -> Additions:
    """Checks for the results and outcome oracles. The launcher itself sees crashes."""
    if verdict.kind == "rejected":
        return _rejection(verdict, program.dialect.refusal)
    if verdict.kind == "hang":
        return _hang(verdict, seconds)
    if may_raise:
        clean = block("except Exception as error", ['print("it raises, as it may:", error)'])
        return Additions(rewrites=[(verdict.step, lambda code: block("try", code) + clean)])
    if verdict.kind == "wrong-result":
        return _wrong_result(verdict, program, carrier)
    return Additions()


def _rejection(verdict: Verdict, refusal: str) -> Additions:
    # Any other exception, such as that for a missing tool, says nothing about this bug.
    name = values.string(verdict.actual.partition(":")[0])
    status = f"3 if type(error).__name__ == {name} else 2"
    if verdict.step == verdict.process:  # It raises as the program is being defined.
        end = f"(traceback.print_exception(error), os._exit({status}))"
        return Additions(setup=(f"sys.excepthook = lambda _, error, __: {end}",))
    failure = [f"sys.exit({status})"]
    failure = block(f"if not {refusal}", failure) if refusal else failure
    handler = block("except Exception as error", ["traceback.print_exc()", *failure])
    return Additions(rewrites=[(verdict.step, lambda code: block("try", code) + handler)])


def _hang(verdict: Verdict, seconds: float) -> Additions:
    timer = f"signal.setitimer(signal.ITIMER_{'PROF' if verdict.aspect == 'cpu' else 'REAL'}"
    alarm = f"{timer}, {seconds:g})  # Kills this process, unless the step ends."
    if verdict.step == verdict.process:  # It hangs as the program is being defined.
        return Additions(setup=(alarm,))
    return Additions(rewrites=[(verdict.step, lambda code: [alarm, *code, f"{timer}, 0)"])])


def _wrong_result(verdict: Verdict, program: Program, carrier: Callable[[Value], str]) -> Additions:
    if verdict.aspect == "exception":
        expected = str(program.meaning.thrown.get(verdict.step, "no exception"))
        return Additions().around(
            verdict.step, f"expect(exception(...), {values.string(expected)})"
        )
    outputs = leaves(program.meaning.results[verdict.step])
    if verdict.aspect == "count":
        count = "len(result) if isinstance(result, tuple) else 1"
        return Additions().around(verdict.step, f"result = ...\nexpect({count}, {len(outputs)})")
    legal = outputs[verdict.output]
    output = f"...[{verdict.output}]" if len(outputs) > 1 else "..."
    if verdict.aspect == "type":
        wanted = (carrier(legal), legal.shape)
        check = f"expect((result.dtype.name, result.shape), {wanted})"
        return Additions().around(verdict.step, f"result = np.asarray({output})\n{check}")
    at = str(list(verdict.index)) if verdict.index else ""
    element = program.dialect.readable(output, legal.dtype) + at
    if verdict.aspect == "history":
        first, last = verdict.sites[0], Site(verdict.process, verdict.step)
        keep, earlier = keeping(f"float({element})", first, last)
        additions = Additions().around(first.step, keep)
        return additions.around(verdict.step, f"expect(float({element}), {earlier})")
    if program.dialect.returns_python_numbers and all(map(_prints_exactly, outputs)):
        numbers = [values.number(value.lo[0], value.dtype).text for value in outputs]
        whole = values.tuple_of(numbers) if len(outputs) > 1 else numbers[0]
        return Additions().around(verdict.step, f"expect(..., {whole})")
    lo, hi = float(legal.lo[0][verdict.index]), float(legal.hi[0][verdict.index])
    exact = lo == hi and (lo != 0 or legal.signed_zeros)
    check = f"expect(float({{}}), {lo!r})" if exact else f"expect_between({{}}, {lo!r}, {hi!r})"
    # The arrays that a call stores to are its last outputs.
    mutated = program.meaning.mutated.get(verdict.step, ())
    if len(outputs) - verdict.output <= len(mutated):
        array = argument_name(mutated[verdict.output - len(outputs)])
        element = program.dialect.readable(array, legal.dtype) + at
        return Additions().after(Site(verdict.process, verdict.step), check.format(element))
    return Additions().around(verdict.step, check.format(element))


def _prints_exactly(value: Value) -> bool:
    plain = not value.shape and value.dtype != "bfloat16"
    return plain and value.pinned and (value.signed_zeros or bool(value.lo.all()))
