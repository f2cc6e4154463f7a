"""Splitting a seeded budget of cases, so that the shards together run each case once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from homonym.errors import BadInput


@dataclass(frozen=True)
class Shard:
    number: int = 1
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise BadInput(f"{text!r} is no shard: write I/N, with I from 1 to N, such as 2/4")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def has(self, index: int) -> bool:
        return index % self.of == self.number - 1

    def indices(self, targets: Sequence[str], cases: int | None) -> dict[str, range]:
        """This shard's part of each target's stream. The targets share `cases` evenly."""
        names = sorted(set(targets))
        total = 2**60 if cases is None else cases
        # Dealt like cards, target by target, so that small budgets still reach every shard.
        found, dealt = {}, 0
        for n, name in enumerate(names):
            count = len(range(n, total, len(names)))
            found[name] = range((self.number - 1 - dealt) % self.of, count, self.of)
            dealt += count if cases else 0
        return found
