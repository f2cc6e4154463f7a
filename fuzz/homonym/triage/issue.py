"""What an upstream issue needs beyond the reproducer. Making it takes runs."""

import contextlib
import functools
import platform
import re
import subprocess
from dataclasses import replace

import msgspec

from homonym.case.model import Case
from homonym.programs.kinds import program_of
from homonym.run.cold import ColdRun, run_cold
from homonym.run.runner import Runner, Skipped
from homonym.targets.interface import Conditions, Example, Target
from homonym.targets.registry import target_named
from homonym.triage import control
from homonym.triage.messages import gist
from homonym_oracles.verdict import Verdict

_VERSIONS = """
import importlib.metadata, sys
for name in sys.argv[1:]:
    try:
        print(name, importlib.metadata.version(name))
    except importlib.metadata.PackageNotFoundError:
        pass
"""
# Warm runs in search of a control. Nearly every variant of a minimal case passes.
_TRIES = 2
_TRIES_FOR_AN_EXAMPLE = 6


class Issue(msgspec.Struct, frozen=True):
    """It is stored with a finding, so every field has a default."""

    packages: tuple[str, ...] = ()  # Besides the compiler, each with its version.
    system: str = ""
    preloaded: bool = False
    # The short program, as an `Example` has it. If there is none, the reproducer is short itself.
    program: str = ""
    language: str = "python"
    file: str = ""
    command: str = ""
    method: str = ""
    off: tuple[str, ...] = ()  # With these off, it has run and passed.
    control: tuple[str, ...] = ()  # Or else with this diff.


def compose(runner: Runner, case: Case, verdict: Verdict, under: Conditions) -> Issue:
    """For a small case whose reproducer has just failed."""
    target = target_named(case.target)
    examples = program_of(case).examples(verdict, under)
    steady = under.calls == under.runs == 1
    shown = (
        n
        for n, example in enumerate(examples)
        if not example.script or (steady and _shows(_run(runner, target, example.script), verdict))
    )
    nth = next(shown, None)
    example = Example("") if nth is None else examples[nth]
    off = under.guilt.off
    if example.script_off and _run(runner, target, example.script_off).status != 0:
        off = ()
    # One run that passes says nothing of a failure that comes and goes.
    diff = _control(runner, case, verdict, under, example, nth) if steady and not off else []
    return Issue(
        packages=versions(runner.toolchain.of(target.name).python, target.packages),
        system=f"{platform.system()} {platform.machine()}",
        preloaded=under.preload is not None and not example.script,
        program=example.text,
        language=example.language,
        file=example.file,
        command=example.command,
        method=example.method,
        off=off,
        control=tuple(diff),
    )


@functools.cache
def versions(python: str, packages: tuple[str, ...]) -> tuple[str, ...]:
    """Of those that the interpreter has."""
    if not packages:
        return ()
    command = [python, "-c", _VERSIONS, *packages]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd="/"
    )
    return tuple(line for line in done.stdout.splitlines() if line.startswith(packages))


def _run(runner: Runner, target: Target, script: str) -> ColdRun:
    return run_cold(runner, target, script, 3 * runner.limits.seconds + 60)


def _shows(run: ColdRun, verdict: Verdict) -> bool:
    """Whether a program with no check of its own failed as the case does."""
    if not run.status:
        return False
    if verdict.kind == "crash":
        exited = verdict.actual.startswith("the process exited")
        return run.status not in (1, 2) or (exited and "Traceback" not in run.output)
    message = re.sub(r"^\w+: ", "", gist(verdict.actual))
    opening = re.findall(r"[A-Za-z]{3,}", message)[:8]
    return all(word in run.output for word in opening)


def _control(
    runner: Runner, case: Case, verdict: Verdict, under: Conditions, shown: Example, nth: int | None
) -> list[str]:
    """The change to the short program that makes it pass, if one of the nearest does."""
    target = target_named(case.target)
    program = program_of(case)
    tries = _TRIES if nth is None else _TRIES_FOR_AN_EXAMPLE
    if verdict.kind == "hang":  # Each try that fails costs the whole time limit.
        tries = 1
    for variant in control.variants(program, verdict)[:tries]:
        with contextlib.suppress(Skipped):
            outcome = runner.run(variant.program.case)
            if not control.passes(outcome, variant, verdict):
                continue
            if nth is None:
                return control.changed_lines(program.listing(), variant.program.listing())
            moved = msgspec.structs.replace(verdict, step=variant.step)
            seen = replace(under, rerun=functools.partial(list, outcome.evidence))
            for other in variant.program.examples(moved, seen)[nth : nth + 1]:
                diff = control.changed_lines(shown.text, other.text)
                if (
                    other.command != shown.command
                    or not 0 < len(diff) <= control.MOST_CHANGED_LINES
                ):
                    continue
                if not other.script or _run(runner, target, other.script).status == 0:
                    return diff
    return []
