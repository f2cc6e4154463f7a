"""One-job campaigns from an empty corpus, each in a folder from which it can resume."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from homonym.campaign import store
from homonym.campaign.agenda import Guidance
from homonym.campaign.campaign import Campaign
from homonym.campaign.coordinator import Budget
from homonym.campaign.jobs import LocalPool
from homonym.campaign.ledger import CauseRecord
from homonym.campaign.store import State
from homonym.cli.fuzz import available
from homonym.run.toolchain import Limits, Toolchain
from homonym_corpus.catalogue import catalogue

_OWN = "own-cpu-seconds"  # A file with a line for each invocation.
_CASES_AFTER_A_HIT = 15  # In which a second finding for the same fault may turn up.


@dataclass(frozen=True)
class Trial:
    folder: Path
    targets: tuple[str, ...]
    seed: int
    cpu_seconds: float
    toolchain: Toolchain
    guidance: Guidance = Guidance()  # noqa: RUF009
    # `new` minimizes only causes outside the catalogue, and ends soon after it has one.
    # `unnamed` minimizes only those that have no identity until then.
    minimizes: Literal["all", "new", "unnamed", "none"] = "all"
    has_catalogue: bool = True

    def result(self) -> tuple[State, list[CauseRecord]]:
        """The totals, and the causes that were confirmed."""
        with store.read_only(self.folder) as opened:
            state = opened.state()
            assert state
            return state, [record for record in opened.records() if record.finding]

    def harness_cpu_seconds(self) -> float:
        """Of the coordinator and the job: all but the processes that hold the compiler."""
        return sum(map(float, (self.folder / _OWN).read_text().split()))


def run_all(trials: list[Trial], jobs: int) -> None:
    # A new interpreter each time, so that start-up is part of every figure.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, spawn, max_tasks_per_child=1) as pool:
        list(pool.map(_run, trials))


def _run(trial: Trial) -> None:
    ended = trial.folder / "ended"
    if not trial.has_catalogue:
        catalogue().clear()  # Jobs are forks of this process.
    with store.opened(trial.folder) as opened, LocalPool(1, trial.toolchain, Limits()) as pool:
        if ended.exists() or ((state := opened.state()) and state.cpu_seconds >= trial.cpu_seconds):
            return
        targets, cpu_seconds = available(pool, list(trial.targets), lambda: False)
        campaign = Campaign(opened, pool, targets, trial.seed, trial.guidance)
        campaign.state.cpu_seconds += cpu_seconds
        try:
            if _drive(campaign, trial):
                ended.touch()
        finally:
            of_jobs = sum(sum(job.cpu_times()[:2]) for job in psutil.Process().children())
            with (trial.folder / _OWN).open("a") as file:
                print(time.process_time() + of_jobs, file=file)


def _drive(campaign: Campaign, trial: Trial) -> bool:
    """Whether it ended ahead of its budget."""

    def spent() -> bool:
        return campaign.state.cpu_seconds >= trial.cpu_seconds

    def hit() -> bool:
        new = (r for r in campaign.ledger.records if r.id not in catalogue())
        return trial.minimizes == "new" and any(record.finding for record in new)

    def skip_minimizing() -> None:
        for record in campaign.ledger.records:
            cause = record.suspect.cause if record.suspect else None
            new = cause not in catalogue()
            wanted = {"all": True, "new": new, "unnamed": cause is None, "none": False}
            if record.stage == "minimize" and not wanted[trial.minimizes]:
                record.suspect = None

    campaign.run(Budget(), lambda: spent() or hit(), skip_minimizing)
    if not spent():
        campaign.run(Budget(cases=campaign.started + _CASES_AFTER_A_HIT), spent, skip_minimizing)
    return not spent()
