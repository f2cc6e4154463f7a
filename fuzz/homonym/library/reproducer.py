"""A script that shows a library's finding, and needs nothing of Homonym's."""

import textwrap
from pathlib import Path

from homonym.library import helpers
from homonym.library.blame import Suspect
from homonym.library.execute import Library
from homonym.library.history import Fork, Process
from homonym.run.toolchain import Limits
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.values import block, string
from homonym.triage.title import listed, symptom

_HELPERS = Excerpts(Path(helpers.__file__))
_USAGE = """\
    python repro.py [LIBRARY_FILE]

Needs numba, and all that the library file imports.
Exits 1 while the bug shows, 0 once it is gone, 2 if it cannot tell."""
_MAIN = """\
def main(path):
    expected = outcome(path, ENV, (alone, 0))
    steady = expected == outcome(path, ENV, (alone, 1)) and not expected.startswith("failure")
    got = expected and steady and outcome(path, ENV, {processes})
    if not got:
        print("cannot tell: the case fails or varies alone, or the history stops short of it")
        return 2
    print(f"expected {{excerpt(expected, got)}}\\ngot      {{excerpt(got, expected)}}")
    return int(got != expected)"""
_START = """\
if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(main(os.path.abspath(sys.argv[1]) if sys.argv[1:] else LIBRARY))
{preload}    globals()[sys.argv[2]](sys.argv[1])"""
_PRELOAD = """\
    Path("preload.py").write_text(PRELOAD, "utf-8")
    sys.path.insert(0, os.getcwd())
    import preload
"""


def title(suspect: Suspect) -> str:
    if suspect.cause:
        return suspect.title
    needs = f"with {listed(suspect.needs)}" if suspect.needs else "when it is called again"
    return f"{symptom(suspect.verdict)} a compiled function, {needs}"


def reproducer(library: Library, suspect: Suspect, preload: str | None, limits: Limits) -> str:
    """A hang or a blow-up has to pass `limits`, which the case must keep to when it is alone."""
    guard, history = _guard(suspect, limits), suspect.history
    alone = Process(() if suspect.case is None else (suspect.case,))
    names = [f"process_{number}" for number in range(1, len(history) + 1)]
    processes = ", ".join(f"({n}, {p.hash_seed})" for n, p in zip(names, history, strict=True))
    env = ", ".join(f"{string(name)}: {string(value)}" for name, value in library.env.items())
    constants = [f"LIBRARY = {string(str(library.path))}", f"ENV = {{{env}}}"]
    if preload is not None:
        lines = "".join(f"    {line!r}\n" for line in preload.splitlines(keepends=True) or [""])
        constants.append(f"PRELOAD = (\n{lines})")
    story = [
        *(_process(n, p, None) for n, p in zip(names, history[:-1], strict=False)),
        _process(names[-1], history[-1], guard),
        _process("alone", alone, guard),
        _MAIN.format(processes=processes),
    ]
    start = _START.format(preload="" if preload is None else _PRELOAD)
    needs = _HELPERS.needed_by(*story, start)
    docstring = f'"""{textwrap.fill(title(suspect), 96)}.\n\n{_USAGE}\n"""'
    head = "\n\n".join([docstring, "\n".join(needs.standard_imports), "\n".join(constants)])
    return "\n\n\n".join([head, *story, *needs.definitions, start]) + "\n"


def _guard(suspect: Suspect, limits: Limits) -> list[str]:
    if suspect.verdict.kind == "hang":
        timer = "PROF" if suspect.verdict.aspect == "cpu" else "REAL"
        return [f"signal.setitimer(signal.ITIMER_{timer}, {limits.seconds:g})"]
    if suspect.verdict.aspect == "memory":
        return [f"resource.setrlimit(resource.RLIMIT_DATA, ({limits.megabytes} << 20,) * 2)"]
    return []


def _process(name: str, process: Process, guard: list[str] | None) -> str:
    """With a `guard`, even an empty one, the last step is the one that is checked."""
    lines = ["cases = load(path).CASES" if process.steps else "load(path)"]
    for step in process.steps:
        lines.append(_fork(step.fork) if isinstance(step, Fork) else f"{_case(step)}()")
    if guard is not None:
        match process.steps[-1:]:
            case [Fork(fork=(*earlier, last))]:
                inner = [*(f"{_case(case)}()" for case in earlier), *guard, f"check({_case(last)})"]
                lines[-1:] = [*block("def child()", inner), "fork(child)"]
            case [str(last)]:
                lines[-1:] = [*guard, f"check({_case(last)})"]
            case _:
                lines = [*guard, "check(lambda: len(load(path).CASES))"]
    return "\n".join(block(f"def {name}(path)", lines))


def _fork(cases: tuple[str, ...]) -> str:
    return f"fork({', '.join(map(_case, cases))})"


def _case(name: str) -> str:
    return f"cases[{string(name)}]"
