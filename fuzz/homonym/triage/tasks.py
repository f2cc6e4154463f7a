"""The units of work that a lane does: examine a case, and shrink a suspect."""

import contextlib
import math
import time
from collections.abc import Set
from dataclasses import dataclass, field, replace

import msgspec

from homonym.case.edit import prune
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
_LAST_RUNS = 4  # Kept back for renaming, and for checking the cause once more.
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


@dataclass
class Shrunk:
    suspect: Suspect
    result: Finding | Unconfirmed
    finished: bool  # False if time ran out.


def shrink(runner: Runner, suspect: Suspect, seconds: float = math.inf, spent: int = 0) -> Shrunk:
    """Minimize a suspect without letting its cause slip, and confirm what is left."""
    deadline, first_run = time.monotonic() + seconds, runner.runs - spent
    hangs = suspect.verdict.kind == "hang"
    budget = (_MOST_HANG_RUNS if hangs else MOST_RUNS) - _LAST_RUNS
    # Every candidate that still hangs costs a whole limit. Confirming restores the full one.
    limits = replace(runner.limits, seconds=max(runner.limits.seconds / 5, 2)) if hangs else None
    best, strict = suspect, False

    def test(case: Case) -> Verdict | None:
        nonlocal best
        outcome = runner.run(case, limits)
        for verdict in outcome.verdicts:
            cause = likely_cause(verdict, outcome)
            if verdict.kind == suspect.verdict.kind and (cause and cause.id) == suspect.cause:
                candidate = Suspect.of(outcome, verdict, suspect.cause)
                if strict and not _still_cured(runner, candidate):
                    return None
                best = candidate
                return verdict
        return None

    def may_go_on() -> bool:
        return runner.runs - first_run < budget and time.monotonic() < deadline

    Minimizer(suspect.case, suspect.verdict, test, may_go_on).run()
    if best is not suspect and not _still_cured(runner, best):
        # The evidence fitted all along, but the cause slipped. Try the remedy at every step.
        best, strict, budget = suspect, True, 2 * budget
        Minimizer(suspect.case, suspect.verdict, test, may_go_on).run()
    finished, runs = time.monotonic() < deadline, runner.runs - first_run
    result = confirm(runner, best, thorough=finished)
    if isinstance(result, Finding):
        others = elsewhere(runner, best) if finished else {}
        result = msgspec.structs.replace(
            result, minimize_runs=runs, minimized=finished, elsewhere=others
        )
    return Shrunk(best, result, finished)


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
