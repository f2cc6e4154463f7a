"""Which histories to run, the most promising first. Pure."""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from homonym.library.alone import Alone
from homonym.library.history import Fork, History, Process

_AHEAD = 6  # Lookalikes that go before the histories that cover every case.
_GROUP = 5  # Cases in one of those.
_USERS = 2
_MOST_REPEATS = 200  # In a row, after which a small library is taken to have no more histories.


@dataclass(frozen=True)
class Lookalikes:
    """Two cases that give different bodies one symbol or one cache key."""

    first: str
    second: str
    users: tuple[str, ...]  # Other cases that would load those bodies from the cache.


def lookalikes(alone: Mapping[str, Alone]) -> list[Lookalikes]:
    """A direct call reaches the right body, so pairs with a case that uses both come first."""
    users_of: dict[str, set[str]] = defaultdict(set)
    holders: dict[tuple[str, str], set[str]] = defaultdict(set)
    for case, seen in alone.items():
        for name, entry in seen.entries.items():
            users_of[name].add(case)
            for symbol in entry.symbols:
                holders[case, symbol].add(name)

    def users(entries: set[str]) -> set[str]:
        return set().union(*(users_of[entry] for entry in entries))

    ranked = []
    for (first, a), (second, b) in itertools.combinations(alone.items(), 2):
        both: Counter[str] = Counter()
        either: Counter[str] = Counter()
        for symbol in a.bodies.keys() & b.bodies.keys():
            ours, theirs = holders[first, symbol], holders[second, symbol]
            if a.bodies[symbol] != b.bodies[symbol] and ours != theirs:
                both.update(users(ours - theirs) & users(theirs - ours))
                either.update(users(ours ^ theirs))
        keys = a.entries.keys() & b.entries.keys()
        one_key = any(a.entries[key].body != b.entries[key].body for key in keys)
        if either or one_key:
            others = sorted((both or either).keys() - {first, second})
            others.sort(key=lambda case: (-both[case], -either[case]))
            rank = (not both, not one_key, -max(both.values(), default=0))
            ranked.append((rank, Lookalikes(first, second, tuple(others[:_USERS]))))
    return [pair for _, pair in sorted(ranked, key=lambda item: item[0])]


def histories(alone: Mapping[str, Alone], pairs: list[Lookalikes], seed: int) -> Iterator[History]:
    """Each once. The same survey and seed give the same stream."""
    seen: set[History] = set()
    repeats = 0
    for history in _stream(alone, pairs, random.Random(seed)) if alone else ():
        repeats += 1
        if history not in seen and forks_are_valid(history, alone):
            seen.add(history)
            repeats = 0
            yield history
        elif repeats > _MOST_REPEATS + len(pairs):
            return


def forks_are_valid(history: History, alone: Mapping[str, Alone]) -> bool:
    for process in history:
        forbidden = False
        for step in process.steps:
            if not isinstance(step, Fork):
                forbidden |= alone[step].forbids_forks
            elif forbidden or alone[step.fork[0]].no_forks_at_all:
                return False
    return True


def _stream(
    alone: Mapping[str, Alone], pairs: list[Lookalikes], rng: random.Random
) -> Iterator[History]:
    names = list(alone)
    forks = not any(seen.no_forks_at_all for seen in alone.values())
    aimed = (
        _apart([(pair.first,), (pair.second,)], (*pair.users, pair.first, pair.second), by_fork)
        for by_fork in (forks, False)
        for pair in pairs
    )
    yield from itertools.islice(aimed, _AHEAD)
    for start in range(0, len(names), _GROUP):
        group = tuple(names[start : start + _GROUP])
        yield _apart([(case,) for case in group], group[::-1], forks)
    while True:
        yield from itertools.islice(aimed, 1)
        yield _drawn(names, pairs, forks, rng)


def _apart(writers: list[tuple[str, ...]], readers: tuple[str, ...], by_fork: bool) -> History:
    """Each writer fills the cache in a process of its own. Then one process uses it all."""
    if by_fork:
        return (Process((*map(Fork, writers), *readers)),)
    return (*map(Process, writers), Process(readers))


def _drawn(names: list[str], pairs: list[Lookalikes], forks: bool, rng: random.Random) -> History:
    """What ran before shifts every uid, so this also brings together what differed alone."""
    pool = rng.sample(names, min(len(names), rng.randint(2, 5)))
    if pairs and rng.random() < 0.5:
        pair = pairs[min(rng.randrange(len(pairs)), rng.randrange(len(pairs)))]
        pool = [pair.first, pair.second, *pair.users, *pool[:2]]

    def some() -> tuple[str, ...]:
        return tuple(rng.choices(pool, k=rng.choice((1, 1, 1, 2, 3))))

    processes = []
    for _ in range(rng.choice((1, 1, 2, 3))):
        steps: list[str | Fork] = list(some()) if not forks or rng.random() < 0.4 else []
        steps += [Fork(some()) for _ in range(rng.randint(0 if steps else 2, 3) * forks)]
        processes.append(Process(tuple(steps), int(rng.random() < 0.25)))
    readers = tuple(rng.sample(pool, len(pool)))
    last = processes[-1]
    if rng.random() < 0.5:
        return (*processes[:-1], Process((*last.steps, *readers), last.hash_seed))
    return (*processes, Process(readers, int(rng.random() < 0.25)))
