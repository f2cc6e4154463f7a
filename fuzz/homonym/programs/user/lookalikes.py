"""Entry points of a user's own code that give different bodies one symbol, or one cache key."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from homonym.programs.user.usage import Usage

_USERS = 2
_MOST_BODIES = 12  # Of one name, that are paired.


@dataclass(frozen=True)
class Lookalikes:
    first: str
    second: str
    users: tuple[str, ...]  # Others that would load those bodies from the cache.


def lookalikes(usage: Mapping[str, Usage]) -> list[Lookalikes]:
    """A direct call reaches the right body, so pairs with a user of both come first."""
    users_of: dict[str, set[str]] = defaultdict(set)
    holders: dict[tuple[str, str], set[str]] = defaultdict(set)
    for name, seen in usage.items():
        for key, entry in seen.entries.items():
            users_of[key].add(name)
            for symbol in entry.symbols:
                holders[name, symbol].add(key)

    def users(keys: set[str]) -> set[str]:
        return set().union(*(users_of[key] for key in keys))

    ranked = []
    for first, second in dict.fromkeys(_pairs(usage)):
        a, b = usage[first], usage[second]
        both, either = Counter[str](), Counter[str]()
        for symbol in a.bodies.keys() & b.bodies.keys():
            ours, theirs = holders[first, symbol], holders[second, symbol]
            if a.bodies[symbol] != b.bodies[symbol] and ours != theirs:
                both.update(users(ours - theirs) & users(theirs - ours))
                either.update(users(ours ^ theirs))
        bodies = (
            (a.entries[k].body, b.entries[k].body) for k in a.entries.keys() & b.entries.keys()
        )
        one_key = any(all(pair) and pair[0] != pair[1] for pair in bodies)
        if either or one_key:
            others = sorted((both or either).keys() - {first, second})
            others.sort(key=lambda name: (-both[name], -either[name]))
            rank = (not both, not one_key, -max(both.values(), default=0))
            ranked.append((rank, Lookalikes(first, second, tuple(others[:_USERS]))))
    return [pair for _, pair in sorted(ranked, key=lambda item: item[0])]


def _pairs(usage: Mapping[str, Usage]) -> Iterator[tuple[str, str]]:
    makers: dict[str, dict[str, str]] = defaultdict(dict)  # By symbol or key, and by body.
    for name, seen in usage.items():
        stored = {key: entry.body for key, entry in seen.entries.items() if entry.body}
        for symbol_or_key, body in (seen.bodies | stored).items():
            makers[symbol_or_key].setdefault(body, name)
    for by_body in makers.values():
        yield from itertools.combinations([*by_body.values()][:_MOST_BODIES], 2)
