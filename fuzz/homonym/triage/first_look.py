"""The first step of a campaign's triage, which for a known cause is also the last."""

from dataclasses import dataclass

from msgspec.structs import replace

from homonym.errors import BadInput
from homonym.programs.files import load
from homonym.run.runner import Runner, Skipped
from homonym.targets.registry import TARGETS
from homonym.triage.blame import blame, steadied
from homonym.triage.confirm import Unconfirmed, confirm
from homonym.triage.finding import Finding
from homonym.triage.identity import Seen
from homonym.triage.repeats import has_a_rival, recognized
from homonym.triage.suspect import Suspect
from homonym_corpus.catalogue import case_file, catalogue
from homonym_oracles.verdict import rank


@dataclass
class Look:
    suspect: Suspect  # As it is now known.
    result: Finding | Unconfirmed | None = None


def first_look(runner: Runner, suspect: Suspect, seen: Seen, is_own: bool = False) -> Look:
    """What repeats an earlier finding gets no result, nor what may yet turn out to.

    A user wants their own case, also where the catalogue has a smaller one.
    """
    cause = suspect.cause
    if cause in catalogue() and not is_own and (finding := from_catalogue(runner, suspect)):
        return Look(suspect, finding)
    suspect = recognized(runner, suspect, seen)
    if not suspect.repeats:
        suspect = steadied(runner, suspect)
    if suspect.repeats or suspect.cause != cause or has_a_rival(suspect, seen):
        return Look(suspect)
    return Look(suspect, confirm(runner, suspect, thorough=False))


def from_catalogue(runner: Runner, suspect: Suspect) -> Finding | None:
    """The catalogue's own small case, if it fails here for the same cause, and no less badly."""
    assert suspect.cause
    if suspect.case.workload:
        return None
    case = load(case_file(suspect.cause))
    try:
        if case.target != suspect.case.target:  # Several targets reach one compiler.
            case = TARGETS[suspect.case.target].adopt(case)
        outcome = runner.run(case)
    except (BadInput, Skipped):
        return None
    if not any(rank(v.kind) <= rank(suspect.verdict.kind) for v in outcome.verdicts):
        return None
    for found in blame(runner, outcome):
        own = recognized(runner, found, ())
        if own.cause == suspect.cause and rank(own.verdict.kind) <= rank(suspect.verdict.kind):
            result = confirm(runner, replace(own, is_measured=True), thorough=True)
            if isinstance(result, Finding):
                return replace(result, minimized=True, found=suspect.case)
    return None
