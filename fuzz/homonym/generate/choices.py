"""The few kinds of choice that generators make, on top of Hypothesis.

Each shrinks towards its first or smallest alternative.
"""

import functools
import itertools
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from hypothesis import strategies as st

T = TypeVar("T")

_integers = functools.cache(st.integers)


class Choices:
    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw
        self._features: dict[str, bool] = {}
        self._counters: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(1))

    def between(self, low: int, high: int) -> int:
        return self._draw(_integers(low, high)) if low < high else low

    def chance(self, probability: float) -> bool:
        return self.between(0, 255) >= 256 * (1 - probability)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def weighted(self, weights: Mapping[T, int]) -> T:
        return self.pick([option for option, weight in weights.items() for _ in range(weight)])

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.between(0, len(left) - 1)) for _ in items]

    def feature(self, name: str, probability: float = 0.5) -> bool:
        """Whether this case uses a feature. Leaving most out lets the rest occur together often."""
        if name not in self._features:
            self._features[name] = self.chance(probability)
        return self._features[name]

    def decide(self, features: Mapping[str, bool]) -> None:
        """Settle features that an earlier choice needs, or rules out."""
        self._features.update(features)

    def uses(self, name: str, probability: float = 0.5, here: float = 0.5) -> bool:
        """Whether this case has a feature, and uses it at this place."""
        return self.feature(name, probability) and self.chance(here)

    def random(self) -> random.Random:
        """For bulk data, which would swamp Hypothesis and gains nothing from its shrinker."""
        return random.Random(self.between(0, 2**24 - 1))

    def new_id(self, letter: str) -> str:
        return f"{letter}{next(self._counters[letter])}"
