"""`homonym fuzz`."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from homonym.campaign import store
from homonym.campaign.campaign import Campaign
from homonym.campaign.cluster import Cluster
from homonym.campaign.coordinator import Budget
from homonym.campaign.hosted import HostedCampaign
from homonym.campaign.jobs import LocalPool, Pool, cores, replies
from homonym.campaign.shards import Shard
from homonym.campaign.summary import Summary
from homonym.case.model import Workload
from homonym.cli.progress import watched
from homonym.cli.shared import Interruption, new_folder, note
from homonym.cli.workloads import open_on
from homonym.errors import CannotCheck, Fatal, HomonymError
from homonym.run.runner import Runner
from homonym.run.toolchain import Description, Limits, Toolchain
from homonym.targets.registry import TARGETS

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
    if out:
        store.require_own(out)
    part = None if shard is None else Shard.parse(shard)
    budget = Budget.from_now(seconds, cases, limits)
    pool = (
        Cluster(scheduler, jobs, toolchain, limits, note)
        if scheduler
        else LocalPool(jobs or cores(), toolchain, limits)
    )
    with Interruption() as interruption, pool:
        if isinstance(pool, Cluster):
            _await_workers(pool, budget, interruption.happened)
        targets, cpu_seconds = available(pool, names, interruption.happened, budget.deadline)
        with store.opened(out or new_folder()) as opened:
            shared = cases if part else None
            campaign = Campaign(opened, pool, targets, seed, shard=part, shared_cases=shared)
            campaign.state.cpu_seconds += cpu_seconds
            summary = watched(campaign, budget, interruption)
    return summary


def fuzz_own(
    target: str,
    workload: Workload,
    toolchain: Toolchain,
    limits: Limits,
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    jobs: int | None,
    out: Path | None,
) -> Summary:
    if out:
        store.require_own(out)
    budget = Budget.from_now(seconds, cases, limits)
    with Interruption() as interruption, LocalPool(jobs or cores(), toolchain, limits) as pool:
        code, description, cpu_seconds = open_on(pool, target, workload, interruption.happened)
        with store.opened(out or new_folder()) as opened:
            campaign = HostedCampaign(
                opened,
                pool,
                target,
                workload,
                code,
                description,
                toolchain.of(target).python,
                seed,
            )
            campaign.state.cpu_seconds += cpu_seconds
            summary = watched(campaign, budget, interruption)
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
    pool: Pool, names: list[str], stopping: Callable[[], bool], deadline: float = math.inf
) -> tuple[dict[str, Description], float]:
    """A named target must run. With none named, those that cannot are left out, and said to be."""
    wanted = list(dict.fromkeys(names or TARGETS))
    answers: dict[str, Description | HomonymError] = {}
    cpu_seconds, latest = 0.0, deadline + _START_GRACE_SECONDS
    for reply in replies(pool, _describe, wanted, lambda: stopping() or time.monotonic() > latest):
        answers[wanted[reply.tag]] = reply.value
        cpu_seconds += reply.cpu_seconds
    if late := ", ".join(name for name in wanted if name not in answers):
        why = "interrupted" if stopping() else "--time ran out"
        raise CannotCheck(f"{why} before {late} had started")
    found = {}
    for name in wanted:
        answer = answers[name]
        if isinstance(answer, CannotCheck) and not (names or isinstance(answer, Fatal)):
            note(f"left out: {answer}")
        elif isinstance(answer, HomonymError):
            raise answer
        else:
            found[name] = answer
    if not found:
        raise CannotCheck("no target can run on this toolchain")
    return found, cpu_seconds
