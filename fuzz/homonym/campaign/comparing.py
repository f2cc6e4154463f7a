"""A comparison on many jobs. Each job has both toolchains, and is handed one case at a time."""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from homonym.campaign.comparison import Change, Comparison, Difference, Side
from homonym.campaign.jobs import POLL_SECONDS, LocalPool, Reply, Retries, replies
from homonym.campaign.supply import GuidedSupply
from homonym.case.files import digest
from homonym.case.model import Case, Workload
from homonym.errors import BadInput, Fatal, HomonymError
from homonym.programs.user.endings import alone
from homonym.programs.user.generate import histories
from homonym.programs.user.usage import LOADING, Aside, Observed, Usage
from homonym.run.runner import Meaningless, Runner, Skipped
from homonym.run.toolchain import Description, Limits, Toolchain
from homonym.targets.registry import HOSTS, TARGETS


class _Pair(Runner):
    """The old toolchain's runner, which owns that of the new one."""

    def __init__(self, new: Toolchain, old: Toolchain, limits: Limits, parent: Path | None) -> None:
        super().__init__(old, limits, parent)
        self.new = Runner(new, limits, parent)

    def close(self) -> None:
        self.new.close()
        super().close()

    def cpu_seconds(self) -> float:
        # Each runner counts this process too.
        return super().cpu_seconds() + self.new.cpu_seconds() - sum(os.times()[:4])

    def comparison(
        self, target: str, known: dict[str, Change], workload: Workload | None
    ) -> Comparison:
        comparison = Comparison({"old": self, "new": self.new}, TARGETS[target], workload)
        comparison.changes = known
        return comparison


def paired_pool(count: int, old: Toolchain, new: Toolchain, limits: Limits) -> LocalPool:
    return LocalPool(count, old, limits, functools.partial(_Pair, new))


@dataclass
class Compared:
    """One target, over all jobs."""

    target: str
    descriptions: dict[Side, Description]
    changes: dict[str, Change] = field(default_factory=dict)
    cases: int = 0
    skipped: int = 0
    unconfirmed: int = 0
    identical_calls: int = 0
    uncompared_calls: int = 0
    differences: list[Difference] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    cpu_seconds: float = 0
    workload: Workload | None = None
    entry_points: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # Entry points that the new side lacks.
    seen: Observed = field(default_factory=Observed)


def describe(pair: _Pair, item: tuple[str, Workload | None]) -> Compared:
    """A job's task. Raises BadInput if the toolchains cannot be told apart."""
    target, workload = item
    compared = Compared(
        target, pair.comparison(target, {}, workload).descriptions, workload=workload
    )
    if workload:
        old, new = (runner.host(target).open(workload).entries for runner in (pair, pair.new))
        compared.entry_points = [name for name in old if name in new]
        compared.lost = [name for name in old if name not in new]
        for name in sorted({*old} ^ {*new}):
            why = "only the old toolchain has it"
            if name in new:  # Such as a file that can no longer be collected.
                ending = pair.new.host(target).references(workload).alone(name)
                why = (
                    f"only the new toolchain has it{'' if ending.returned else f': {ending.text}'}"
                )
            compared.seen.aside[name] = Aside("broken", why)
    return compared


