"""The worker's side of a history. A reproducer has plain versions of these under the same names."""

from __future__ import annotations

import base64
import contextlib
import os
import signal
import socket
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from homonym.run.worker.channel import emit, observing, state

PAUSED = b"p"  # The harness's answer when a fresh process has paused, and not ended.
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
    if isinstance(result, Exception):
        # Only a ValueError is the program's own. The compiler words the others.
        emit("Threw", error=repr(result) if type(result) is ValueError else type(result).__name__)
        return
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
    _wait(_start(process), state.step)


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
    _wait(child, state.step)


def fresh(process: Callable[[], None]) -> None:
    """The harness forks the process from the right server, and answers when it has ended."""
    _hand_over("Spawn")


def fork_in_turns(process: Callable[[], None]) -> Iterator[None]:
    """Each `next` lets the child run until it pauses or ends."""
    ours, theirs = socket.socketpair()
    number = state.step

    def body() -> None:
        ours.close()
        state.parent = theirs
        process()

    child = _start(body)
    theirs.close()
    while ours.recv(1):
        yield
        ours.send(b".")
    _wait(child, number)
    while True:
        yield


def fresh_in_turns(process: Callable[[], None]) -> Iterator[None]:
    number = state.step
    paused = _hand_over("Spawn")
    while True:
        yield
        paused = paused and _hand_over("Wake", child=number)


def _hand_over(request: str, **fields: Any) -> bool:
    """Whether the fresh process that ran meanwhile has only paused."""
    with observing():
        assert state.connection
        emit(request, **fields)
        return state.connection.recv(1) == PAUSED


def disturbed(by: str) -> None:
    emit("Disturbed", by=by)


def pause() -> None:
    """A fork tells its parent. For a fresh process, the event tells the harness."""
    with observing():
        disturbed("pause")
        line = state.parent or state.connection
        assert line
        if state.parent:
            line.send(b".")
        if not line.recv(1):
            os._exit(0)  # The parent is gone.
        disturbed("resume")


def die() -> NoReturn:
    disturbed("kill")
    emit("Finished")
    os._exit(0)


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


def _wait(child: int, number: int) -> None:
    with observing():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        emit("Ended", process=number, status=status)


def report_repeated(call: Callable[[], Any]) -> None:
    report(call())
