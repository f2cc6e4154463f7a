"""Finding the patches that a failure needs, and so its causes."""

from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case.model import Case
from homonym.run.runner import Outcome, Runner
from homonym.targets.registry import target_named
from homonym.targets.switches import Patch
from homonym.triage.identity import cause_of, patch_of
from homonym.triage.rate import Rate
from homonym.triage.signature import Signature, place_of
from homonym.triage.suspect import (
    Suspect,
    is_cured,
    measured,
    rate_if_unsteady,
    rerun,
    same,
    wrong_share,
)
from homonym_oracles.evidence import Noted
from homonym_oracles.verdict import Verdict, rank

# The runs of one case: by their patches, their last step, and how often their calls are repeated.
_Runs = dict[tuple[tuple[str, ...], int, Rate], Outcome]


def patched(case: Case, *names: str) -> Case:
    return replace(case, patches=(*case.patches, *names))


def applicable(verdict: Verdict, outcome: Outcome) -> Iterator[Patch]:
    """The patches that are not on, whose mechanism was at work, and that would change the run."""
    case, target = outcome.case, target_named(outcome.case.target)
    signature, script = Signature.of(verdict, outcome), None
    for patch in target.patches:
        if patch.name in case.patches or verdict.kind not in (patch.kinds or [verdict.kind]):
            continue
        if any(map(signature.has, patch.when)):
            script = script or outcome.program.render(outcome.depth)
            if outcome.program.under(patch.name).render(outcome.depth) != script:
                yield patch


def blame(
    runner: Runner, outcome: Outcome, rate: Rate | None = None, is_brief: bool = False
) -> list[Suspect]:
    """One suspect for each cause in a run, the worst first. `rate` is how often it fails, if known.

    A patch that works stays on, to show what lay behind. A verdict that no patch cures ends the
    search, because the lesser verdicts may well be its echoes. `is_brief` looks no further than
    the last step that fails now.
    """
    failing = (verdict.step for verdict in outcome.verdicts if verdict.aspect != "serial")
    last = max(failing, default=0) if is_brief else len(outcome.case.steps)
    suspects: list[Suspect] = []
    verdicts = list(outcome.verdicts)
    runs: _Runs = {}  # One cause may fail many calls, and each has the same patches to try.
    while verdicts:
        verdict = verdicts.pop(0)
        search = _Search(runner, outcome, verdict, rate, last, runs)
        found = search.run()
        if search.cured and not rate and _may_be_luck(verdict, outcome, search.cured.case):
            rate = rate_if_unsteady(runner, Suspect.of(outcome, verdict, None))
            if rate:
                search = _Search(runner, outcome, verdict, rate, last)
                found = [replace(s, rate=rate, is_measured=True) for s in search.run()]
        suspects += found
        if search.cured:
            outcome, verdicts = search.cured, list(search.cured.verdicts)
        elif suspects[-1].cause is None:
            break
    worst: dict[str | None, Suspect] = {}
    for suspect in sorted(suspects, key=lambda suspect: rank(suspect.verdict.kind)):
        worst.setdefault(suspect.cause, suspect)
    return list(worst.values())


def _may_be_luck(verdict: Verdict, outcome: Outcome, cured: Case) -> bool:
    """Unless names, the cache or a probe have shown the very fault that a patch takes out."""
    if verdict.oracle in ("symbols", "cache") or Signature.of(verdict, outcome).is_of_mistaken_code:
        return False
    added = set(cured.patches) - set(outcome.case.patches)
    patches = (patch for patch in target_named(cured.target).patches if patch.name in added)
    noted = {event.trait for event in outcome.evidence if isinstance(event, Noted)}
    return not any(noted.intersection(patch.when) for patch in patches)


