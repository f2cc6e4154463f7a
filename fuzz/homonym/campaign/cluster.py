"""A pool of lanes on the workers of a Dask cluster. Tasks and replies are all that travels."""

import contextlib
import logging
import os
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any

from homonym.campaign import remote
from homonym.campaign.lanes import LaneDied, Reply
from homonym.errors import BadInput, CannotCheck, Halt
from homonym.run.toolchain import Limits, Toolchain

_CONNECT_SECONDS = 10
_CENSUS_SECONDS = _CLOSE_SECONDS = 5


class Cluster:
    """One lane for each thread of each worker. Workers may come and go."""

    def __init__(
        self, address: str, most: int | None, toolchain: Toolchain, limits: Limits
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
        try:
            self._client: Any = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise CannotCheck(f"--scheduler {address}: cannot connect: {error}") from None
        self._address, self._most = address, most
        self._site = remote.Site.of(uuid.uuid4().hex, toolchain, limits)
        self._tags: dict[Any, object] = {}
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads, self._counted = 0, -float("inf")

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        # A frozen worker never answers. Lanes that cannot be reached end once they are idle.
        closing = threading.Thread(target=self._end_lanes, daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)
        with contextlib.suppress(Exception):
            self._client.close(timeout=2)

    def _end_lanes(self) -> None:
        with contextlib.suppress(Exception):
            if self._client.status == "running":
                self._client.cancel(list(self._tags))
                self._client.run(remote.close, self._site.key, on_error="ignore")

    @property
    def threads(self) -> int:
        if time.monotonic() - self._counted > (_CENSUS_SECONDS if self._threads else 0.5):
            with contextlib.suppress(Exception):  # `reply` reports a lost scheduler.
                self._threads = sum(self._client.nthreads().values())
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
        request = pickle.dumps((task, args))
        try:
            future = self._client.submit(remote.perform, self._site, request, pure=False)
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
            return Reply(self._tags.pop(future), LaneDied(str(error)), 0)
        except ImportError as error:
            problem = f"the scheduler and every worker need Homonym installed: {error}"
            return Reply(self._tags.pop(future), Halt(problem), 0)
        except Exception as error:
            return Reply(self._tags.pop(future), self._lost(error), 0)
        return Reply(self._tags.pop(future), *pickle.loads(answer))

    def _lost(self, error: Exception) -> Halt:
        cause = f"{type(error).__name__}: {error}".partition(os.linesep)[0]
        return Halt(f"the cluster at {self._address} failed: {cause}")
