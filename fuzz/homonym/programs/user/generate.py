"""Histories over a user's own code, aimed by what its entry points have been seen to use."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from homonym.case.model import Call, Halt, Lose, Process, Resume, Step
from homonym.programs.user.lookalikes import Lookalikes, lookalikes
from homonym.programs.user.usage import LOADING, Usage
from homonym.targets.host_profile import HostProfile

GROUP = 24  # Entry points in one history, which then stays within the limit of processes.
_AHEAD = 6  # Pairs of lookalikes that go before all else.
_WRITER, _RIVAL = "a", "b"

Planned = tuple[str, Process]  # A history, with the name of its sort.


def each_apart(names: Sequence[str], host: HostProfile) -> Process:
    """The first look at tests. They compile nothing twice, and forks collect them only once."""
    if host.is_fresh_only:
        return Process(tuple(Process(_calls([name])) for name in names))
    return Process((Process(tuple(_fork([name]) for name in names)),))


def histories(
    kind: str, usage: Mapping[str, Usage], seed: int, host: HostProfile
) -> Iterator[Planned]:
    """Endless, and not all different. `usage` has the entry points to use, and `LOADING`."""
    plan = _Plan(kind, usage, random.Random(seed), host.is_fresh_only)
    pairs = [] if kind == "script" else lookalikes({name: usage[name] for name in plan.names})
    aimed = (plan.lookalikes(pair, forks) for forks in (True, False) for pair in pairs)
    yield from itertools.islice(aimed, _AHEAD)
    races = iter(()) if host.is_fresh_only else plan.races()
    streams = [plan.orders(), races, races, aimed, races, plan.upsets(), plan.mixtures()]
    while True:
        for stream in streams:
            yield from itertools.islice(stream, 1)


def _calls(names: Sequence[str]) -> tuple[Call, ...]:
    return tuple(map(Call, dict.fromkeys(names)))


def _fork(names: Sequence[str]) -> Process:
    return Process(_calls(names), "fork")


class _Plan:
    def __init__(
        self, kind: str, usage: Mapping[str, Usage], rng: random.Random, is_fresh_only: bool
    ) -> None:
        self._is_fresh_only = is_fresh_only
        self.names = [name for name in usage if name != LOADING]
        self._kind, self._usage, self._rng = kind, usage, rng
        self._users: dict[str, list[str]] = {}  # By cached function.
        for name, seen in usage.items():
            for function in sorted(seen.functions.keys() - usage.get(LOADING, Usage()).unraced):
                self._users.setdefault(function, []).append(name)

    def _history(self, steps: Sequence[Step], forks: bool = True) -> Process:
        """Workers are forks of a process that has loaded the code, where that will do."""
        workers = [step for step in steps if isinstance(step, Process)]
        names = [call.callee for p in workers for call in p.steps if isinstance(call, Call)]
        if forks and self._kind != "script" and self._may_fork(names):
            forked = (
                Process(s.steps, "fork", halts=s.halts, id=s.id) if isinstance(s, Process) else s
                for s in steps
            )
            return Process((Process(tuple(forked)),))
        return Process(tuple(steps))

    def _may_fork(self, names: Sequence[str]) -> bool:
        return not (self._is_fresh_only or any(self._usage[name].shuns_forks for name in names))

    def lookalikes(self, pair: Lookalikes, forks: bool) -> Planned:
        """Each fills the cache in a process of its own. Then one process uses it all."""
        parts = [pair.first], [pair.second], [*pair.users, pair.first, pair.second]
        return "with lookalikes apart", self._history(
            [Process(_calls(part)) for part in parts], forks
        )

    def orders(self) -> Iterator[Planned]:
        """The ways in which people run a suite."""
        names = self.names.copy()
        for turn in itertools.count():
            for start in range(0, len(names), GROUP):
                group = names[start : start + GROUP]
                again = Process(_calls(group), hash_seed=turn % 2)
                yield "cold and then warm", Process((Process(_calls(group)), again))
                if group[1:]:
                    shuffled = Process(_calls(self._rng.sample(group, len(group))))
                    halves = [Process(_calls(group[n::2])) for n in (0, 1)]
                    yield "split between workers", self._history([*halves, shuffled], not turn % 2)
                    yield "shuffled", Process((shuffled,))
                    singles = [Process(_calls([name])) for name in reversed(group)]
                    if self._may_fork(group):
                        yield "forked", self._history([*singles, shuffled])
            self._rng.shuffle(names)

    def races(self) -> Iterator[Planned]:
        """A worker halts at a function's cache while another uses it. A third then loads it."""
        if not self._users:
            return
        for turn in itertools.count():
            # What is compiled on loading is the same in every worker, so it matters least.
            for function in sorted(self._users, key=lambda f: self._users[f] == [LOADING]):
                first, second = self._rivals(function)
                is_loaded = LOADING in (first, second)
                ours, theirs = ([] if name == LOADING else [name] for name in (first, second))
                readers = Process(_calls([*ours, *theirs] or self._some()))
                for sort, writer, rival, resumes in self._halts(function, turn, first, second):
                    before = [] if is_loaded else self._bystander(function)
                    steps: list[Step] = [
                        Process(_calls([*before, *ours]), halts=writer, id=_WRITER),
                        Process(_calls(theirs), halts=rival, id=_RIVAL if rival else ""),
                        *map(Resume, resumes),
                        readers,
                    ]
                    yield sort, self._history(steps, forks=not is_loaded)

    def _rivals(self, function: str) -> tuple[str, str]:
        """Two users of it, with different entries if there are such."""
        users = self._users[function]
        first = self._rng.choice(users)
        own = self._usage[first].functions[function]
        others = [name for name in users if self._usage[name].functions[function] != own]
        return first, self._rng.choice(others or users)

    def _halts(
        self, function: str, turn: int, first: str, second: str
    ) -> Iterator[tuple[str, tuple[Halt, ...], tuple[Halt, ...], list[str]]]:
        """The sort, where the writer and its rival halt, and who goes on."""
        miss, index, data = (Halt(point, of=function) for point in ("miss", "index", "data"))
        differ = self._usage[first].functions[function] != self._usage[second].functions[function]
        yield "raced", (miss,), (), [_WRITER]
        if differ or turn % 2:
            yield "raced", (index,), (data,), [_WRITER, _RIVAL]
            yield "with a killed writer", (index, data), (), [_WRITER]

    def _bystander(self, function: str) -> list[str]:
        """One that compiles something else. After it, every uid is another than in a new worker."""
        usage = self._usage
        found = [n for n in self.names if usage[n].compiles and function not in usage[n].functions]
        return [self._rng.choice(found)] if found else []

    def upsets(self) -> Iterator[Planned]:
        cached = [name for name in self.names if self._usage[name].functions]
        sorts: list[Literal["index", "data"]] = (
            ["data"] if self._is_fresh_only else ["index", "data"]
        )
        while self._users:
            name = self._rng.choice(cached or self.names)
            count = sum(len(self._usage[n].functions) for n in (LOADING, name) if n in self._usage)
            lost = Lose(self._rng.choice(sorts), self._rng.randrange(count + 1))
            function = next(iter(self._usage[name].functions), "")
            parts = [name], [*self._bystander(function), name], [name]
            first, *later = (Process(_calls(part)) for part in parts)
            yield "with a lost file", self._history([first, lost, *later], forks=bool(cached))

    def mixtures(self) -> Iterator[Planned]:
        """What ran before shifts every uid, so this also brings together what differed alone."""
        rng = self._rng
        while True:
            pool = self._some(5)
            parts = [
                rng.choices(pool, k=rng.choice((1, 1, 2, 3))) for _ in range(rng.randint(1, 3))
            ]
            workers = [
                Process(_calls(part), hash_seed=int(rng.random() < 0.25))
                for part in [*parts, rng.sample(pool, len(pool))]
            ]
            yield "mixed", self._history(workers, forks=rng.random() < 0.75)

    def _some(self, most: int = 3) -> list[str]:
        return self._rng.sample(self.names, min(len(self.names), self._rng.randint(2, most)))
