"""Running saved histories again, against what their cases do alone today."""

from pathlib import Path

from homonym.campaign.store import Totals, is_library
from homonym.campaign.summary import Listed, Summary
from homonym.errors import BadInput
from homonym.library import history
from homonym.library.alone import Alone, Unusable, survey
from homonym.library.blame import blame
from homonym.library.execute import Library
from homonym.library.file import open_library
from homonym.library.finding import Finding, confirm
from homonym.library.judge import examine
from homonym.library.schedule import forks_are_valid
from homonym.run.runner import TOO_SLOW, Runner
from homonym.text import one_line
from homonym.walk import json_files


def saved_histories(paths: list[Path]) -> dict[Path, history.History]:
    files = []
    for path in paths:
        folder = path / "findings" if is_library(path) else path
        found = [path]
        if path.is_dir():
            found = [file for file in json_files(folder) if file.name.lower() == "case.json"]
        if not found:
            raise BadInput(f"{path}: holds no case file")
        files += found
    return {file: history.load(file) for file in files}


def replay(
    runner: Runner, path: Path, saved: dict[Path, history.History], summary: Summary
) -> None:
    """Fills in `summary` as it goes, so that an interruption keeps what was seen."""
    opened = open_library(runner, path)
    library = opened.library
    for file, one in saved.items():
        if unknown := [case for case in history.cases(one) if case not in library.cases]:
            raise BadInput(f"{file}: {path} has no case {history.listed(unknown)}")
    summary.targets[library.name] = Totals(opened.description)
    surveyed: dict[str, Alone | Unusable] = {}
    for file, one in saved.items():
        alone = {}
        for case in history.cases(one):
            result = surveyed[case] = surveyed.get(case) or survey(runner, library, case).result
            if isinstance(result, Unusable):
                _left_out(summary, file, case, result)
                break
            alone[case] = result
        else:
            _replay(runner, library, file, one, alone, summary)


def _replay(
    runner: Runner,
    library: Library,
    file: Path,
    one: history.History,
    alone: dict[str, Alone],
    summary: Summary,
) -> None:
    if not forks_are_valid(one, alone):
        summary.unchecked.append(f"{file}: it forks after OpenMP has started, which is invalid")
        return
    examination, run = examine(runner, library, one, alone)
    examination.add_to(summary.targets[library.name])
    if examination.too_slow:
        summary.unchecked.append(f"{file}: {TOO_SLOW}")
    if run is None:
        if not examination.counts.keys() & {"symbols", "cache_writes"}:
            summary.unchecked.append(f"{file}: no case compiled anything in its own process")
        return
    blamed = blame(runner, library, one, run, alone, frozenset())
    for case, unusable in blamed.unusable.items():
        _left_out(summary, file, case, unusable)
    for suspect in blamed.suspects:
        result = confirm(runner, library, suspect, alone, thorough=False)
        if isinstance(result, Finding):
            place = file.parent if file.name == "case.json" else file
            summary.findings.append(Listed(result, place, 1, runner.cpu_seconds()))
        elif isinstance(result, Unusable):
            _left_out(summary, file, suspect.case, result)
        else:
            summary.unconfirmed += 1
            output = one_line(result.output)
            summary.remarks.append(f"{file}: its script exits {result.statuses}: {output}")


def _left_out(summary: Summary, file: Path, case: str | None, how: Unusable) -> None:
    summary.unchecked.append(f"{file}: case {case!r} is {how.sort}: {how.why}")
