"""`homonym replay` and `homonym minimize`: the commands that start from saved cases."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from homonym.campaign.store import Totals
from homonym.campaign.summary import Listed, Summary
from homonym.case.files import load
from homonym.case.model import Case
from homonym.cli.shared import Interruption, new_folder, note
from homonym.errors import BadInput, CannotCheck
from homonym.run.runner import HarnessError, Runner, Skipped
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import target_named
from homonym.triage.blame import Suspect
from homonym.triage.confirm import Unconfirmed, confirm
from homonym.triage.finding import Finding
from homonym.triage.tasks import examine, shrink


def replay(paths: list[Path], targets: list[str], toolchain: Toolchain, limits: Limits) -> Summary:
    files = [file for path in paths for file in _case_files(path)]
    cases = [(file, _load(file, name)) for file in files for name in targets or [""]]
    summary = Summary()
    with _running(summary, toolchain, limits) as runner:
        for file, case in cases:
            suspects = _examine(summary, runner, file, case)
            place = file.parent if file.name == "case.json" else file
            for suspect in suspects or ():
                if finding := _accept(summary, confirm(runner, suspect, thorough=False), file):
                    summary.findings.append(Listed(finding, place, 1, runner.cpu_seconds()))
    return summary


def minimize(path: Path, out: Path | None, toolchain: Toolchain, limits: Limits) -> Summary:
    file = path / "case.json" if path.is_dir() else path
    case = _load(file)
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(f"--out {out}: exists, and is not an empty folder")
    summary = Summary()
    with _running(summary, toolchain, limits) as runner:
        suspects = _examine(summary, runner, file, case, escalate=True)
        if suspects == []:
            note(f"{file} does not fail on this toolchain, so there is nothing to minimize")
        finding = suspects and _accept(summary, confirm(runner, suspects[0], False), file)
        if suspects and finding:
            folder = out or new_folder()
            _keep(summary, finding, folder)
            note(f"minimizing: {finding.headline}")
            result = shrink(runner, suspects[0]).result
            _keep(summary, result if isinstance(result, Finding) else finding, folder)
    return summary


def _keep(summary: Summary, finding: Finding, folder: Path) -> None:
    try:
        finding.write(folder)
    except OSError as error:
        raise BadInput(f"--out {folder}: {error.strerror}") from None
    summary.findings = [Listed(finding, folder)]


@contextlib.contextmanager
def _running(summary: Summary, toolchain: Toolchain, limits: Limits) -> Iterator[Runner]:
    with Interruption(abort=True), Runner(toolchain, limits) as runner:
        try:
            yield runner
        except KeyboardInterrupt:
            summary.interrupted = True
        except HarnessError as error:
            summary.errors.append(str(error))
        summary.cpu_seconds = runner.cpu_seconds()


def _case_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / "campaign.sqlite").is_file():  # Its other cases are not findings.
        path = path / "findings"
    found = sorted(file for file in path.rglob("*.json") if file.is_file())
    if not found:
        raise BadInput(f"{path}: holds no case file")
    return found


def _load(file: Path, name: str = "") -> Case:
    case = load(file)
    try:
        target = target_named(name or case.target)
        case = target.adopt(case)
        target.interpret(case)
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    return case


def _examine(
    summary: Summary, runner: Runner, file: Path, case: Case, escalate: bool = False
) -> list[Suspect] | None:
    """None if the case could not be checked."""
    try:
        description = runner.describe(target_named(case.target))
    except CannotCheck as error:
        summary.unchecked.append(f"{file}: {error}")
        return None
    totals = summary.targets.setdefault(case.target, Totals(description))
    try:
        examination = examine(runner, case, frozenset() if escalate else None)
    except Skipped as reason:
        totals.skip(str(reason))
        summary.unchecked.append(f"{file}: {reason}")
        return None
    except HarnessError as error:
        totals.harness_errors += 1
        summary.errors.append(f"{file}: {error}")
        return None
    totals.add(examination)
    if examination.refusal:
        summary.unchecked.append(f"{file}: unsupported: {examination.refusal}")
    return examination.suspects


def _accept(summary: Summary, result: Finding | Unconfirmed, file: Path) -> Finding | None:
    if isinstance(result, Finding):
        return result
    summary.unconfirmed += 1
    note(f"{file}: fails in a warm fork, but its script exits {result.statuses}: {result.output}")
    return None
