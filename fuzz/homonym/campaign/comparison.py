"""The same cases on two toolchains: what fails on only one, and whether the rest has one result."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from homonym.case.model import Call, Case, Workload
from homonym.errors import BadInput
from homonym.programs.kinds import program_of
from homonym.programs.user.judge import float_difference
from homonym.programs.user.usage import Observed, observed
from homonym.run.runner import TOO_SLOW, Outcome, Runner, Skipped
from homonym.run.toolchain import Description
from homonym.targets.interface import Target
from homonym.triage.blame import blame
from homonym.triage.confirm import explained
from homonym.triage.examine import sifted_suspects
from homonym.triage.finding import Finding
from homonym.triage.identity import Identity
from homonym.triage.repeats import recognized
from homonym.triage.shrink import shrink
from homonym.triage.suspect import Suspect, passes
from homonym_oracles.evidence import Defined, Output, Returned

Side = Literal["old", "new"]
Status = Literal["broke", "fixed", "remains", "undecided"]
OTHER: dict[Side, Side] = {"old": "new", "new": "old"}


@dataclass
class Change:
    """How one cause fares on the two toolchains."""

    id: str
    fails: Counter[Side] = field(default_factory=Counter)  # Cases.
    only: Counter[Side] = field(default_factory=Counter)  # Those that pass on the other side.
    suspects: dict[Side, Suspect] = field(default_factory=dict)  # The smallest of `only`.
    identity: Identity | None = None  # For a cause that no patch cures, once it is minimized.
    finding: Finding | None = None
    entry_points: set[str] = field(default_factory=set)  # Of a user's own code, behind `only`.

    @property
    def status(self) -> Status:
        """A cause that only hides behind another failure is neither fixed nor new."""
        if self.only["new"]:
            return "broke"
        if self.fails["old"] and self.fails["new"]:
            return "remains"
        return "fixed" if self.only["old"] else "undecided"


@dataclass(frozen=True)
class Difference:
    """A call whose results are legal on both toolchains, and not the same."""

    case: Case
    label: str


class Comparison:
    """Of one target. Raises BadInput if the toolchains cannot be told apart."""

    def __init__(
        self, runners: dict[Side, Runner], target: Target, workload: Workload | None = None
    ) -> None:
        self.runners, self.target = runners, target
        self.descriptions: dict[Side, Description] = {
            side: runner.describe(target, workload) for side, runner in runners.items()
        }
        fingerprint = self.descriptions["old"].fingerprint
        # What differs may also be a package that the user's own code imports.
        if fingerprint == self.descriptions["new"].fingerprint and not workload:
            raise BadInput(f"both toolchains have the same {target.name} ({fingerprint})")
        self.changes: dict[str, Change] = {}
        self.identical_calls = self.uncompared_calls = 0
        self.differences: list[Difference] = []
        self.seen = Observed()  # Of a user's own code, in the last case.

    def confirm(self) -> None:
        """Back each change with a script that fails cold, and make what broke small."""
        for change in self.changes.values():
            if change.status not in ("broke", "fixed"):
                continue
            side: Side = "new" if change.status == "broke" else "old"
            if change.finding and not change.only[OTHER[side]]:
                continue
            suspect = change.suspects[side]
            small = self._minimized(side, suspect)[1] if side == "new" else None
            result = small or explained(self.runners[side], suspect)
            change.finding = result if isinstance(result, Finding) else None

    def add(self, case: Case) -> list[str]:
        """Run one case on both toolchains. Gives the symbols that the old one made for it."""
        outcomes = {side: runner.run(case) for side, runner in self.runners.items()}
        if any(outcome.too_slow for outcome in outcomes.values()):
            raise Skipped(TOO_SLOW)
        if case.workload:
            self.seen = observed(case, outcomes["old"].evidence)
            self.seen.aside |= observed(case, outcomes["new"].evidence).aside
        suspects = {}
        for side, runner in self.runners.items():
            blamed = sifted_suspects(runner, blame(runner, outcomes[side]), self.seen)
            suspects[side] = [recognized(runner, suspect, ()) for suspect in blamed]
        for side, found in suspects.items():
            other = OTHER[side]
            for suspect in found:
                shared = suspect.cause and any(s.cause == suspect.cause for s in suspects[other])
                self._note(side, suspect, not shared and self._passes(other, suspect, outcomes))
        self._compare_bits(outcomes["old"], outcomes["new"])
        return [e.symbol for e in outcomes["old"].evidence if isinstance(e, Defined)]

    def _passes(self, side: Side, suspect: Suspect, known: dict[Side, Outcome]) -> bool:
        outcome = known.get(side)
        if outcome is None or outcome.case != suspect.case:
            outcome = self.runners[side].run(suspect.case)
        return passes(suspect.verdict, outcome)

    def _note(self, side: Side, suspect: Suspect, alone: bool) -> None:
        if suspect.cause:
            change = self.changes.setdefault(suspect.cause, Change(suspect.cause))
        else:
            change = self._unexplained(side, suspect, alone)
        change.fails[side] += 1
        if alone:
            change.only[side] += 1
            step = suspect.case.steps[suspect.verdict.step]
            if suspect.case.workload and isinstance(step, Call):
                change.entry_points.add(step.callee)
            change.suspects[side] = min(change.suspects.get(side, suspect), suspect, key=_size)

    def _unexplained(self, side: Side, suspect: Suspect, alone: bool) -> Change:
        """Known by experiment, or after minimizing. Only a change is worth that cost."""
        kind = suspect.verdict.kind
        if not alone:
            id_ = f"{self.target.name}-{kind}-unexplained"
            return self.changes.setdefault(id_, Change(id_))
        seen = [(c.id, c.identity) for c in self.changes.values() if c.identity and c.only[side]]
        suspect = recognized(self.runners[side], suspect, seen)
        if suspect.repeats:
            return self.changes[suspect.repeats]
        small, finding = self._minimized(side, suspect)
        own = finding.identity if finding else Identity.of(small.case, kind, small.place, None)
        earlier = (id_ for id_, known in seen if known.stands_for(own))
        id_ = next(earlier, finding.id if finding else own.id)
        return self.changes.setdefault(id_, Change(id_, identity=own, finding=finding))

    def _minimized(self, side: Side, suspect: Suspect) -> tuple[Suspect, Finding | None]:
        """The small case may fail on both toolchains, and then it shows no change."""
        shrunk = shrink(self.runners[side], suspect)
        if isinstance(shrunk.result, Finding) and self._passes(OTHER[side], shrunk.suspect, {}):
            return shrunk.suspect, shrunk.result
        return suspect, None

    def _compare_bits(self, old: Outcome, new: Outcome) -> None:
        before, after = _legal_results(old), _legal_results(new)
        for number, step in enumerate(old.case.steps):
            if not isinstance(step, Call):
                continue
            if number not in before or number not in after:
                self.uncompared_calls += 1
            elif before[number] == after[number]:
                self.identical_calls += 1
            else:
                label = f"step {number}, {old.program.label(step)}"
                if old.case.workload:
                    texts = (results[number][0].data.decode() for results in (before, after))
                    label += f": {float_difference(*texts) or 'its dtypes differ'}"
                self.differences.append(Difference(old.case, label))


def _legal_results(outcome: Outcome) -> dict[int, tuple[Output, ...]]:
    wrong = {verdict.step for verdict in outcome.verdicts if verdict.oracle == "results"}
    returns = (event for event in outcome.evidence if isinstance(event, Returned))
    return {event.step: event.outputs for event in returns if event.step not in wrong}


def _size(suspect: Suspect) -> tuple[int, int]:
    return len(suspect.case.patches), program_of(suspect.case).size
