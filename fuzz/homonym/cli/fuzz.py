"""`homonym fuzz`."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from homonym.campaign import store
from homonym.campaign.campaign import Budget, Campaign
from homonym.campaign.cluster import Cluster
from homonym.campaign.lanes import Lanes, Pool, cores
from homonym.campaign.shards import Shard
from homonym.campaign.summary import Summary
from homonym.cli.progress import Progress
from homonym.cli.shared import Interruption, new_folder, note
from homonym.errors import CannotCheck, Halt, HomonymError
from homonym.run.runner import Runner
from homonym.run.toolchain import Description, Limits, Toolchain
from homonym.targets.registry import TARGETS, target_named

_START_GRACE_SECONDS = 10  # So that a short --time still shows what a campaign has.


def fuzz(
    names: list[str],
    toolchain: Toolchain,
    limits: Limits,
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    jobs: int | None,
    out: Path | None,
    shard: str | None = None,
    scheduler: str | None = None,
) -> Summary:
    for name in names:
        target_named(name)
    part = None if shard is None else Shard.parse(shard)
    budget = Budget.from_now(seconds, cases, limits)
    lanes = (
        Cluster(scheduler, jobs, toolchain, limits)
        if scheduler
        else Lanes(jobs or cores(), toolchain, limits)
    )
    with Interruption() as interruption, lanes:
        if isinstance(lanes, Cluster):
            _await_workers(lanes, budget, interruption.happened)
        targets, cpu_seconds = available(lanes, names, interruption.happened, budget.deadline)
        with store.opened(out or new_folder()) as opened:
            shared = cases if part else None
            campaign = Campaign(opened, lanes, targets, seed, shard=part, shared_cases=shared)
            campaign.state.cpu_seconds += cpu_seconds
            with Progress(campaign, budget) as progress:
                campaign.run(budget, interruption.happened, progress.tick)
            summary = campaign.summary()
        summary.interrupted = interruption.happened()
    return summary


def _await_workers(cluster: Cluster, budget: Budget, stopping: Callable[[], bool]) -> None:
    if not cluster.threads:
        note("waiting for the cluster's first worker")
    while not cluster.threads:
        if stopping() or time.monotonic() > budget.deadline:
            raise CannotCheck("the cluster had no worker")
        time.sleep(0.25)


def _describe(runner: Runner, name: str) -> Description:
    return runner.describe(TARGETS[name])


def available(
    lanes: Pool, names: list[str], stopping: Callable[[], bool], deadline: float = math.inf
) -> tuple[dict[str, Description], float]:
    """A named target must run. With none named, those that cannot are left out, and said to be."""
    wanted = list(dict.fromkeys(names or TARGETS))
    answers: dict[str, Description | HomonymError] = {}
    waiting, cpu_seconds = wanted.copy(), 0.0
    while len(answers) < len(wanted):
        if stopping():
            raise CannotCheck("interrupted before any case ran")
        if time.monotonic() > deadline + _START_GRACE_SECONDS:
            late = ", ".join(name for name in wanted if name not in answers)
            raise CannotCheck(f"--time ran out before {late} had started")
        if waiting and len(lanes.running) < lanes.count:
            lanes.submit(waiting[0], _describe, waiting.pop(0))
        elif reply := lanes.reply(0.25):
            answers[reply.tag] = reply.value
            cpu_seconds += reply.cpu_seconds
    found = {}
    for name in wanted:
        answer = answers[name]
        if isinstance(answer, CannotCheck) and not (names or isinstance(answer, Halt)):
            note(f"left out: {answer}")
        elif isinstance(answer, HomonymError):
            raise answer
        else:
            found[name] = answer
    if not found:
        raise CannotCheck("no target can run on this toolchain")
    return found, cpu_seconds
