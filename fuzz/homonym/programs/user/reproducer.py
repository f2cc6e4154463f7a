"""A script that shows a finding in a user's own code, and needs nothing of Homonym's."""

import os
import re

from homonym.case.model import Call, Case, Process, Step, Workload
from homonym.case.spelling import block, string, tuple_of
from homonym.history import render as history
from homonym.programs.user import cuts
from homonym.programs.user.endings import PASSED, alone, shown, sources
from homonym.programs.user.render import Loading, Steps, excerpts_for
from homonym.targets.interface import Conditions
from homonym.targets.registry import HOSTS, TARGETS
from homonym.targets.script import launcher
from homonym_oracles.evidence import Evidence
from homonym_oracles.verdict import Verdict

_CONSTANTS = frozenset(["SCRUBBED"])
_CANNOT_TELL = [
    "if not got:",
    '    print("cannot tell: it fails or varies alone, or the history stops short of it")',
    "    sys.exit(2)",
]


def reproducer(
    case: Case, workload: Workload, patches: tuple[str, ...], verdict: Verdict, under: Conditions
) -> str:
    evidence = under.rerun() if under.rerun else []
    host = HOSTS[case.target]
    calls = [*host.setup, *(f"{name.replace('-', '_')}()" for name in patches)]
    calls += ["private_caches()"] if shown(evidence, "foreign cache") else []
    calls += ["private_children()"] if shown(evidence, "own environment") else []
    calls += [f"{host.watchers[verdict.kind]}()"] if verdict.kind in host.watchers else []
    setup = _setup(case.target, under.preload, calls)
    if workload.kind == "script" and not setup and _only_runs(case, verdict):
        source = cuts.shortened(workload)
        if "__file__" not in source:
            return _standalone(case, workload, source, verdict, under, evidence)
    return _hosting(case, workload, verdict, under, setup)


def _setup(target: str, preload: str | None, calls: list[str]) -> str:
    needs = excerpts_for(target).needed_by(*calls)
    lines = [*needs.standard_imports, *needs.other_imports, *needs.definitions, *calls]
    if preload is not None:
        start = ["import sys, types", 'sys.modules["preload"] = types.ModuleType("preload")']
        lines = [*start, f'exec({preload!r}, vars(sys.modules["preload"]))', *lines]
    return "\n".join(lines)


def _only_runs(case: Case, verdict: Verdict) -> bool:
    """Whether the history is the script once or several times, and fails in the last of those."""
    runs = all(step == Process((Call("script"),)) for step in case.history.steps)
    return runs and verdict.step == len(case.steps) - 1 and verdict.aspect != "memory"


def _standalone(
    case: Case,
    workload: Workload,
    source: str,
    verdict: Verdict,
    under: Conditions,
    evidence: Evidence,
) -> str:
    """The script itself, below a few lines that start it again on an empty cache."""
    home = os.path.dirname(workload.paths[0])
    env = {**under.env, "PYTHONHASHSEED": "0", "PRIVATE_CACHE": "{cache}"}
    files = (file for file in sources(evidence) if "-packages/" not in file)
    if any(file.startswith(os.path.realpath(home) + os.sep) for file in files):
        env |= {"PYTHONPATH": home, "PYTHONDONTWRITEBYTECODE": "1"}
    pairs = ", ".join(f"{string(name)}: {_with_cache(value)}" for name, value in env.items())
    command = ", ".join(
        ["sys.executable", "os.path.abspath(__file__)", *map(string, workload.args)]
    )
    run = [f"status = subprocess.call([{command}], env=env, cwd=cache)"]
    if (runs := len(case.history.steps)) > 1:
        run = block(
            f"for _ in range({runs})", [run[0].replace("=cache)", "=tempfile.mkdtemp(dir=cache))")]
        )
    run = block(
        "with tempfile.TemporaryDirectory() as cache", [f"env = os.environ | {{{pairs}}}", *run]
    )
    start = launcher.tries(under.runs, run, "{0: 0, 77: 2}.get(status, 1)")
    lines = block('if "PRIVATE_CACHE" not in os.environ', start)
    lines[0] += "  # Start again, on an empty cache."
    error = verdict.actual.partition(":")[0] if verdict.kind in ("wrong-result", "rejected") else ""
    status = f"1 if error[0].__name__ == {string(error)} else 77" if error else "77"
    lines.append(
        f"sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit({status}))"
    )
    if verdict.kind == "hang":
        lines.append(f"signal.alarm({under.seconds:.0f})")
    imports = "import os, signal, subprocess, sys, tempfile"
    future = "".join(re.findall(r"^from __future__ .*\n", source, re.MULTILINE))
    head = [
        future + (imports if verdict.kind == "hang" else imports.replace(" signal,", "")),
        *lines,
    ]
    docstring = launcher.docstring(under, [TARGETS[case.target].package])
    return "\n".join([docstring, *head, "", source.replace(future, "")])


def _with_cache(value: str) -> str:
    if value == "{cache}":
        return "cache"
    return f'{string(value)}.replace("{{cache}}", cache)' if "{cache}" in value else string(value)


class _InReproducer(Loading):
    def __init__(self, case: Case, failing: int, guard: list[str]) -> None:
        super().__init__(case, "load()")
        self._failing, self._guard = failing, guard

    def opening(self, process: int) -> list[str]:
        lines = super().opening(process)
        return [*self._guard, "check(load)"] if lines and process == self._failing else lines

    def start_arguments(self, process: Process) -> list[str]:
        return [f'PYTHONHASHSEED="{process.hash_seed}"']

    def observed(self, number: int, step: Step, code: list[str]) -> list[str]:
        return [*self._guard, *code] if number == self._failing and isinstance(step, Call) else code


