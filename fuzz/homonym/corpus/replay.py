"""Running one saved case, and comparing what happens with what is known of it."""

import re
from dataclasses import dataclass, field
from typing import Literal, get_args

from msgspec.structs import replace

from homonym.corpus.folders import SHIPPED, Saved
from homonym.errors import CannotCheck, Fatal
from homonym.run.probing import THOROUGH
from homonym.run.runner import Runner, Skipped
from homonym.run.toolchain import Description
from homonym.targets.registry import TARGETS
from homonym.targets.switches import Guilt
from homonym.triage import folder
from homonym.triage.confirm import Unconfirmed, described, explained
from homonym.triage.examine import Examination, examine
from homonym.triage.finding import Finding
from homonym.triage.glance import reaches
from homonym.triage.identity import patch_id, patch_of
from homonym.triage.suspect import Suspect
from homonym_corpus.catalogue import Entry, catalogue
from homonym_oracles.verdict import Kind

# A case outside a corpus has no past, so it has only `failed`, `passed` and `skipped`.
Result = Literal["regressed", "failed", "still-failing", "fixed", "passed", "skipped"]

_RUNS_BEFORE_FIXED = 24  # A corpus does not say how often its cases fail.


@dataclass
class Replayed:
    result: Result
    reason: str = ""  # Why it was skipped, or for which other cause it still fails.
    description: Description | None = None
    examination: Examination | None = None
    new: list[Finding | Unconfirmed] = field(default_factory=list)
    # These are no news, so they have been blamed but not confirmed in a new interpreter.
    expected: list[Finding] = field(default_factory=list)


def replay(runner: Runner, saved: Saved) -> Replayed:
    try:
        description = runner.describe(TARGETS[saved.case.target], saved.case.workload)
    except Fatal:  # A full disk is no reason to skip a case.
        raise
    except CannotCheck as error:
        return Replayed("skipped", str(error))
    try:
        examination = examined(runner, saved)
    except Skipped as reason:
        return Replayed("skipped", str(reason), description)
    replayed = Replayed("passed", "", description, examination)
    for suspect in examination.suspects:
        if is_expected(saved, suspect, description.version):
            entry = catalogue().get(suspect.cause or "")
            guilt = Guilt(entry.guilty) if entry else None
            replayed.expected.append(described(runner, suspect, guilt))
        else:
            replayed.new.append(explained(runner, suspect))
    replayed.result, replayed.reason = _result(saved, replayed, examination, description)
    return replayed


def examined(runner: Runner, saved: Saved) -> Examination:
    """A case that is known to have failed may do so only now and then, and gets several runs."""
    runs, probing = 1, THOROUGH
    if saved.place.is_dir() and (about := folder.about(saved.place)):
        runs = about.rate.runs_needed
        probing = replace(probing, calls=max(probing.calls, about.rate.calls_needed))
    elif saved.shelf == "failing" and not saved.file.is_relative_to(SHIPPED):
        runs = _RUNS_BEFORE_FIXED
    return examine(runner, saved.case, None, probing=probing, runs=runs)


def shows(cause: str, suspect: Suspect) -> bool:
    """An id outside the catalogue may be from another release, so its symptom has to do."""
    target, patch = suspect.case.target, patch_of(suspect.case.target, suspect.cause)
    if cause == suspect.cause or (patch and cause == patch_id(target, patch)):
        return True
    return cause not in catalogue() and cause.startswith(f"{target}-{suspect.verdict.kind}-")


def is_expected(saved: Saved, suspect: Suspect, version: str) -> bool:
    if saved.shelf is None:
        return False
    # A user's case passed on their toolchain. A shipped one may meet a known bug of another.
    if saved.shelf == "passing" and not saved.file.is_relative_to(SHIPPED):
        return False
    if entry := catalogue().get(suspect.cause or ""):
        return not _is_past_its_fix(entry, version)
    return saved.shelf == "failing" and (shows(saved.name, suspect) or not _names_a_symptom(saved))


def _names_a_symptom(saved: Saved) -> bool:
    """Whether the name of its file says how it fails, so that failing in another way is news."""
    kinds = "|".join(get_args(Kind))
    generated = re.fullmatch(rf"{saved.case.target}-({kinds})-[0-9a-f]{{8}}", saved.name)
    return saved.name in catalogue() or generated is not None


def _is_past_its_fix(entry: Entry, version: str) -> bool:
    return reaches(version, entry.until) if entry.until else entry.status == "fixed"


def _result(
    saved: Saved, replayed: Replayed, examination: Examination, toolchain: Description
) -> tuple[Result, str]:
    failures = [f for f in (*replayed.new, *replayed.expected) if isinstance(f, Finding)]
    counted = [f for f in failures if not (f.entry and f.entry.status == "documented")]
    if any(finding in replayed.new for finding in counted):
        return "regressed" if saved.shelf else "failed", ""
    if any(isinstance(result, Unconfirmed) for result in replayed.new):
        return "skipped", "it failed while testing, but not again in a new interpreter"
    if examination.left_out and not failures:
        return "skipped", examination.left_out
    usage = examination.observed.usage.values()
    if saved.case.workload and not (failures or any(seen.compiles for seen in usage)):
        return "skipped", "it compiled nothing"
    if saved.shelf == "failing":
        if any(shows(saved.name, suspect) for suspect in examination.suspects):
            return "still-failing", ""
        # What is only documented may be the very failure that a file of any name was kept for.
        if others := (counted if _names_a_symptom(saved) else failures):
            return "still-failing", f"it fails for {others[0].id}"
    entry = catalogue().get(saved.name) if saved.shelf == "failing" else None
    is_past_fix = entry and entry.until and reaches(toolchain.version, entry.until)
    if examination.refusal and not is_past_fix:
        return "skipped", f"unsupported: {examination.refusal}"
    if entry and entry.depths and toolchain.depth not in entry.depths:
        return "skipped", f"it shows at depth {' or '.join(entry.depths)}, not {toolchain.depth}"
    if entry and entry.python and not reaches(toolchain.python, entry.python):
        return "skipped", f"it shows on Python {entry.python} or later, not {toolchain.python}"
    if saved.shelf != "failing":
        return "still-failing" if counted else "passed", ""
    predates = entry and entry.since and not reaches(toolchain.version, entry.since)
    return "passed" if predates else "fixed", ""
