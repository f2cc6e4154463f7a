"""`homonym fuzz`."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path

from homonym.campaign import store
from homonym.campaign.campaign import Budget, Campaign
from homonym.campaign.lanes import Lanes
from homonym.campaign.summary import Summary
from homonym.cli.progress import Progress
from homonym.cli.shared import Interruption, new_folder, note
from homonym.errors import CannotCheck, HomonymError
from homonym.run.runner import Runner
from homonym.run.toolchain import Description, Limits, Toolchain
from homonym.targets.registry import TARGETS, target_named

_DEFAULT_SECONDS = 60


def fuzz(
    names: list[str],
    toolchain: Toolchain,
    limits: Limits,
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    jobs: int | None,
    out: Path | None,
) -> Summary:
    for name in names:
        target_named(name)
    seconds = seconds or (math.inf if cases else _DEFAULT_SECONDS)
    budget = Budget(time.monotonic() + seconds, cases or math.inf)
    with Interruption() as interruption, Lanes(jobs or _cores(), toolchain, limits) as lanes:
        targets, cpu_seconds = available(lanes, names, interruption.happened)
        with store.opened(out or new_folder()) as opened:
            campaign = Campaign(opened, lanes, targets, seed)
            campaign.state.cpu_seconds += cpu_seconds
            with Progress(campaign, budget) as progress:
                campaign.run(budget, interruption.happened, progress.tick)
            summary = campaign.summary()
        summary.interrupted = interruption.happened()
    return summary


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _describe(runner: Runner, name: str) -> Description:
    return runner.describe(TARGETS[name])


def available(
    lanes: Lanes, names: list[str], stopping: Callable[[], bool]
) -> tuple[dict[str, Description], float]:
    """A named target must run. With none named, those that cannot are left out, and said to be."""
    wanted = list(dict.fromkeys(names or TARGETS))
    answers: dict[str, Description | HomonymError] = {}
    waiting, cpu_seconds = wanted.copy(), 0.0
    while len(answers) < len(wanted):
        if stopping():
            raise CannotCheck("interrupted before any case ran")
        if waiting and len(lanes.running) < lanes.count:
            lanes.submit(waiting[0], _describe, waiting.pop(0))
        elif reply := lanes.reply(0.25):
            answers[reply.tag] = reply.value
            cpu_seconds += reply.cpu_seconds
    found = {}
    for name in wanted:
        answer = answers[name]
        if isinstance(answer, CannotCheck) and not names:
            note(f"left out: {answer}")
        elif isinstance(answer, HomonymError):
            raise answer
        else:
            found[name] = answer
    if not found:
        raise CannotCheck("no target can run on this toolchain")
    return found, cpu_seconds