def run_cases(
    pool: LocalPool,
    total: Compared,
    seed: int,
    cases: int,
    stopping: Callable[[], bool],
    tick: Callable[[], None],
) -> None:
    supply, retries = GuidedSupply(TARGETS[total.target], seed), Retries()
    again: list[Case] = []  # Their jobs died.
    # Jobs that use a GPU share its memory, and here each has two toolchains on it.
    bounds = [found.most_jobs for found in total.descriptions.values() if found.most_jobs]
    most = min([pool.count, *(max(bound // 2, 1) for bound in bounds)])
    while total.cases < cases and not stopping():
        if len(pool.running) < min(most, cases - total.cases):
            case = again.pop() if again else supply.next()[0]
            pool.submit(case, _run_case, case, total.changes)
        elif reply := pool.reply(POLL_SECONDS):
            if retries.spoilt(digest(reply.tag), reply, stopping()):
                again.append(reply.tag)
            else:
                supply.learn(reply.tag, _record(total, reply))
            tick()


def run_own_code(
    pool: LocalPool,
    total: Compared,
    seed: int,
    cases: int,
    stopping: Callable[[], bool],
    tick: Callable[[], None],
) -> None:
    """Each entry point alone, and then some histories."""
    workload = total.workload
    assert workload

    def run(task: Callable[..., object], items: Sequence[object]) -> None:
        for reply in replies(pool, task, items, stopping):
            _record(total, reply)
            tick()

    run(_run_alone, [(total.target, workload, name) for name in total.entry_points])
    names = [name for name in total.entry_points if name not in total.seen.aside]
    names = [n for n in names if not any(n in c.entry_points for c in total.changes.values())]
    usage = {name: total.seen.usage.get(name, Usage()) for name in (*names, LOADING)}
    if names and any(seen.entries for seen in usage.values()):
        drawn = itertools.islice(
            histories(workload.kind, usage, seed, HOSTS[total.target]), 20 * cases
        )
        distinct = [*dict.fromkeys(history for _, history in drawn)][:cases]
        run(_run_history, [Case(total.target, (), h, workload=workload) for h in distinct])


def _run_alone(pair: _Pair, item: tuple[str, Workload, str]) -> tuple[Compared, list[str]]:
    """Its right answer is the one that it gives on the old toolchain, or else on the new."""
    target, workload, name = item
    endings = (runner.host(target).references(workload).alone(name) for runner in (pair, pair.new))
    right = next((ending.text for ending in endings if ending.returned), None)
    return _run_history(pair, alone(msgspec.structs.replace(workload, right=right), name, target))


def _run_history(pair: _Pair, case: Case) -> tuple[Compared, list[str]]:
    return _run_case(pair, case, {})


def _run_case(pair: _Pair, case: Case, known: dict[str, Change]) -> tuple[Compared, list[str]]:
    """What this one case adds. Knowing the causes so far saves minimizing one of them again."""
    before = {id_: (change.fails.copy(), change.only.copy()) for id_, change in known.items()}
    comparison = pair.comparison(case.target, known, case.workload)
    symbols = comparison.add(case)
    for id_, (fails, only) in before.items():
        comparison.changes[id_].fails -= fails
        comparison.changes[id_].only -= only
    part = Compared(
        case.target,
        comparison.descriptions,
        {id_: change for id_, change in comparison.changes.items() if change.fails},
        identical_calls=comparison.identical_calls,
        uncompared_calls=comparison.uncompared_calls,
        differences=comparison.differences,
        seen=comparison.seen,
    )
    return part, symbols


def _record(total: Compared, reply: Reply) -> list[str]:
    """Gives the symbols that the case made."""
    total.cpu_seconds += reply.cpu_seconds
    if isinstance(reply.value, Meaningless):  # The draft overflows or passes a limit.
        return []
    if isinstance(reply.value, BadInput | Fatal):
        raise reply.value
    total.cases += 1
    if isinstance(reply.value, Skipped):
        total.skipped += 1
    elif isinstance(reply.value, HomonymError):
        total.errors.append(str(reply.value))
    else:
        part, symbols = reply.value
        total.seen.aside |= part.seen.aside
        for name, usage in part.seen.usage.items():
            total.seen.usage.setdefault(name, Usage()).add(usage)
        total.identical_calls += part.identical_calls
        total.uncompared_calls += part.uncompared_calls
        total.differences += part.differences
        for id_, change in part.changes.items():
            held = total.changes.get(id_)
            total.changes[id_] = _merged(held, change) if held else change
        return list(symbols)
    return []


def _merged(held: Change, new: Change) -> Change:
    return replace(
        held,
        fails=held.fails + new.fails,
        only=held.only + new.only,
        suspects=held.suspects | new.suspects,
        entry_points=held.entry_points | new.entry_points,
    )


def confirm(pool: LocalPool, total: Compared, stopping: Callable[[], bool]) -> None:
    """Back each change with a script that fails cold, and make what broke small."""
    due = [(total.target, c) for c in total.changes.values() if c.status in ("broke", "fixed")]
    for reply in replies(pool, _confirm, due, stopping):
        total.cpu_seconds += reply.cpu_seconds
        if isinstance(reply.value, Fatal):
            raise reply.value
        if isinstance(reply.value, HomonymError):
            total.errors.append(str(reply.value))
        else:
            total.changes[reply.value.id] = reply.value
            if reply.value.finding is None:
                total.unconfirmed += 1


def _confirm(pair: _Pair, item: tuple[str, Change]) -> Change:
    target, change = item
    workload = next(iter(change.suspects.values())).case.workload
    pair.comparison(target, {change.id: change}, workload).confirm()
    return change
