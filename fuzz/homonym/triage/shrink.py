"""Reducing a suspect without letting its cause slip, in as many sittings as it takes."""

import contextlib
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec.structs import replace

from homonym.case.files import digest
from homonym.case.model import Case
from homonym.errors import BadInput, CannotCheck
from homonym.programs.kinds import program_of
from homonym.run.runner import Outcome, Runner, Skipped
from homonym.targets.registry import TARGETS
from homonym.targets.switches import Patch
from homonym.triage.blame import applicable, blame, steadied
from homonym.triage.confirm import Unconfirmed, confirm
from homonym.triage.finding import Finding
from homonym.triage.guilt import guilt_of
from homonym.triage.identity import Identity, Seen, patch_of
from homonym.triage.minimize import Minimizer
from homonym.triage.repeats import has_a_rival, recognized
from homonym.triage.signature import may_shrink_to, place_of
from homonym.triage.suspect import Suspect, impatient, rerun
from homonym_corpus.catalogue import catalogue
from homonym_oracles.verdict import Verdict

_LAST_RUNS = 5  # Kept back for guesses, which go on past the budget, and for checking the cause.
_MOST_HANG_RUNS = 40


class Progress(msgspec.Struct):
    """How far a minimization has come. The minimizer is deterministic, so its answers resume it."""

    best: Suspect
    answers: dict[str, Verdict | Literal["refused"] | None] = {}  # By the digest of a candidate.
    runs: int = 0
    strict: bool = False  # The cause slipped once, so every candidate is blamed in full.


@dataclass
class Shrunk:
    suspect: Suspect
    result: Finding | Unconfirmed
    unfinished: Progress | None = None


@dataclass
class Repeat:
    """What was left after reducing is an earlier finding."""

    of: str
    suspect: Suspect
    identity: Identity | None = None


class _Paused(Exception):
    pass


def shrink(runner: Runner, suspect: Suspect) -> Shrunk:
    """Minimize a suspect, and confirm what is left."""
    shrunk = _in_one_sitting(runner, suspect, ())
    assert isinstance(shrunk, Shrunk)
    return shrunk


def shrink_each_cause(runner: Runner, suspects: Iterable[Suspect]) -> list[Finding | Unconfirmed]:
    """One result for each cause. Those that no patch cures are told apart once they are small."""
    results: list[Finding | Unconfirmed] = []
    done: set[str] = set()
    seen: list[tuple[str, Identity]] = []
    for suspect in suspects:
        if suspect.cause in done:
            continue
        shrunk = _in_one_sitting(runner, suspect, seen)
        if suspect.cause:
            done.add(suspect.cause)
        if not isinstance(shrunk, Shrunk):  # It repeats an earlier one.
            continue
        result = shrunk.result
        if isinstance(result, Finding):
            if any(isinstance(other, Finding) and other.id == result.id for other in results):
                continue
            done.add(result.id)
            if not shrunk.suspect.cause:
                seen.append((result.id, result.identity))
        results.append(result)
    return results


def _in_one_sitting(runner: Runner, suspect: Suspect, seen: Seen) -> Shrunk | Progress | Repeat:
    fresh = replace(steadied(runner, suspect), repeats=None)
    return shrink_some(runner, fresh, None, math.inf, math.inf, seen)


def shrink_some(
    runner: Runner,
    suspect: Suspect,
    progress: Progress | None,
    seconds: float,
    runs: float,
    seen: Seen,
) -> Shrunk | Progress | Repeat:
    """Go on from `progress` for some runs. If time ends first, the best so far is confirmed.

    What is left may repeat one of `seen`, or what `suspect` was a sample of.
    """
    deadline = time.monotonic() + seconds
    # Nearly any cut may leave a script that is simply wrong, and only the cure tells that.
    is_script = suspect.case.workload is not None and suspect.case.workload.kind == "script"
    progress = progress or Progress(suspect, strict=is_script)
    reduction = _Reduction(runner, suspect, progress, deadline, runs)
    try:
        small = reduction.run()
    except _Paused:
        if time.monotonic() < deadline or suspect.repeats or has_a_rival(suspect, seen):
            return progress
        result = confirm(runner, progress.best, thorough=False)
        if isinstance(result, Finding):
            result = replace(result, minimize_runs=progress.runs)
        return Shrunk(progress.best, result, progress)
    if small.cause and small.cause == suspect.repeats:
        return Repeat(small.cause, small)
    if small.cause not in catalogue() or small.rate.share < 1:  # Reducing changes the rate.
        small = steadied(runner, replace(small, is_measured=False))
    guilt = guilt_of(runner, small)
    own = Identity.of(small.case, small.verdict.kind, small.place, guilt, small.verdict.actual)
    for id_, known in seen:
        if not small.cause and known.stands_for(own):
            return Repeat(id_, small, own)
    result = confirm(runner, small, thorough=True, guilt=guilt)
    if isinstance(result, Unconfirmed) and not suspect.repeats and has_a_rival(suspect, seen):
        return Shrunk(suspect, confirm(runner, suspect, thorough=False))  # It was never tried.
    if isinstance(result, Finding):
        is_portable = not (small.case.workload or small.case.original)
        others = {} if result.entry or not is_portable else elsewhere(runner, small)
        result = replace(result, minimize_runs=progress.runs, minimized=True, elsewhere=others)
    return Shrunk(small, result)


