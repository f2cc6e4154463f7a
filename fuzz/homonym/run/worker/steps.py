"""The worker's side of a history. A reproducer has plain versions of these under the same names."""

from __future__ import annotations

import base64
import contextlib
import os
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from homonym.run.worker.channel import emit, observing, state

_SENT = Path("sent.pickle")


def run_process(number: int, body: Callable[[], None], forked_from: int | None) -> NoReturn:
    try:
        state.process = state.step = number
        emit("Started", pid=os.getpid(), forked_from=forked_from)
        with step(number):
            body()
        emit("Finished")
    finally:
        os._exit(0)


@contextlib.contextmanager
def step(number: int) -> Iterator[None]:
    """A step that raises ends its process, since later steps may need what it was to make."""
    state.step = number
    emit("Began")
    try:
        yield
    except BaseException as error:
        with observing():
            refusal = bool(state.probe.is_refusal(error))
            emit("Raised", error=type(error).__name__, message=str(error)[:4000], refusal=refusal)
            emit("Finished")
        os._exit(0)


def report(result: Any) -> None:
    # An asynchronous compiler may fail only here, as the values are fetched.
    arrays = [np.asarray(item) for item in (result if isinstance(result, tuple) else (result,))]
    with observing():
        outputs = [
            {
                "dtype": a.dtype.name,
                "shape": a.shape,
                "data": base64.b64encode(a.tobytes()).decode(),
            }
            for a in arrays
        ]
        emit("Returned", outputs=outputs)


def fork(process: Callable[[], None]) -> None:
    _wait(_start(process))


def fork_and_send(process: Callable[..., None], *functions: object) -> None:
    """The child starts first, as a pool's worker does, so it has to rebuild what it is sent."""
    import multiprocess

    ours, theirs = multiprocess.Pipe()
    child = _start(lambda: process(*_arrived(theirs.recv())))
    theirs.close()
    try:
        ours.send(functions)
    except BaseException:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise
    _wait(child)


def fresh(process: Callable[[], None]) -> None:
    """The harness forks the process from the right server, and answers when it has ended."""
    with observing():
        assert state.connection
        emit("Spawn")
        state.connection.recv(1)


def send(*functions: object) -> None:
    from multiprocess.reduction import ForkingPickler

    _SENT.write_bytes(ForkingPickler.dumps(functions))


def receive() -> Any:
    from multiprocess.reduction import ForkingPickler

    return _arrived(ForkingPickler.loads(_SENT.read_bytes()))


def _arrived(functions: tuple[Any, ...]) -> tuple[Any, ...]:
    with observing():
        state.probe.received(functions)
    return functions


def _start(body: Callable[[], None]) -> int:
    with observing():
        child = os.fork()
    if child == 0:
        run_process(state.step, body, forked_from=state.process)
    return child


def _wait(child: int) -> None:
    with observing():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        emit("Ended", process=state.step, status=status)
