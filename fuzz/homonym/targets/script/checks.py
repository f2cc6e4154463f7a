"""The lines with which a reproducer checks its one verdict.

A check that fails prints "expected X, got Y", which a report quotes, and exits with status 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from homonym.case.spelling import block, string
from homonym.targets.interface import Conditions
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.source import Source
from homonym_oracles.verdict import Site, Verdict

Rewrite = Callable[[list[str]], list[str]]
# What was expected, and what came.
CACHE_COMPLAINTS = {
    "stale-hit": ("a new compile", "a cache hit on other code"),
    "missed-hit": ("a cache hit", "a new compile"),
}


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

    def looping(self, step: int, calls: int) -> "Additions":
        if calls > 1:
            self.rewrites.append((step, lambda code: repeated(calls, code)))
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


def behaviour(verdict: Verdict, source: Source, under: Conditions) -> Additions:
    """Checks for the results and outcome oracles. The launcher itself sees crashes."""
    additions = Additions()
    if verdict.kind == "rejected":
        additions = _rejection(verdict, source.dialect)
    elif verdict.kind == "hang":
        additions = _hang(verdict, under.seconds)
    elif source.may_raise:
        clean = block("except Exception as error", ['print("it raises, as it may:", error)'])
        additions.rewrites.append((verdict.step, lambda code: block("try", code) + clean))
    elif verdict.kind == "wrong-result":
        return source.wrong_result(verdict, under.calls)
    return additions.looping(verdict.step, under.calls)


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
