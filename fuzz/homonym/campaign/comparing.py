"""A comparison on many lanes. Each lane has both toolchains, and is handed one case at a time."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from homonym.campaign.comparison import Change, Comparison, Difference, Side
from homonym.campaign.lanes import POLL_SECONDS, Lanes, Reply, Retries, replies
from homonym.campaign.supply import GuidedSupply
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.errors import BadInput, Halt, HomonymError
from homonym.run.runner import Meaningless, Runner, Skipped
from homonym.run.toolchain import Description, Limits, Toolchain
from homonym.targets.registry import TARGETS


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

    def comparison(self, target: str, known: dict[str, Change]) -> Comparison:
        comparison = Comparison({"old": self, "new": self.new}, TARGETS[target])
        comparison.changes = known
        return comparison


def paired_lanes(count: int, old: Toolchain, new: Toolchain, limits: Limits) -> Lanes:
    return Lanes(count, old, limits, functools.partial(_Pair, new))


@dataclass
class Compared:
    """One target, over all lanes."""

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


def describe(pair: _Pair, target: str) -> Compared:
    """A lane's task. Raises BadInput if the toolchains cannot be told apart."""
    return Compared(target, pair.comparison(target, {}).descriptions)


def run_cases(
    lanes: Lanes,
    total: Compared,
    seed: int,
    cases: int,
    stopping: Callable[[], bool],
    tick: Callable[[], None],
) -> None:
    supply, retries = GuidedSupply(TARGETS[total.target], seed), Retries()
    again: list[Case] = []  # Their lanes died.
    # Lanes that use a GPU share its memory, and here each has two toolchains on it.
    bounds = [found.most_lanes for found in total.descriptions.values() if found.most_lanes]
    most = min([lanes.count, *(max(bound // 2, 1) for bound in bounds)])
    while total.cases < cases and not stopping():
        if len(lanes.running) < min(most, cases - total.cases):
            case = again.pop() if again else supply.next()[0]
            lanes.submit(case, _run_case, case, total.changes)
        elif reply := lanes.reply(POLL_SECONDS):
            if retries.spoilt(digest(reply.tag), reply, stopping()):
                again.append(reply.tag)
            else:
                _record(total, reply, supply)
            tick()


def _run_case(pair: _Pair, case: Case, known: dict[str, Change]) -> tuple[Compared, list[str]]:
    """What this one case adds. Knowing the causes so far saves minimizing one of them again."""
    before = {id_: (change.fails.copy(), change.only.copy()) for id_, change in known.items()}
    comparison = pair.comparison(case.target, known)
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
    )
    return part, symbols


def _record(total: Compared, reply: Reply, supply: GuidedSupply) -> None:
    total.cpu_seconds += reply.cpu_seconds
    if isinstance(reply.value, Meaningless):  # The draft overflows or passes a limit.
        return
    if isinstance(reply.value, BadInput | Halt):
        raise reply.value
    total.cases += 1
    if isinstance(reply.value, Skipped):
        total.skipped += 1
    elif isinstance(reply.value, HomonymError):
        total.errors.append(str(reply.value))
    else:
        part, symbols = reply.value
        supply.learn(reply.tag, symbols)
        total.identical_calls += part.identical_calls
        total.uncompared_calls += part.uncompared_calls
        total.differences += part.differences
        for id_, change in part.changes.items():
            held = total.changes.get(id_)
            total.changes[id_] = _merged(held, change) if held else change


def _merged(held: Change, new: Change) -> Change:
    return replace(
        held,
        fails=held.fails + new.fails,
        only=held.only + new.only,
        suspects=held.suspects | new.suspects,
    )


def confirm(lanes: Lanes, total: Compared, stopping: Callable[[], bool]) -> None:
    """Back each change with a script that fails cold, and make what broke small."""
    due = [(total.target, c) for c in total.changes.values() if c.status in ("broke", "fixed")]
    for reply in replies(lanes, _confirm, due, stopping):
        total.cpu_seconds += reply.cpu_seconds
        if isinstance(reply.value, Halt):
            raise reply.value
        if isinstance(reply.value, HomonymError):
            total.errors.append(str(reply.value))
        else:
            total.changes[reply.value.id] = reply.value
            total.unconfirmed += reply.value.finding is None


def _confirm(pair: _Pair, item: tuple[str, Change]) -> Change:
    target, change = item
    pair.comparison(target, {change.id: change}).confirm()
    return change
