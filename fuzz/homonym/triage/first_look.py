"""The first step of a campaign's triage, which for a known cause is also the last."""

from collections.abc import Mapping

from msgspec.structs import replace

from homonym.case import files
from homonym.run.runner import Runner, Skipped
from homonym.triage.blame import blame, steadied
from homonym.triage.confirm import Unconfirmed, confirm
from homonym.triage.finding import Finding
from homonym.triage.identity import Identity
from homonym.triage.repeats import recognized
from homonym.triage.suspect import Suspect
from homonym_corpus.catalogue import case_file, catalogue
from homonym_oracles.verdict import rank


def first_look(
    runner: Runner, suspect: Suspect, seen: Mapping[str, Identity]
) -> tuple[Suspect, Finding | Unconfirmed | None]:
    """The suspect as it is now known, and no result if it turns out to be another record's."""
    cause = suspect.cause
    if cause in catalogue() and (finding := from_catalogue(runner, suspect)):
        return suspect, finding
    suspect = recognized(runner, steadied(runner, suspect), seen)
    if suspect.repeats or suspect.cause != cause:
        return suspect, None
    return suspect, confirm(runner, suspect, thorough=False)


def from_catalogue(runner: Runner, suspect: Suspect) -> Finding | None:
    """The catalogue's own small case, if it fails here for the same cause, and no less badly."""
    assert suspect.cause
    case = files.load(case_file(suspect.cause))
    if case.target != suspect.case.target:
        return None
    try:
        outcome = runner.run(case)
    except Skipped:
        return None
    if not any(rank(v.kind) <= rank(suspect.verdict.kind) for v in outcome.verdicts):
        return None
    for found in blame(runner, outcome):
        own = recognized(runner, found, {})
        if own.cause == suspect.cause and rank(own.verdict.kind) <= rank(suspect.verdict.kind):
            result = confirm(runner, replace(own, is_measured=True), thorough=True)
            if isinstance(result, Finding):
                return replace(result, minimized=True, found=suspect.case)
    return None
