"""`homonym fuzz --library` and `homonym replay --library`."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from homonym.campaign.campaign import Budget
from homonym.campaign.lanes import Lanes, cores
from homonym.campaign.summary import Summary
from homonym.cli.shared import Interruption, new_folder, note
from homonym.errors import CannotCheck, HomonymError
from homonym.library import replay as saved
from homonym.library.campaign import Campaign
from homonym.library.file import Opened, open_library
from homonym.library.state import locked
from homonym.run.runner import HarnessError, Runner
from homonym.run.toolchain import Limits, Toolchain

_LINE_SECONDS = 10


def fuzz(
    library: Path,
    toolchain: Toolchain,
    limits: Limits,
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    jobs: int | None,
    out: Path | None,
) -> Summary:
    budget = Budget.from_now(seconds, cases, limits)
    with contextlib.ExitStack() as stack:
        interruption = stack.enter_context(Interruption())
        existing = out if out and out.exists() else None
        if existing:  # At once. A new folder is made only for a library file that loads.
            stack.enter_context(locked(existing))
        lanes = stack.enter_context(Lanes(jobs or cores(), toolchain, limits))
        opened, cpu_seconds = _opened(lanes, library, interruption.happened)
        folder = out or new_folder()
        if not existing:
            stack.enter_context(locked(folder))
        campaign = Campaign(folder, lanes, opened, toolchain.python, seed)
        campaign.state.cpu_seconds += cpu_seconds
        found = opened.description
        note(f"{library}: {len(opened.library.cases)} cases")
        note(f"numba {found.version}, Python {found.python}")
        lanes_text = f"{lanes.count} lane{'s' * (lanes.count > 1)}"
        note(f"seed {campaign.state.seed}, {lanes_text}, in {folder}")
        campaign.run(budget.deadline, budget.cases, interruption.happened, _Progress(campaign).tick)
        summary = campaign.summary()
        summary.interrupted = interruption.happened()
    summary.rerun_flags = ("--library", str(library))
    return summary


def replay(paths: list[Path], library: Path, toolchain: Toolchain, limits: Limits) -> Summary:
    histories = saved.saved_histories(paths)
    summary = Summary(rerun_flags=("--library", str(library)))
    with Interruption(abort=True), Runner(toolchain, limits) as runner:
        try:
            saved.replay(runner, library, histories, summary)
        except KeyboardInterrupt:
            summary.interrupted = True
        except HarnessError as error:
            summary.errors.append(str(error))
        summary.cpu_seconds = runner.cpu_seconds()
    return summary


def _opened(lanes: Lanes, library: Path, stopping: Callable[[], bool]) -> tuple[Opened, float]:
    lanes.submit(library, open_library, library)
    while not (reply := lanes.reply(0.25)):
        if stopping():
            raise CannotCheck("interrupted before any case ran")
    if isinstance(reply.value, HomonymError):
        raise reply.value
    return reply.value, reply.cpu_seconds


class _Progress:
    """Plain lines on stderr."""

    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._started = self._shown = time.monotonic()
        self._announced = set(self._headlines())

    def tick(self) -> None:
        now, state = time.monotonic(), self._campaign.state
        elapsed = f"{now - self._started:4.0f} s"
        for headline in self._headlines():
            if headline not in self._announced:
                self._announced.add(headline)
                note(f"{elapsed}: found {headline}")
        if now - self._shown >= _LINE_SECONDS:
            self._shown = now
            alone = len({*state.alone, *state.unusable})
            note(
                f"{elapsed}: {alone} of {len(self._campaign.library.cases)} cases run alone, "
                f"{state.totals.cases} histories, {len(self._headlines())} findings, "
                f"{sum(record.suspect is not None for record in state.records)} in triage"
            )

    def _headlines(self) -> list[str]:
        return [r.finding.headline for r in self._campaign.state.records if r.finding]
