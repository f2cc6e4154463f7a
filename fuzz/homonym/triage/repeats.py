"""Deciding by experiment whether a failure that no patch cures is one that has been seen."""

import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case.model import Case
from homonym.programs.kinds import program_of, valid
from homonym.run.runner import Runner
from homonym.triage.identity import FILLERS, Identity, Seen, catalogued
from homonym.triage.suspect import Suspect, effect, rate_if_unsteady, rerun, same

_MOST_VARIANTS = 3


def recognized(runner: Runner, suspect: Suspect, seen: Seen) -> Suspect:
    """With its `cause` if it is the catalogue's, or with what it `repeats` among `seen`.

    A repeat goes away when the other's passes are off, and also when one of its ops is replaced.
    That a case has the other's features is only the reason to try.
    """
    if suspect.cause:
        return suspect
    found = _recognized(runner, suspect, seen)
    is_shown = found.cause or (found.repeats and not found.is_presumed)
    if is_shown and (rate := rate_if_unsteady(runner, suspect)):
        return _recognized(runner, replace(suspect, rate=rate, is_measured=True), seen)
    return found


def _recognized(runner: Runner, suspect: Suspect, seen: Seen) -> Suspect:
    case = suspect.case
    own = Identity.of(case, suspect.verdict.kind, suspect.place, None)
    whole = own
    if own.is_located:  # An entry may know it by what it needs: one cause can end in many checks.
        whole = replace(own, needs=program_of(case).features, is_located=False)
    for id_, known in catalogued(case.target):
        if known.may_be_in(whole) and _is_repeat(runner, suspect, whole, [known]):
            return replace(suspect, cause=id_)
    likely = [(id_, known) for id_, known in seen if known.may_be_in(own)]
    groups = [[one] for one in likely]
    if len(likely) > 1:  # It may hold several of them, and nothing else.
        groups.append(likely)
    presumed = None
    for group in groups:
        answer = _is_repeat(runner, suspect, own, [known for _, known in group])
        if answer:
            return replace(suspect, repeats=group[0][0])
        if answer is None:
            presumed = presumed or group[0][0]
    if presumed:
        return replace(suspect, repeats=presumed, is_presumed=True)
    return _set_apart(runner, suspect, [known for _, known in likely])


def has_a_rival(suspect: Suspect, seen: Seen) -> bool:
    """Whether minimizing may still show it to be an earlier finding. Until then it is not shown."""
    return not suspect.cause and any(known.kind == suspect.verdict.kind for _, known in seen)


def _is_repeat(
    runner: Runner, suspect: Suspect, own: Identity, others: list[Identity]
) -> bool | None:
    """None if there is no experiment that could tell."""
    off = tuple(name for other in others for name in other.off)
    if off and effect(runner, suspect, suspect.case, off) != "passes":
        return False
    if all(other.stands_for(own) and (other.off or not other.guilty) for other in others):
        # It has no op beyond theirs. With none at all in it, its other features are still open.
        is_small = all(own.needs - FILLERS <= other.needs for other in others)
        if is_small or off:
            return True
    if suspect.is_slow:
        return None
    found = {effect(runner, suspect, case) for case in _each_without_an_op(suspect.case, others)}
    if "fails" in found:
        return False
    return True if "passes" in found else None


def _set_apart(runner: Runner, suspect: Suspect, others: list[Identity]) -> Suspect:
    """It may hold one of those as well, and must not be reduced to that."""
    for changed in _each_without_an_op(suspect.case, others):
        outcome = rerun(runner, changed, suspect.verdict, suspect.rate)
        if verdict := same(suspect.verdict, outcome):
            return replace(Suspect.of(outcome, verdict, None), idle=suspect.idle)
    off = tuple(name for other in others for name in other.off)
    if off and effect(runner, suspect, suspect.case, off) == "fails":
        return replace(suspect, apart=off)
    return suspect


def _each_without_an_op(case: Case, others: list[Identity]) -> Iterator[Case]:
    """Variants in which none of those can show: each has lost an op that it needs."""
    avoided = frozenset(op for other in others for op in other.ops)
    choices = itertools.product(*(sorted(other.ops) for other in others))
    for ops in itertools.islice(choices if others else (), _MOST_VARIANTS):
        changed: Case | None = case
        for op in dict.fromkeys(ops):
            changed = changed and next(_variants(changed, op, avoided), None)
        if changed:
            yield changed


def _variants(case: Case, op: str, avoided: frozenset[str]) -> Iterator[Case]:
    variants = (program.case for program in valid(program_of(case).without(op, avoided)))
    return (variant for variant in variants if len(variant.steps) == len(case.steps))
