"""A user's own code, on a toolchain."""

from collections.abc import Callable

from homonym.campaign.account import other_host
from homonym.campaign.jobs import Pool, replies
from homonym.case.model import Workload
from homonym.cli.shared import note
from homonym.errors import CannotCheck, Fatal, HomonymError
from homonym.run.host import Opened
from homonym.run.runner import Runner
from homonym.run.toolchain import Description
from homonym.targets.host_profile import DEFAULT_HOST
from homonym.targets.registry import HOSTS, TARGETS


def open_on(
    pool: Pool, target: str, workload: Workload, stopping: Callable[[], bool]
) -> tuple[Opened, Description, float]:
    """Its entry points, its toolchain, and the CPU seconds that finding those took."""
    reply = next(replies(pool, _open, [(target, workload)], stopping), None)
    if reply is None:
        raise CannotCheck("interrupted before anything ran")
    if isinstance(reply.value, HomonymError):
        raise reply.value
    opened, description = reply.value
    if target == DEFAULT_HOST and (hint := other_host(target, opened.sources)):
        note(f"the target is {target}, but {hint}")
    if opened.why_loaded_often:
        note(f"every history has to import your code anew: {opened.why_loaded_often}")
    return opened, description, reply.cpu_seconds


def _open(runner: Runner, item: tuple[str, Workload]) -> tuple[Opened, Description]:
    target, workload = item
    try:
        description = runner.describe(TARGETS[target], workload)
    except Fatal:
        raise
    except CannotCheck as error:
        if target != DEFAULT_HOST:
            raise
        others = " or ".join(name for name in HOSTS if name != target)
        raise CannotCheck(f"{error}. If your code is built on {others}, name that target") from None
    return runner.host(target).open(workload), description


def needed_for(workload: Workload | None) -> list[str]:
    """In a toolchain that Homonym builds."""
    return ["pytest"] if workload and workload.kind == "tests" else []
