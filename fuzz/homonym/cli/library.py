"""`homonym fuzz --library` and `homonym replay --library`."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from homonym.campaign.coordinator import Budget
from homonym.campaign.lanes import Lanes, cores, replies
from homonym.campaign.store import locked, require_own
from homonym.campaign.summary import Summary
from homonym.cli.progress import watched
from homonym.cli.shared import Interruption, new_folder, note
from homonym.errors import CannotCheck, HomonymError
from homonym.library import replay as saved
from homonym.library.campaign import LibraryCampaign
from homonym.library.file import Opened, open_library
from homonym.run.runner import HarnessError, Runner
from homonym.run.toolchain import Limits, Toolchain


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
    if out:
        require_own(out)
    budget = Budget.from_now(seconds, cases, limits)
    with contextlib.ExitStack() as stack:
        interruption = stack.enter_context(Interruption())
        existing = out if out and out.exists() else None
        if existing:  # At once. A new folder is made only for a library file that loads.
            stack.enter_context(locked(existing, library=True))
        lanes = stack.enter_context(Lanes(jobs or cores(), toolchain, limits))
        opened, cpu_seconds = _opened(lanes, library, interruption.happened)
        folder = out or new_folder()
        if not existing:
            stack.enter_context(locked(folder, library=True))
        campaign = LibraryCampaign(folder, lanes, opened, toolchain.python, seed)
        campaign.state.cpu_seconds += cpu_seconds
        note(f"{library}: {len(opened.library.cases)} cases")
        summary = watched(campaign, budget, interruption)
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
    reply = next(replies(lanes, open_library, [library], stopping), None)
    if reply is None:
        raise CannotCheck("interrupted before any case ran")
    if isinstance(reply.value, HomonymError):
        raise reply.value
    return reply.value, reply.cpu_seconds
