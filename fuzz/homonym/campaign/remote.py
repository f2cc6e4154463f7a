"""A Dask worker's side of a campaign: it passes each task to a job that it has started.

Dask's workers are daemonic and threaded, so a job is a new interpreter here, and not a fork.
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

from homonym.campaign.job import serve
from homonym.campaign.jobs import JobDied
from homonym.errors import Fatal, HomonymError
from homonym.run.requirements import build
from homonym.run.toolchain import Limits, Toolchain
from homonym.run.worker.fingerprint import fingerprint
from homonym.targets.registry import TARGETS

_IDLE_SECONDS = 20  # After which a job takes its coordinator for dead.
_STOP_SECONDS = 10


@functools.cache
def _own_code() -> str:
    return fingerprint(["homonym", "homonym_oracles"])


@dataclass(frozen=True)
class JobSpec:
    """What a worker needs to start a job for one campaign."""

    key: str
    code: str
    toolchain: Toolchain
    limits: Limits

    @classmethod
    def of(cls, key: str, toolchain: Toolchain, limits: Limits) -> "JobSpec":
        return cls(key, _own_code(), toolchain, limits)

    def local_toolchain(self) -> Toolchain:
        """`--python` and `--opt` are paths on the worker. Otherwise the worker finds its own."""

        def built(requirements: tuple[str, ...], *targets: str) -> str:
            return build(requirements, [TARGETS[name] for name in targets], lambda text: None)

        own = (b._replace(python=built(b.requirements, b.target)) for b in self.toolchain.by_target)
        toolchain = replace(self.toolchain, by_target=tuple(own))
        if toolchain.requirements:
            return replace(toolchain, python=built(toolchain.requirements, *TARGETS))
        if "--python" in toolchain.flags:
            return toolchain
        return replace(toolchain, python=sys.executable)


class _RemoteJob:
    def __init__(self, spec: JobSpec) -> None:
        if spec.code != _own_code():
            raise Fatal(f"{socket.gethostname()} has another version of Homonym")
        settings = pickle.dumps((spec.local_toolchain(), spec.limits))
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self.key, self.connection = spec.key, Connection(ours.detach())
        self.timer: threading.Timer | None = None  # Set while it is idle.
        self.connection.send_bytes(settings)

    def end(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


_jobs: list[_RemoteJob] = []
_lock = threading.Lock()


def perform(spec: JobSpec, request: bytes) -> bytes:
    with _lock:
        job = next((job for job in _jobs if job.key == spec.key and job.timer), None)
        if job and job.timer:
            job.timer.cancel()
            job.timer = None
    try:
        if job is None:
            job = _RemoteJob(spec)
            with _lock:
                _jobs.append(job)
        job.connection.send_bytes(request)
        answer: bytes = job.connection.recv_bytes()
    except HomonymError as error:
        return pickle.dumps((Fatal(str(error)), 0))
    except (EOFError, OSError):
        _end([job] if job else [])
        return pickle.dumps((JobDied(f"a job on {socket.gethostname()} died"), 0))
    with _lock:
        job.timer = threading.Timer(_IDLE_SECONDS, _expire, [job])
        job.timer.daemon = True
        job.timer.start()
    return answer


def close(key: str) -> None:
    with _lock:
        ours = [job for job in _jobs if job.key == key]
    _end(ours)


def _expire(job: _RemoteJob) -> None:
    with _lock:
        if job.timer is not threading.current_thread():
            return
        job.timer = None
    _end([job])


def _end(ending: list[_RemoteJob]) -> None:
    with _lock:
        _jobs[:] = [job for job in _jobs if job not in ending]
    for job in ending:
        job.end()


if __name__ == "__main__":
    line = Connection(int(sys.argv[1]))
    toolchain, limits = pickle.loads(line.recv_bytes())
    serve(line, toolchain, limits, None)