def _hosting(
    case: Case, workload: Workload, verdict: Verdict, under: Conditions, setup: str
) -> str:
    guard, step = _guard(verdict, under), case.steps[verdict.step]
    observer = _InReproducer(case, verdict.step, guard)
    story = history.definitions(history.processes(Steps(case, verdict.step), observer))[::-1]
    target, excerpts = TARGETS[case.target], excerpts_for(case.target)
    main = _main(workload, verdict, under, bool(setup))
    if any('"alone"' in line for line in main):
        single = alone(workload, step.callee if isinstance(step, Call) else None, case.target)
        last = len(single.steps) - 1
        lines = history.processes(Steps(single, last), _InReproducer(single, last, guard))[1]
        story.append("\n".join(block("def alone()", lines)))
    env = ", ".join(f"{string(name)}: {string(value)}" for name, value in under.env.items())
    constants = [f"SCRUBBED = {tuple_of(list(map(string, target.scrubbed)))}", f"ENV = {{{env}}}"]
    if setup:
        constants.append(f"SETUP = {launcher.long_string(setup)}")
    if workload.right is not None and workload.kind == "library":
        constants.append(f"RIGHT = {workload.right!r}")
    start = block('if "PRIVATE_CACHE" not in os.environ', [launcher.hook(), *main])
    ending = 'if __name__ == "__main__":\n    globals()[sys.argv[1]]()'
    story = [_load(workload), *story]
    launch = excerpts.needed_by(*start, without=_CONSTANTS)
    needs = excerpts.needed_by(*story, *start, without=_CONSTANTS)
    usage = ["python repro.py [LIBRARY_FILE]"] if workload.kind == "library" else []
    docstring = launcher.docstring(under, [target.package, "and what your code imports"], *usage)
    head = "\n".join([docstring, *needs.standard_imports, "", *constants])
    later = [text for text in needs.definitions if text not in launch.definitions]
    parts = [head, *launch.definitions, "\n".join(start), "\n".join(needs.other_imports)]
    return "\n\n\n".join(filter(None, [*parts, *story, *later, ending])) + "\n"


def _load(workload: Workload) -> str:
    path, args = string(workload.paths[0]), ", ".join(map(string, workload.args))
    if workload.kind == "library":
        lines = [f'CASES.update(library(os.environ.get("LIBRARY_FILE", {path})).CASES)']
    elif workload.kind == "tests":
        words = ", ".join(map(string, (*workload.args, *workload.paths)))
        lines = [f"os.chdir({string(workload.folder)})", f"CASES.update(suite({words}))"]
    else:
        source = cuts.shortened(workload) if workload.cuts else cuts.source(workload.paths[0])
        lines = [f"CASES.update(script({path}, [{args}], {launcher.long_string(source)}))"]
    return "\n    ".join(["def load():", *lines])


def _main(workload: Workload, verdict: Verdict, under: Conditions, has_setup: bool) -> list[str]:
    """The lines that run the history, and judge it."""

    def outcome(name: str, *more: str, **env: str) -> str:
        extra = f" | dict({launcher.keywords(env)})" if env else ""
        setup = ["SETUP"] if has_setup else []
        return f"outcome({', '.join([string(name), 'ENV' + extra, *setup, *more])})"

    lines = []
    if workload.kind == "library":
        lines = block("if sys.argv[1:]", ['ENV["LIBRARY_FILE"] = os.path.abspath(sys.argv[1])'])
    if verdict.oracle in ("symbols", "cache"):
        run = [f"got = {outcome('main', string('seen'))}", *_CANNOT_TELL]
        return [*lines, *launcher.tries(under.runs, run, 'int(got == "seen")')]
    fails, is_sound = "got != expected", 'expected and not expected.startswith("failure")'
    if workload.kind == "script" or workload.right == PASSED:
        lines.append(f"expected = {string(PASSED)}")
    elif workload.right is not None:
        lines.append("expected = RIGHT")
    elif workload.against_python:
        lines.append(f"expected = {outcome('alone', NUMBA_DISABLE_JIT='1')}")
        is_sound = "expected"
    else:
        lines.append(f"expected = {outcome('alone', PYTHONHASHSEED='0')}")
        if workload.kind == "library":
            is_sound += f" and expected == {outcome('alone', PYTHONHASHSEED='1')}"
    if workload.kind == "library" and (workload.against_python or workload.right is not None):
        fails = "disagree(expected, got)"
    said = 'print(f"expected {excerpt(expected, got)}, got {excerpt(got, expected)}")'
    if any(line.startswith("expected = outcome") for line in lines):
        lines.append(f"is_sound = {is_sound}")
        run = [f"got = is_sound and {outcome('main')}", *_CANNOT_TELL, said]
    else:
        run = [f"got = {outcome('main')}", *_CANNOT_TELL, said]
    return [*lines, *launcher.tries(under.runs, run, f"int({fails})")]


def _guard(verdict: Verdict, under: Conditions) -> list[str]:
    if verdict.kind == "hang":
        timer = "PROF" if verdict.aspect == "cpu" else "REAL"
        return [f"signal.setitimer(signal.ITIMER_{timer}, {under.seconds:g})"]
    if verdict.aspect == "memory":
        return [f"resource.setrlimit(resource.RLIMIT_DATA, ({under.megabytes} << 20,) * 2)"]
    return []