class _Reduction:
    def __init__(
        self, runner: Runner, suspect: Suspect, progress: Progress, deadline: float, runs: float
    ) -> None:
        self.progress = progress
        self._runner, self._suspect = runner, suspect
        self._deadline, self._last_run = deadline, runner.runs + runs
        hangs = suspect.verdict.kind == "hang"
        self._budget = (
            _MOST_HANG_RUNS if hangs else program_of(suspect.case).passes.most_runs
        ) - _LAST_RUNS
        self._budget *= suspect.rate.runs_needed
        self._limits = impatient(runner.limits) if hangs else None  # Confirming has the full ones.
        self._unasked = set(progress.answers)

    @property
    def _patch(self) -> Patch | None:
        """A cause may also be known in a kind of program that its patch does nothing to."""
        case, best = self._suspect.case, self.progress.best
        patch = patch_of(case.target, best.cause)
        if patch and case.has_trees and patch.is_for_graphs:
            return None
        return patch

    def run(self) -> Suspect:
        """The small suspect, with the cause that it has on its own."""
        suspect, progress = self._suspect, self.progress
        while True:
            Minimizer(suspect.case, suspect.verdict, self._test, self._may_go_on).run()
            best = progress.best
            if digest(best.case) == digest(suspect.case) or suspect.is_slow:
                return replace(best, repeats=None)
            outcome = rerun(self._runner, best.case, best.verdict, best.rate, limits=self._limits)
            if small := self._blamed(outcome):
                return recognized(self._runner, small, ())
            if progress.strict:
                return replace(best, repeats=None)
            progress.best, progress.answers, progress.strict = suspect, {}, True

    def _may_go_on(self) -> bool:
        rounds = 2 if self.progress.strict else 1
        return bool(self._unasked) or self.progress.runs < self._budget * rounds

    def _test(self, case: Case) -> Verdict | None:
        key, before, answers = digest(case), self._runner.runs, self.progress.answers
        self._unasked.discard(key)
        if key not in answers:
            self._unasked.clear()
            if before >= self._last_run or time.monotonic() >= self._deadline:
                raise _Paused
            try:
                answers[key] = self._failing(case)
            except BadInput:
                answers[key] = "refused"
            self.progress.runs += self._runner.runs - before
        answer = answers[key]
        if isinstance(answer, str):  # It did not run, so it shows nothing of what the bug needs.
            raise BadInput("the target refuses this case")
        return answer

    def _failing(self, case: Case) -> Verdict | None:
        suspect, strict = self._suspect, self.progress.strict
        probing = suspect.rate.probing(() if strict else suspect.apart)
        for _ in range(suspect.rate.runs_needed):
            outcome = self._runner.run(case, self._limits, probing)
            found = next(filter(None, (self._like(v, outcome) for v in outcome.verdicts)), None)
            if found:
                found = self._blamed(outcome) if strict else found
                if not found or found.case != case:
                    return None
                self.progress.best = found
                return found.verdict
        return None

    def _like(self, verdict: Verdict, outcome: Outcome) -> Suspect | None:
        """Mostly with no run: no patch that has yet to be tried may come before its own.

        A sample may also lose what its patch acts on. Then the patch was hiding another bug.
        """
        suspect, best = self._suspect, self.progress.best
        if verdict.kind != suspect.verdict.kind:
            return None
        if not self._patch and not may_shrink_to(best.place, place_of(verdict, outcome)):
            return None
        tried = {*suspect.idle, *suspect.case.patches}
        if suspect.place is None:  # It was stored without a record of what had been tried.
            tried = {p.name for p in TARGETS[suspect.case.target].patches if p != self._patch}
        first = next((p for p in applicable(verdict, outcome) if p.name not in tried), None)
        if first and not self._patch:  # A simpler op may merely have given a patch a foothold.
            return self._blamed(outcome)
        if first != self._patch and (first or not suspect.repeats):
            return None
        found = Suspect.of(outcome, verdict, best.cause if first == self._patch else None)
        return replace(found, rate=suspect.rate, is_measured=suspect.is_measured)

    def _blamed(self, outcome: Outcome) -> Suspect | None:
        """Its failure, if the same patch still cures it, or still none."""
        suspect = self._suspect
        for found in blame(self._runner, outcome, suspect.rate):
            same_patch = patch_of(suspect.case.target, found.cause) == self._patch
            if same_patch and found.verdict.kind == suspect.verdict.kind:
                return replace(found, rate=suspect.rate, is_measured=suspect.is_measured)
        return None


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