class _Search:
    """For the fewest patches that cure one verdict. Each of them is then a cause of it."""

    def __init__(
        self,
        runner: Runner,
        outcome: Outcome,
        verdict: Verdict,
        rate: Rate | None,
        last: int = 0,
        earlier: _Runs | None = None,
    ):
        self.cured: Outcome | None = None  # The run under those patches.
        self._runner, self._first, self._verdict = runner, outcome, verdict
        self._last = last
        self._rate = rate or Rate(calls=wrong_share(verdict, outcome))
        self._runs: dict[tuple[Patch, ...], Outcome] = {(): outcome}
        # Where only some runs fail, a run was picked for how one verdict fared in it.
        self._earlier = {} if earlier is None or self._rate.runs < 1 else earlier

    def run(self) -> list[Suspect]:
        """Patches add up, since a failure may have two causes, or hide a second one."""
        on: tuple[Patch, ...] = ()
        tried: list[Patch] = []
        lesser: list[Suspect] = []
        while obstacle := self._obstacle(on):
            before = self._runs[on]
            patch = next((p for p in applicable(obstacle, before) if p not in tried), None)
            if patch is None:
                return [*lesser, self._unexplained(on, obstacle, tried)]
            tried.append(patch)
            after = self._under((*on, patch))
            if is_cured(self._verdict, after):
                return [*lesser, *(_after(tried, s) for s in self._causes((*on, patch)))]
            # This one run proves a cure only of what was seen in names or in the cache.
            for other in (v for v in before.verdicts if v.oracle in ("symbols", "cache")):
                if is_cured(other, after) and patch in applicable(other, before):
                    lesser.append(_after(tried, _suspect(before, other, patch)))
                    break
            if self._obstacle((*on, patch)):  # Or else it led to a refusal, which says nothing.
                on = (*on, patch)
        raise AssertionError("the verdict is its own obstacle")

    def _under(self, patches: tuple[Patch, ...]) -> Outcome:
        if patches not in self._runs:
            case = patched(self._first.case, *(patch.name for patch in patches))
            key = case.patches, max(self._verdict.step, self._last), self._rate
            if key not in self._earlier:
                self._earlier[key] = rerun(
                    self._runner, case, self._verdict, self._rate, last_step=self._last
                )
            self._runs[patches] = self._earlier[key]
        return self._runs[patches]

    def _obstacle(self, patches: tuple[Patch, ...]) -> Verdict | None:
        """The verdict itself, or else the failure that now keeps its step from ending."""
        outcome, step = self._under(patches), self._verdict.step
        stops = (v for v in outcome.verdicts if v.oracle == "outcome" and v.step <= step)
        return same(self._verdict, outcome) or max(stops, key=lambda v: v.step, default=None)

    def _causes(self, cure: tuple[Patch, ...]) -> list[Suspect]:
        def without(patch: Patch) -> tuple[Patch, ...]:
            return tuple(other for other in cure if other != patch)

        for patch in cure[:-1]:
            if is_cured(self._verdict, self._under(without(patch))):
                cure = without(patch)
        self.cured = self._under(cure)
        found = []
        for patch in cure:
            obstacle, outcome = self._obstacle(without(patch)), self._under(without(patch))
            # One of two may be needed only to undo what the other has broken.
            if obstacle and (len(cure) == 1 or patch in applicable(obstacle, outcome)):
                found.append(_suspect(outcome, obstacle, patch))
        return found or [_suspect(self._first, self._verdict, cure[-1])]

    def _unexplained(self, on: tuple[Patch, ...], left: Verdict, tried: list[Patch]) -> Suspect:
        """Patches stay in its case only if they have changed how it fails."""

        def manner(verdict: Verdict, outcome: Outcome) -> object:
            values = verdict.actual if verdict.kind == "wrong-result" else ""
            return verdict.kind, verdict.step, place_of(verdict, outcome), values

        if manner(left, self._runs[on]) == manner(self._verdict, self._first):
            on, left = (), self._verdict
        return _after(tried, _suspect(self._runs[on], left, None))


def _after(tried: list[Patch], suspect: Suspect) -> Suspect:
    own = patch_of(suspect.case.target, suspect.cause)
    return replace(suspect, idle=tuple(patch.name for patch in tried if patch != own))


def _suspect(outcome: Outcome, verdict: Verdict, patch: Patch | None) -> Suspect:
    cause = cause_of(outcome.case.target, patch, Signature.of(verdict, outcome))
    return Suspect.of(outcome, verdict, cause)


def steadied(runner: Runner, suspect: Suspect) -> Suspect:
    """With its rate. If only some runs fail, a patch may have cured it by luck: blame it again."""
    if suspect.is_measured:
        return suspect
    suspect = measured(runner, suspect)
    rate = suspect.rate
    if rate.runs < 1 and suspect.cause:
        outcome = rerun(runner, suspect.case, suspect.verdict, rate)
        verdict = same(suspect.verdict, outcome)
        again = _Search(runner, outcome, verdict, rate).run() if verdict else []
        alike = (other for other in again if other.verdict.kind == suspect.verdict.kind)
        suspect = next(alike, replace(suspect, cause=None))
    return replace(suspect, rate=rate, is_measured=True)
