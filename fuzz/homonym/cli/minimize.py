"""`homonym minimize`."""

from pathlib import Path

from msgspec.structs import replace

from homonym.campaign.store import Totals
from homonym.campaign.summary import Listed, Summary
from homonym.case.model import Case, Process, Workload
from homonym.cli.check import the_target
from homonym.cli.shared import Interruption, new_folder, note, require_empty
from homonym.corpus.folders import loaded
from homonym.errors import BadInput, CannotCheck, HarnessError
from homonym.importing.imported import Result
from homonym.importing.reading import read
from homonym.importing.sources import Piece, names_a_module, sources
from homonym.programs.user.endings import alone
from homonym.run.runner import Runner, Skipped
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS, host_among
from homonym.triage.blame import steadied
from homonym.triage.confirm import Unconfirmed, confirm
from homonym.triage.examine import RUNS_OF_A_FAILING_CASE, examine
from homonym.triage.finding import Finding
from homonym.triage.shrink import shrink
from homonym.triage.suspect import Suspect


def minimize(
    path: Path,
    out: Path | None,
    toolchain: Toolchain,
    limits: Limits,
    own: Workload | None,
    targets: list[str],
    args: list[str],
) -> Summary:
    file = path / "case.json" if path.is_dir() else path
    case: Case | list[Piece]
    if names_a_module(str(file)):
        case = sources([str(file)], args)
    elif args:
        raise BadInput("--arg is for FILE.py:FUNCTION")
    elif own and file.suffix.lower() == ".py":
        case = alone(own, "script", host_among(targets))
    else:
        case = loaded(file, place=own)
    require_empty(out)
    summary = Summary()
    with Interruption(abort=True), Runner(toolchain, limits) as runner:
        try:
            if isinstance(case, Case):
                _minimize(summary, runner, file, case, out)
            else:
                _minimize_module(summary, runner, file, case, targets, out)
        except KeyboardInterrupt:
            summary.interrupted = True
        except (CannotCheck, Skipped) as error:
            summary.unchecked.append(f"{file}: {error}")
        except HarnessError as error:
            summary.errors.append(f"{file}: {error}")
        summary.cpu_seconds = runner.cpu_seconds()
    return summary


def _minimize(summary: Summary, runner: Runner, file: Path, case: Case, out: Path | None) -> None:
    totals = Totals(runner.describe(TARGETS[case.target], case.workload))
    summary.targets[case.target] = totals
    examination = examine(runner, case, runs=RUNS_OF_A_FAILING_CASE)
    if file.suffix.lower() == ".py" and not (examination.suspects or examination.observed.aside):
        totals.add(examination)  # It may fail only on the cache that it leaves.
        twice = replace(case, history=Process(case.history.steps * 2))
        examination = examine(runner, twice, runs=RUNS_OF_A_FAILING_CASE // 2)
    totals.add(examination)
    if examination.left_out and not examination.suspects:
        summary.unchecked.append(f"{file}: {examination.left_out}")
        return
    if examination.refusal:
        summary.unchecked.append(f"{file}: unsupported: {examination.refusal}")
    if not examination.suspects:
        note(f"{file} does not fail on this toolchain, so there is nothing to minimize")
        return
    _reduce(summary, runner, file, examination.suspects[0], out)


def _minimize_module(
    summary: Summary,
    runner: Runner,
    file: Path,
    found: list[Piece],
    targets: list[str],
    out: Path | None,
) -> None:
    """The first failure of any of its functions, on any target that takes it."""
    kind = "launches" if any("gpu.launch" in source.text for source in found) else "tensors"
    fitting = [name for name, target in TARGETS.items() if target.reads == kind]
    names = [the_target(targets)] if targets else fitting
    for name in names:
        try:
            totals = summary.targets[name] = Totals(runner.describe(TARGETS[name]))
        except CannotCheck as error:
            if targets:
                raise
            note(f"left out: {error}")
            continue
        for module in read(runner, TARGETS[name], found):
            if isinstance(module, BadInput):
                raise module
            results = []
            for case in module.cases:
                seen = examine(runner, case)
                totals.add(seen)
                if seen.suspects:
                    summary.unchecked.clear()
                    _reduce(summary, runner, file, seen.suspects[0], out)
                    return
                results.append(Result.of(seen.refusal, seen.counts, seen.suspects))
            if why := module.account(results)["not_checked"]:
                summary.unchecked.append(f"{module.label} on {name}: {why}")
    if not summary.targets:
        raise CannotCheck("no target that takes it can run on this toolchain")
    note(f"{file} does not fail on this toolchain, so there is nothing to minimize")


def _reduce(summary: Summary, runner: Runner, file: Path, first: Suspect, out: Path | None) -> None:
    suspect = steadied(runner, first)
    found = confirm(runner, suspect, thorough=False)
    if isinstance(found, Unconfirmed):
        summary.unconfirmed += 1
        note(f"{file}: fails while testing, but its script exits {found.statuses}: {found.output}")
        return
    folder = out or new_folder()
    _keep(summary, found, folder)
    note(f"minimizing: {found.headline}")
    small = shrink(runner, suspect).result
    _keep(summary, small if isinstance(small, Finding) else found, folder)


def _keep(summary: Summary, finding: Finding, folder: Path) -> None:
    try:
        finding.write(folder)
    except OSError as error:
        raise BadInput(f"--out {folder}: {error.strerror}") from None
    summary.findings = [Listed(finding, folder)]
