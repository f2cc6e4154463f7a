"""The units of work that a lane does: examine a case, and shrink a suspect."""

import contextlib
import math
import time
from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec

from homonym.case.edit import prune
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.case.validate import validate
from homonym.errors import BadInput, CannotCheck
from homonym.run.runner import TOO_SLOW, Outcome, Runner, Skipped
from homonym.targets.registry import TARGETS, target_named
from homonym.triage.blame import Suspect, blame, is_cured, likely_cause, remedied
from homonym.triage.confirm import Unconfirmed, confirm
from homonym.triage.escalate import witnesses
from homonym.triage.finding import Finding
from homonym.triage.minimize import Minimizer
from homonym_oracles.evidence import Defined
from homonym_oracles.verdict import Verdict

MOST_RUNS = 100
_LAST_RUNS = 5  # Kept back for guesses, which go on past the budget, and for checking the cause.
_MOST_HANG_RUNS = 40


@dataclass
class Examination:
    suspects: list[Suspect] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    refusal: str | None = None
    triage_cpu_seconds: float = 0
    symbols: list[str] = field(default_factory=list)


def examine(runner: Runner, case: Case, latent_ok: Set[str] | None = frozenset()) -> Examination:
    """Run a case and blame what fails.

    A collision is escalated unless its cause is in `latent_ok`; None stands for every cause.
    """
    outcome = runner.run(case)
    if outcome.too_slow and not outcome.verdicts:
        raise Skipped(TOO_SLOW)
    result = Examination([], dict(outcome.counts()), outcome.refusal)
    result.symbols = [event.symbol for event in outcome.evidence if isinstance(event, Defined)]
    started = runner.cpu_seconds() if outcome.verdicts else 0
    for suspect in blame(runner, outcome):
        wanted = latent_ok is not None and suspect.cause not in latent_ok
        if wanted and suspect.verdict.kind == "collision":
            suspect = _escalated(runner, suspect, outcome)
        result.suspects.append(suspect)
    if outcome.verdicts:
        result.triage_cpu_seconds = runner.cpu_seconds() - started
    return result


def _escalated(runner: Runner, suspect: Suspect, outcome: Outcome) -> Suspect:
    for case in witnesses(suspect.case, outcome.meaning, suspect.verdict.step):
        try:
            validate(case)
            after = runner.run(prune(case))
        except BadInput:
            continue
        if after.verdicts and after.verdicts[0].kind == "wrong-result":
            worse = next(blame(runner, after))
            if worse.cause == suspect.cause and worse.verdict.kind == "wrong-result":
                return worse
    return suspect


class Progress(msgspec.Struct):
    """How far a minimization has come. The minimizer is deterministic, so its answers resume it."""

    best: Suspect
    answers: dict[str, Verdict | Literal["refused"] | None] = {}  # By the digest of a candidate.
    runs: int = 0
    strict: bool = False  # The cause slipped once, so the remedy is tried on every candidate.


@dataclass
class Shrunk:
    suspect: Suspect
    result: Finding | Unconfirmed
    unfinished: Progress | None = None


class _Paused(Exception):
    pass


def shrink(runner: Runner, suspect: Suspect, seconds: float = math.inf) -> Shrunk:
    """Minimize a suspect without letting its cause slip, and confirm what is left."""
    shrunk = shrink_some(runner, suspect, None, seconds, math.inf)
    assert isinstance(shrunk, Shrunk)
    return shrunk


def shrink_some(
    runner: Runner, suspect: Suspect, progress: Progress | None, seconds: float, runs: float
) -> Shrunk | Progress:
    """Go on from `progress` for some runs. If time ends first, the best so far is confirmed."""
    progress = progress or Progress(suspect)
    deadline, last_run = time.monotonic() + seconds, runner.runs + runs
    hangs = suspect.verdict.kind == "hang"
    budget = (_MOST_HANG_RUNS if hangs else MOST_RUNS) - _LAST_RUNS
    # Every candidate that still hangs costs a whole limit. Confirming restores the full one.
    limits = replace(runner.limits, seconds=max(runner.limits.seconds / 5, 2)) if hangs else None
    unasked = set(progress.answers)

    def failing(case: Case) -> Verdict | None:
        outcome = runner.run(case, limits)
        for verdict in outcome.verdicts:
            cause = likely_cause(verdict, outcome)
            if verdict.kind == suspect.verdict.kind and (cause and cause.id) == suspect.cause:
                candidate = Suspect.of(outcome, verdict, suspect.cause)
                if progress.strict and not _still_cured(runner, candidate):
                    return None
                progress.best = candidate
                return verdict
        return None

    def test(case: Case) -> Verdict | None:
        key, before = digest(case), runner.runs
        unasked.discard(key)
        if key not in progress.answers:
            unasked.clear()
            if runner.runs >= last_run or time.monotonic() >= deadline:
                raise _Paused
            try:
                progress.answers[key] = failing(case)
            except BadInput:
                progress.answers[key] = "refused"
            progress.runs += runner.runs - before
        answer = progress.answers[key]
        if isinstance(answer, str):  # It did not run, so it shows nothing of what the bug needs.
            raise BadInput("the target refuses this case")
        return answer

    def may_go_on() -> bool:
        return bool(unasked) or progress.runs < budget * (1 + progress.strict)

    unfinished = None
    try:
        Minimizer(suspect.case, suspect.verdict, test, may_go_on).run()
        changed = digest(progress.best.case) != digest(suspect.case)
        if changed and not progress.strict and not _still_cured(runner, progress.best):
            progress.best, progress.answers, progress.strict = suspect, {}, True
            Minimizer(suspect.case, suspect.verdict, test, may_go_on).run()
    except _Paused:
        if time.monotonic() < deadline:
            return progress
        unfinished = progress
    result = confirm(runner, progress.best, thorough=not unfinished)
    if isinstance(result, Finding):
        others = {} if unfinished else elsewhere(runner, progress.best)
        result = msgspec.structs.replace(
            result, minimize_runs=progress.runs, minimized=not unfinished, elsewhere=others
        )
    return Shrunk(progress.best, result, unfinished)


def elsewhere(runner: Runner, suspect: Suspect) -> dict[str, str]:
    """For a wrong result, how the case fares on each other target that can run it here."""
    found = {}
    for target in TARGETS.values():
        if target.name != suspect.case.target and suspect.verdict.kind == "wrong-result":
            with contextlib.suppress(BadInput, CannotCheck, Skipped):
                outcome = runner.run(target.adopt(suspect.case))
                kinds = [v.kind for v in outcome.verdicts if v.oracle in ("results", "outcome")]
                agrees = (
                    "did not run it"
                    if outcome.refusal or outcome.too_slow
                    else "agrees with the reference"
                )
                found[target.name] = f"fails too ({kinds[0]})" if kinds else agrees
    return found


def _still_cured(runner: Runner, suspect: Suspect) -> bool:
    causes = target_named(suspect.case.target).causes
    remedy = next((cause.remedy for cause in causes if cause.id == suspect.cause), None)
    return remedy is None or is_cured(suspect.verdict, remedied(runner, suspect.case, remedy))
