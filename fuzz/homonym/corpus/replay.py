"""Running one saved case, and comparing what happens with what is known of it."""

from dataclasses import dataclass, field
from typing import Literal

from packaging.version import InvalidVersion, Version

from homonym.corpus.folders import SHIPPED, Saved
from homonym.errors import CannotCheck
from homonym.run.runner import Runner, Skipped
from homonym.run.toolchain import Description
from homonym.targets.registry import TARGETS
from homonym.triage.blame import Suspect
from homonym.triage.confirm import Unconfirmed, confirm, described
from homonym.triage.finding import Finding
from homonym.triage.tasks import Examination, examine
from homonym_corpus.catalogue import catalogue

# A case outside a corpus has no past, so it has only `failed`, `passed` and `skipped`.
Result = Literal["regressed", "failed", "still-failing", "fixed", "passed", "skipped"]


@dataclass
class Replayed:
    result: Result
    reason: str = ""  # Why it was skipped.
    description: Description | None = None
    examination: Examination | None = None
    new: list[Finding | Unconfirmed] = field(default_factory=list)
    # These are no news, so they have been blamed but not confirmed in a new interpreter.
    expected: list[Finding] = field(default_factory=list)


def replay(runner: Runner, saved: Saved) -> Replayed:
    try:
        description = runner.describe(TARGETS[saved.case.target])
    except CannotCheck as error:
        return Replayed("skipped", str(error))
    try:
        examination = examine(runner, saved.case, None)
    except Skipped as reason:
        return Replayed("skipped", str(reason), description)
    replayed = Replayed("passed", "", description, examination)
    for suspect in examination.suspects:
        if is_expected(saved, suspect, description.version):
            replayed.expected.append(described(runner, suspect))
        else:
            replayed.new.append(confirm(runner, suspect, thorough=False))
    replayed.result, replayed.reason = _result(saved, replayed, examination, description)
    return replayed


def shows(cause: str, suspect: Suspect) -> bool:
    """An unexplained cause has only its symptom to be known by."""
    unexplained = f"{suspect.case.target}-{suspect.verdict.kind}-"
    return suspect.cause == cause if suspect.cause else cause.startswith(unexplained)


def is_expected(saved: Saved, suspect: Suspect, version: str) -> bool:
    if saved.shelf is None:
        return False
    entry, own = catalogue().get(suspect.cause or saved.name), shows(saved.name, suspect)
    # A user's case passed on their toolchain. A shipped one may meet a known bug of another.
    if saved.shelf == "passing" and not saved.file.is_relative_to(SHIPPED):
        return False
    if entry is None or not (own or suspect.cause):
        return own
    return not (_reaches(version, entry.until) if entry.until else entry.status == "fixed")


def _result(
    saved: Saved, replayed: Replayed, examination: Examination, toolchain: Description
) -> tuple[Result, str]:
    failures = [f for f in (*replayed.new, *replayed.expected) if isinstance(f, Finding)]
    counted = [f for f in failures if not (f.entry and f.entry.status == "documented")]
    if any(finding in replayed.new for finding in counted):
        return "regressed" if saved.shelf else "failed", ""
    if any(isinstance(result, Unconfirmed) for result in replayed.new):
        return "skipped", "it fails in a warm fork, but not in a new interpreter"
    if any(shows(saved.name, suspect) for suspect in examination.suspects) and saved.shelf:
        return "still-failing", ""
    entry = catalogue().get(saved.name) if saved.shelf == "failing" else None
    is_past_fix = entry and entry.until and _reaches(toolchain.version, entry.until)
    if examination.refusal and not is_past_fix:
        return "skipped", f"unsupported: {examination.refusal}"
    if entry and entry.depths and toolchain.depth not in entry.depths:
        return "skipped", f"it shows at depth {' or '.join(entry.depths)}, not {toolchain.depth}"
    if saved.shelf != "failing":
        return "still-failing" if counted else "passed", ""
    if counted and not examination.counts.get("calls"):
        return "skipped", f"{counted[0].id} stops it first"
    predates = entry and entry.since and not _reaches(toolchain.version, entry.since)
    return "passed" if predates else "fixed", ""


def _reaches(version: str, release: str) -> bool:
    """A development build may be from before a fix. A label that is no version has reached none."""
    try:
        return Version(version) >= Version(release)
    except InvalidVersion:
        return False
