"""A pool of jobs on the workers of a Dask cluster. Tasks and replies are all that travels."""

import contextlib
import logging
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from homonym.campaign import remote
from homonym.campaign.jobs import JobDied, Reply
from homonym.errors import BadInput, CannotCheck, Fatal
from homonym.run.toolchain import Limits, Toolchain
from homonym.text import one_line

_CONNECT_SECONDS = 10
_CENSUS_SECONDS = _CLOSE_SECONDS = 5


class Cluster:
    """One job for each thread of each worker. Workers may come and go."""

    def __init__(
        self,
        address: str,
        most: int | None,
        toolchain: Toolchain,
        limits: Limits,
        say: Callable[[str], None],
    ) -> None:
        try:
            import distributed
        except ImportError:
            raise CannotCheck("--scheduler needs Dask: pip install distributed") from None
        logging.disable(logging.ERROR)  # Dask logs tracebacks of errors that it also raises.
        try:
            distributed.comm.get_address_host_port(address)
        except ValueError as error:
            raise BadInput(f"--scheduler {address}: is no tcp://HOST:PORT: {error}") from None
        if address.startswith(("tls://", "wss://")):
            _require_certificates(address)
        try:
            self._client: Any = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except Exception as error:  # Each of Dask's transports has errors of its own.
            raise CannotCheck(f"--scheduler {address}: cannot connect: {_said(error)}") from None
        self._address, self._most, self._say = address, most, say
        self._spec = remote.JobSpec.of(uuid.uuid4().hex, toolchain, limits)
        self._tags: dict[Any, object] = {}
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads, self._counted = 0, -float("inf")

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        # A frozen worker never answers. Jobs that cannot be reached end once they are idle.
        closing = threading.Thread(target=self._end_jobs, daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)
        with contextlib.suppress(Exception):
            self._client.close(timeout=2)

    def _end_jobs(self) -> None:
        with contextlib.suppress(Exception):
            if self._client.status == "running":
                self._client.cancel(list(self._tags))
                closing = _deferred(remote.close, self._spec.key)
                self._client.run(pickle.loads, closing, on_error="ignore")

    @property
    def threads(self) -> int:
        if time.monotonic() - self._counted > (_CENSUS_SECONDS if self._threads else 0.5):
            with contextlib.suppress(Exception):  # `reply` reports a lost scheduler.
                before, self._threads = self._threads, sum(self._client.nthreads().values())
                if before and not self._threads:
                    self._say("the cluster has lost its last worker; waiting for another")
            self._counted = time.monotonic()
        return self._threads

    @property
    def count(self) -> int:
        """With no worker, one task waits in the scheduler for the first to come."""
        return max(1, min(self.threads, self._most or self.threads))

    @property
    def running(self) -> list[Any]:
        return list(self._tags.values())

    def submit(self, tag: object, task: Callable[..., object], *args: object) -> None:
        call = _deferred(remote.perform, self._spec, pickle.dumps((task, args)))
        try:
            future = self._client.submit(pickle.loads, call, key=f"homonym-{uuid.uuid4().hex}")
        except Exception as error:
            raise self._lost(error) from None
        self._tags[future] = tag
        future.add_done_callback(self._done.put)

    def reply(self, seconds: float) -> Reply | None:
        from distributed import KilledWorker

        try:
            future = self._done.get(timeout=seconds)
        except queue.Empty:
            return None
        try:
            # A result that died with its worker is computed again, and the callback is spent.
            answer = future.result(timeout=_CONNECT_SECONDS)
        except TimeoutError:
            future.add_done_callback(self._done.put)
            return None
        except KilledWorker as error:
            return Reply(self._tags.pop(future), JobDied(str(error)), 0)
        except ImportError as error:
            problem = f"every worker needs Homonym installed{self._lacking()}: {error}"
            return Reply(self._tags.pop(future), Fatal(problem), 0)
        except Exception as error:
            return Reply(self._tags.pop(future), self._lost(error), 0)
        return Reply(self._tags.pop(future), *pickle.loads(answer))

    def _lacking(self) -> str:
        """The workers that cannot import it, as far as they can be asked."""
        with contextlib.suppress(Exception):
            errors = self._client.run(pickle.loads, _deferred(remote.close, ""), on_error="return")
            if lacking := [worker for worker, error in errors.items() if error]:
                return f", and {', '.join(lacking)} cannot import it"
        return ""

    def _lost(self, error: Exception) -> Fatal:
        return Fatal(f"the cluster at {self._address} failed: {_said(error)}")


@dataclass(frozen=True)
class _Call:
    function: Callable[..., object]
    args: tuple[object, ...]

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self.function, self.args


def _deferred(function: Callable[..., object], *args: object) -> bytes:
    """Bytes whose `pickle.loads` is the call.

    Dask unpickles a task in the scheduler and in the worker's own loop, and a worker that cannot
    dies. This way only the task imports Homonym, so a failure comes back as the task's error.
    """
    return pickle.dumps(_Call(function, args))


def _require_certificates(address: str) -> None:
    import distributed

    advice = (
        "set distributed.comm.tls.ca-file, .client.cert and .client.key in Dask's configuration"
    )
    try:
        context = distributed.Security().get_connection_args("client")["ssl_context"]
    except (OSError, ValueError) as error:
        raise BadInput(f"--scheduler {address}: bad certificates ({error}): {advice}") from None
    if context is None:
        raise BadInput(f"--scheduler {address}: needs certificates: {advice}")


def _said(error: Exception) -> str:
    return one_line(f"{type(error).__name__}: {error}", 600)
