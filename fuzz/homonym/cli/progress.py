"""A campaign's progress, on stderr: a live view on a terminal, and plain lines elsewhere."""

import time

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from homonym.campaign.coordinator import Budget, Coordinator
from homonym.campaign.summary import Summary
from homonym.cli.shared import Interruption, note
from homonym.text import counted, one_line
from homonym.triage.words import depth_words

_LINE_SECONDS = 10
_FRAME_SECONDS = 0.2


def watched(campaign: Coordinator, budget: Budget, interruption: Interruption) -> Summary:
    """Run a campaign, and show its progress."""
    with _Progress(campaign, budget) as progress:
        campaign.run(budget, interruption.happened, progress.tick)
    summary = campaign.summary()
    summary.interrupted = interruption.happened()
    return summary


class _Progress:
    def __init__(self, campaign: Coordinator, budget: Budget) -> None:
        self._campaign, self._budget = campaign, budget
        console = Console(stderr=True)
        # No refresh thread: the coordinator forks jobs.
        live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._live = live if console.is_terminal and not console.is_dumb_terminal else None
        self._started = self._shown = time.monotonic()
        self._announced = {item.finding.headline for item in campaign.summary().findings}

    def __enter__(self) -> "_Progress":
        summary, jobs = self._campaign.summary(), self._campaign.pool.count
        for name, found in self._campaign.targets.items():
            compiler = f"{name} {found.version} on Python {found.python}"
            note(f"{compiler}{depth_words(found.depth)}. {found.deeper}")
        note(f"seed {summary.seed}, {counted(jobs, 'job')}, in {summary.out}")
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def tick(self) -> None:
        now = time.monotonic()
        if self._live and now - self._shown < _FRAME_SECONDS:
            return
        summary, elapsed = self._campaign.summary(), now - self._started
        status = (
            f"{elapsed:4.0f} s: {self._campaign.status(summary)}, "
            f"{len(summary.findings)} findings, {summary.in_triage} in triage, "
            f"{summary.harness_errors} harness errors"
        )
        if self._live:
            length = self._budget.deadline - self._started
            done = max(elapsed / max(length, 1), self._campaign.started / self._budget.cases)
            lines = [
                Text(f"  {item.occurrences:4} x {one_line(item.finding.headline)}", no_wrap=True)
                for item in summary.findings
            ]
            bar = ProgressBar(1, min(done, 1), width=60)
            self._live.update(Group(Text(status, "bold"), bar, Text(), *lines), refresh=True)
            self._shown = now
            return
        for item in summary.findings:
            if item.finding.headline not in self._announced:
                self._announced.add(item.finding.headline)
                note(f"{elapsed:4.0f} s: found {item.finding.headline}")
        if now - self._shown >= _LINE_SECONDS:
            note(status)
            self._shown = now
