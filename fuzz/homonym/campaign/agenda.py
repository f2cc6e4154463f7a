"""Which case a campaign runs next: its target, its source, and the patches that it runs under."""

import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from homonym.campaign.ledger import CauseRecord
from homonym.campaign.shards import Shard
from homonym.campaign.store import State, Store
from homonym.campaign.supply import GuidedSupply, Supply
from homonym.campaign.thinning import Thinning
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.targets.registry import TARGETS
from homonym.targets.switches import NO_CACHE, NO_JIT
from homonym.triage.examine import Examination
from homonym.triage.identity import patch_of

_STEER_AFTER = 3  # Occurrences, so that a cause has a few chances to show a worse symptom.
_STEERED_SHARE, _BROADLY_STEERED_SHARE = 0.9, 0.4
_MOST_PASSED_OVER = 5  # In a row, since a cause may need only what nearly every case has.


@dataclass(frozen=True)
class Guidance:
    """The ways in which a campaign adapts. The benchmark switches them off one at a time."""

    feedback: bool = True
    steering: bool = True


@dataclass(frozen=True)
class Drawn:
    case: Case
    index: int | None  # In its target's stream. A mutant has none.
    digest: str  # Of the case without patches.
    off: tuple[str, ...] = ()  # The passes that it runs without.
    sort: str = ""  # Of a history over a user's own code.
    counts: bool = True  # As a case.


class Agenda:
    def __init__(
        self,
        store: Store,
        state: State,
        records: Sequence[CauseRecord],
        targets: Sequence[str],
        guidance: Guidance,
        shard: Shard | None,
        shared_cases: int | None,
    ) -> None:
        """A shard does not adapt. It runs its part of `shared_cases`, or of an endless stream."""
        self._store, self._state = store, state
        self._guidance = Guidance(False, False) if shard else guidance
        self._spent = defaultdict[str, float](float)  # CPU seconds. Targets get equal shares.
        self._supplies: dict[str, Supply] = {}
        self._keys: dict[str, str] = {}
        self._thinning = Thinning(records)
        for name, indices in (shard or Shard()).indices(targets, shared_cases).items():
            key = self._keys[name] = f"{name} {state.seed}"
            if shard:
                key = self._keys[name] = f"{key} {indices.start} of {shard.of}"
            indices = range(state.next_index.get(key, indices.start), indices.stop, indices.step)
            target = TARGETS[name]
            self._supplies[name] = (
                Supply(target, state.seed, indices)
                if shard
                else GuidedSupply(target, state.seed, indices, guidance.feedback)
            )

    @property
    def open_targets(self) -> list[str]:
        return [name for name, supply in self._supplies.items() if supply.indices]

    def draw(
        self, targets: Collection[str], under_way: Sequence[Drawn], records: Sequence[CauseRecord]
    ) -> Drawn | None:
        """A case that has never run. None if the target whose turn it is has run out."""
        name = min(targets, key=self._spent.__getitem__)
        self._spent[name] += 0.01  # So that jobs that start together take different targets.
        supply, passed_over = self._supplies[name], 0
        while supply.indices:
            case, index = supply.next()
            key = digest(case)
            if self._store.has_run(key) or any(drawn.digest == key for drawn in under_way):
                continue
            draw = random.Random(key).random() if self._guidance.steering else 1
            may_pass = draw < _STEERED_SHARE and passed_over < _MOST_PASSED_OVER
            if may_pass and self._thinning.is_wasted(case, records):
                passed_over += 1
                continue
            self._thinning.note(case)
            patches, off = steering(name, draw, records)
            return Drawn(replace(case, patches=patches), index, key, off)
        return None

    def charge(self, target: str, cpu_seconds: float) -> None:
        """Triage comes out of its target's share, so a buggy target does not starve the others."""
        self._spent[target] += cpu_seconds

    def learn(self, drawn: Drawn, result: Examination | None, cpu_seconds: float) -> None:
        case, symbols = drawn.case, result.symbols if result else []
        self.charge(case.target, cpu_seconds)
        self._supplies[case.target].learn(replace(case, patches=()), symbols)

    def mark_place(self, under_way: Sequence[Drawn]) -> None:
        """Note in the state where a resume starts: at the first case that is not done."""
        for name, supply in self._supplies.items():
            open_ = [d.index for d in under_way if d.case.target == name and d.index is not None]
            self._state.next_index[self._keys[name]] = min(open_, default=supply.indices.start)


def steering(
    target: str, draw: float, records: Sequence[CauseRecord]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The patches and the passes off that keep found causes from hiding what lies behind."""
    patches = set()
    off: list[str] = []
    for record in records:
        finding = record.finding
        # The catalogue's case already has the worst symptom that is known.
        if not finding or (record.occurrences < _STEER_AFTER and not finding.found):
            continue
        patch = patch_of(target, record.id)
        if patch in (NO_CACHE, NO_JIT):  # Under these, there would be nothing left to find.
            continue
        if patch and draw < (_BROADLY_STEERED_SHARE if patch.broad else _STEERED_SHARE):
            patches.add(patch)
        elif not patch and finding.target == target and draw < _BROADLY_STEERED_SHARE:
            off += finding.identity.off
    in_order = (patch.name for patch in TARGETS[target].patches if patch in patches)
    return tuple(in_order), tuple(dict.fromkeys(off))
