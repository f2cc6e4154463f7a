"""Where new things have lately turned up, and so where time should go. No I/O."""

from collections.abc import Iterable, Mapping

import msgspec

_TARGET_MEMORY_SECONDS = 120  # CPU seconds over which a target's record fades.
_FEATURE_MEMORY_CASES = 100
# Neither a target nor a feature is ever given up: a bug need not leave a new mark first.
_LEAST_TARGET_WEIGHT, _LEAST_APPEAL = 0.25, 0.4


class Rate(msgspec.Struct, array_like=True):
    """Cases with a new mark for each unit of cost, with the past fading."""

    novel: float = 1
    cost: float = 1

    def add(self, novel: bool, cost: float, memory: float) -> None:
        fade = memory / (memory + cost)
        self.novel, self.cost = self.novel * fade + novel, self.cost * fade + cost

    @property
    def value(self) -> float:
        return (self.novel + 0.5) / (self.cost + 1)


class Novelty(msgspec.Struct):
    """Of one target."""

    by_second: Rate = msgspec.field(default_factory=Rate)
    by_case: Rate = msgspec.field(default_factory=Rate)
    by_feature: dict[str, Rate] = {}

    def add(self, features: Iterable[str], novel: bool, cpu_seconds: float) -> None:
        self.by_second.add(novel, cpu_seconds, _TARGET_MEMORY_SECONDS)
        self.by_case.add(novel, 1, _FEATURE_MEMORY_CASES)
        for feature in features:
            self.by_feature.setdefault(feature, Rate()).add(novel, 1, _FEATURE_MEMORY_CASES)

    def appeal(self, features: Iterable[str]) -> float:
        """The chance of running a draft. It is 1 with a feature twice as fruitful as the rest."""
        best = max((self.by_feature.get(f, Rate()).value for f in features), default=0)
        return min(1, max(_LEAST_APPEAL, best / self.by_case.value / 2))


def weights(targets: Mapping[str, Novelty]) -> dict[str, float]:
    """The shares of CPU that targets deserve, the largest being 1."""
    best = max(novelty.by_second.value for novelty in targets.values())
    return {
        name: max(_LEAST_TARGET_WEIGHT, novelty.by_second.value / best)
        for name, novelty in targets.items()
    }
