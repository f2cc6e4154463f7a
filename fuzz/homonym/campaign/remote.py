"""A Dask worker's side of a campaign: it passes each task to a lane that it has started.

Dask's workers are daemonic and threaded, so a lane is a new interpreter here, and not a fork.
"""

import functools
import os
import pickle
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass, replace

from multiprocess.connection import Connection

from homonym.campaign.lane import serve
from homonym.campaign.lanes import LaneDied
from homonym.errors import Halt, HomonymError
from homonym.run.requirements import build
from homonym.run.toolchain import Limits, Toolchain
from homonym.run.worker.fingerprint import fingerprint
from homonym.targets.registry import TARGETS

_IDLE_SECONDS = 20  # After which a lane takes its coordinator for dead.
_STOP_SECONDS = 10


@functools.cache
def _own_code() -> str:
    return fingerprint(["homonym", "homonym_oracles"])


@dataclass(frozen=True)
class Site:
    """What a worker needs to start a lane for one campaign."""

    key: str
    code: str
    toolchain: Toolchain
    limits: Limits

    @classmethod
    def of(cls, key: str, toolchain: Toolchain, limits: Limits) -> "Site":
        return cls(key, _own_code(), toolchain, limits)

    def local_toolchain(self) -> Toolchain:
        """`--python` and `--opt` are paths on the worker. Otherwise the worker finds its own."""

        def built(requirements: tuple[str, ...]) -> str:
            return build(requirements, list(TARGETS.values()), lambda text: None)

        own = (b._replace(python=built(b.requirements)) for b in self.toolchain.by_target)
        toolchain = replace(self.toolchain, by_target=tuple(own))
        if toolchain.requirements:
            return replace(toolchain, python=built(toolchain.requirements))
        if "--python" in toolchain.flags:
            return toolchain
        return replace(toolchain, python=sys.executable)


class _Lane:
    def __init__(self, site: Site) -> None:
        if site.code != _own_code():
            raise Halt(f"{socket.gethostname()} has another version of Homonym")
        settings = pickle.dumps((site.local_toolchain(), site.limits))
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self.key, self.connection = site.key, Connection(ours.detach())
        self.timer: threading.Timer | None = None  # Set while it is idle.
        self.connection.send_bytes(settings)

    def end(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


_lanes: list[_Lane] = []
_lock = threading.Lock()


def perform(site: Site, request: bytes) -> bytes:
    with _lock:
        lane = next((lane for lane in _lanes if lane.key == site.key and lane.timer), None)
        if lane and lane.timer:
            lane.timer.cancel()
            lane.timer = None
    try:
        if lane is None:
            lane = _Lane(site)
            with _lock:
                _lanes.append(lane)
        lane.connection.send_bytes(request)
        answer: bytes = lane.connection.recv_bytes()
    except HomonymError as error:
        return pickle.dumps((Halt(str(error)), 0))
    except (EOFError, OSError):
        _end([lane] if lane else [])
        return pickle.dumps((LaneDied(f"a lane on {socket.gethostname()} died"), 0))
    with _lock:
        lane.timer = threading.Timer(_IDLE_SECONDS, _expire, [lane])
        lane.timer.daemon = True
        lane.timer.start()
    return answer


def close(key: str) -> None:
    with _lock:
        ours = [lane for lane in _lanes if lane.key == key]
    _end(ours)


def _expire(lane: _Lane) -> None:
    with _lock:
        if lane.timer is not threading.current_thread():
            return
        lane.timer = None
    _end([lane])


def _end(lanes: list[_Lane]) -> None:
    with _lock:
        _lanes[:] = [lane for lane in _lanes if lane not in lanes]
    for lane in lanes:
        lane.end()


if __name__ == "__main__":
    line = Connection(int(sys.argv[1]))
    toolchain, limits = pickle.loads(line.recv_bytes())
    serve(line, toolchain, limits, None)
