"""Which case a campaign runs next: its target, its source, and the remedies that it runs under."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from homonym.campaign.ledger import Record
from homonym.campaign.novelty import weights
from homonym.campaign.shards import Shard
from homonym.campaign.store import Done, State, Store
from homonym.campaign.supply import GuidedSupply, Supply
from homonym.case.describe import features
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.targets.registry import TARGETS
from homonym.triage.tasks import Examination

_STEER_AFTER = 3  # Occurrences, so that a cause has a few chances to show a worse symptom.
_STEERED_SHARE, _BROADLY_STEERED_SHARE = 0.8, 0.4


@dataclass(frozen=True)
class Guidance:
    """The ways in which a campaign adapts. The benchmark switches them off one at a time."""

    feedback: bool = True
    novelty: bool = True
    steering: bool = True


@dataclass(frozen=True)
class Drawn:
    case: Case
    index: int | None  # In its target's stream. A mutant has none.
    digest: str  # Of the case without remedies.


class Agenda:
    def __init__(
        self,
        store: Store,
        state: State,
        targets: Sequence[str],
        guidance: Guidance,
        shard: Shard | None,
        shared_cases: int | None,
    ) -> None:
        """A shard does not adapt. It runs its part of `shared_cases`, or of an endless stream."""
        self._store, self._state, self._shard = store, state, shard
        self._guidance = Guidance(False, False, False) if shard else guidance
        self._spent = dict.fromkeys(targets, 0.0)  # CPU seconds, each divided by a weight.
        self._supplies: dict[str, Supply] = {}
        self._keys: dict[str, str] = {}
        for name, indices in (shard or Shard()).indices(targets, shared_cases).items():
            key = self._keys[name] = f"{name} {state.seed}"
            if shard:
                key = self._keys[name] = f"{key} {indices.start} of {shard.of}"
            indices = range(state.next_index.get(key, indices.start), indices.stop, indices.step)
            target = TARGETS[name]
            novelty = (state.targets[name].novelty, store) if guidance.novelty else None
            self._supplies[name] = (
                Supply(target, state.seed, indices)
                if shard
                else GuidedSupply(target, state.seed, indices, guidance.feedback, novelty)
            )

    @property
    def open_targets(self) -> list[str]:
        return [name for name, supply in self._supplies.items() if supply.indices]

    def draw(
        self, targets: Collection[str], under_way: Sequence[Drawn], records: Sequence[Record]
    ) -> Drawn | None:
        """A case that has never run. None if the target whose turn it is has run out."""
        name = min(targets, key=self._spent.__getitem__)
        self._spent[name] += 0.01  # So that lanes that start together take different targets.
        supply = self._supplies[name]
        while supply.indices:
            case, index = supply.next()
            key = digest(case)
            if not self._store.has_run(key) and all(drawn.digest != key for drawn in under_way):
                return Drawn(replace(case, remedies=self._steering(name, key, records)), index, key)
        return None

    def learn(self, drawn: Drawn, result: Examination | None, cpu_seconds: float) -> Done:
        name, case = drawn.case.target, replace(drawn.case, remedies=())
        targets = self._state.targets
        totals, new = targets[name], set[str]()
        totals.cpu_seconds += cpu_seconds
        if result:
            new = self._store.unseen(name, result.marks)
            used = features(case)
            for feature in used:
                totals.features[feature] = totals.features.get(feature, 0) + 1
            totals.marks += len(new)
            totals.novel_cases += bool(new)
            totals.mutants += drawn.index is None
            totals.novelty.add(used, bool(new), cpu_seconds)
            self._supplies[name].learn(case, result.symbols)
        shares = weights({each: targets[each].novelty for each in self._supplies})
        self._spent[name] += cpu_seconds / (shares[name] if self._guidance.novelty else 1)
        return Done(drawn.digest, case, new)

    def mark_place(self, under_way: Sequence[Drawn]) -> None:
        """Note in the state where a resume starts: at the first case that is not done."""
        for name, supply in self._supplies.items():
            open_ = [d.index for d in under_way if d.case.target == name and d.index is not None]
            self._state.next_index[self._keys[name]] = min(open_, default=supply.indices.start)

    def _steering(self, target: str, key: str, records: Sequence[Record]) -> tuple[str, ...]:
        """Most cases run with the remedies of the causes found, to see what those were hiding."""
        found = {r.id for r in records if r.finding and r.occurrences >= _STEER_AFTER}
        draw = random.Random(key).random() if self._guidance.steering else 1
        return tuple(
            dict.fromkeys(
                cause.remedy
                for cause in TARGETS[target].causes
                if cause.remedy
                and cause.id in found
                and draw < (_BROADLY_STEERED_SHARE if cause.broad else _STEERED_SHARE)
            )
        )
