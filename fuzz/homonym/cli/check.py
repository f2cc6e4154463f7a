"""`homonym check` and `fuzz --seeds`: campaigns over a user's own modules."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from homonym.campaign import store
from homonym.campaign.coordinator import Budget
from homonym.campaign.jobs import LocalPool, Pool, cores, replies
from homonym.campaign.seeded import SeededCampaign
from homonym.campaign.summary import Summary
from homonym.cli.fuzz import available
from homonym.cli.progress import watched
from homonym.cli.shared import Interruption, new_folder, note, require_empty
from homonym.errors import BadInput, CannotCheck, HomonymError
from homonym.importing.imported import Imported
from homonym.importing.reading import read
from homonym.importing.sources import Piece, sources
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS

_BATCH = 100  # Sources for each start of a reader.


def check(
    inputs: Sequence[str],
    names: list[str],
    args: Sequence[str],
    toolchain: Toolchain,
    limits: Limits,
    jobs: int | None,
    out: Path | None,
) -> Summary:
    name, found = the_target(names), sources(inputs, args)
    require_empty(out)
    return _run(found, name, toolchain, limits, math.inf, None, 0, jobs, out, mutates=False)


def fuzz_seeds(
    paths: Sequence[str],
    names: list[str],
    toolchain: Toolchain,
    limits: Limits,
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    jobs: int | None,
    out: Path | None,
) -> Summary:
    name, found = the_target(names), sources(paths)
    if out:
        store.require_own(out)
    return _run(found, name, toolchain, limits, seconds, cases, seed, jobs, out, mutates=True)


def the_target(names: Sequence[str]) -> str:
    readers = [name for name, target in TARGETS.items() if target.reads]
    if len(set(names)) != 1 or names[0] not in readers:
        raise BadInput(f"a module needs one target, of {', '.join(readers)}")
    return names[0]


def _run(
    found: list[Piece],
    name: str,
    toolchain: Toolchain,
    limits: Limits,
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    jobs: int | None,
    out: Path | None,
    mutates: bool,
) -> Summary:
    with Interruption() as interruption, LocalPool(jobs or cores(), toolchain, limits) as pool:
        targets, starting = available(pool, [name], interruption.happened)
        results, reading = _read_all(pool, name, found, interruption.happened)
        invalid = [result for result in results if isinstance(result, BadInput)]
        # A compiler's own tests have modules that are meant to be invalid.
        if invalid and (len(invalid) == len(results) or not mutates):
            raise invalid[0]
        modules = [
            r if isinstance(r, Imported) else Imported("invalid", obstacle=str(r)) for r in results
        ]
        with store.opened(out or new_folder()) as opened:
            campaign = SeededCampaign(opened, pool, targets, seed, modules, mutates)
            campaign.state.cpu_seconds += starting + reading
            return watched(campaign, Budget.from_now(seconds, cases, limits), interruption)


def _read(runner: Runner, batch: tuple[str, list[Piece]]) -> list[Imported | BadInput]:
    return read(runner, TARGETS[batch[0]], batch[1])


def _read_all(
    pool: Pool, name: str, found: list[Piece], stopping: Callable[[], bool]
) -> tuple[list[Imported | BadInput], float]:
    batches = [(name, found[at : at + _BATCH]) for at in range(0, len(found), _BATCH)]
    done, cpu_seconds = dict[int, list[Imported | BadInput]](), 0.0
    for reply in replies(pool, _read, batches, stopping):
        if isinstance(reply.value, HomonymError):
            raise reply.value
        done[reply.tag] = reply.value
        cpu_seconds += reply.cpu_seconds
        if batches[1:]:
            note(f"read {sum(len(batches[n][1]) for n in done)} of {len(found)} modules")
    if len(done) < len(batches):
        raise CannotCheck("interrupted before anything ran")
    return [result for number in sorted(done) for result in done[number]], cpu_seconds
