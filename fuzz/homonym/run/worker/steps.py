"""The worker's side of a history. A reproducer has plain versions of these under the same names."""

from __future__ import annotations

import base64
import contextlib
import os
import signal
import socket
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from homonym.channel import emit, observing, state
from homonym.run.worker import reach
from homonym.run.worker.traces import frames_of

PAUSED = b"p"  # The harness's answer when a fresh process has paused, and not ended.
_SENT = Path("sent.pickle")
_MOST_RESULTS = 3  # Different ones of one call, that are kept and judged.
# The name of an exception, or each output's dtype, shape and bytes.
_Result = str | tuple[tuple[str, tuple[int, ...], bytes], ...]


def run_process(number: int, body: Callable[[], None], forked_from: int | None) -> NoReturn:
    try:
        state.process = state.step = number
        emit("Started", pid=os.getpid(), forked_from=forked_from)
        with step(number):
            body()
        _finish()
    finally:
        os._exit(0)


@contextlib.contextmanager
def step(number: int) -> Iterator[None]:
    """A step that raises ends its process, since later steps may need what it was to make."""
    if number > (state.options["last_step"] or number):
        _finish()
        os._exit(0)
    state.step = number
    emit("Began")
    try:
        yield
    except BaseException as error:
        report_raised(error)
        _finish()
        os._exit(0)


def report_raised(error: BaseException) -> None:
    with observing():
        frames = frames_of(error)
        places = [f"{os.path.basename(frame.filename)}:{frame.name}" for frame in frames]
        emit(
            "Raised",
            error=type(error).__name__,
            message=str(error).replace(os.getcwd() + os.sep, "")[:4000],
            refusal=bool(state.probe.is_refusal(error)),
            place=places[-1] if places else "",
            trace="".join(traceback.format_list(frames)),
        )


def _finish() -> None:
    if lines := reach.reached():
        emit("Reached", lines=lines)
    emit("Finished")


def report(result: Any) -> None:
    _emit_result(_fetched(result))


def report_repeated(call: Callable[[], Any]) -> None:
    """A race shows on few calls, and a call costs next to nothing beside its compile."""
    first = _fetched(call())
    _emit_result(first)
    seen, deadline = Counter([first]), time.monotonic() + state.options["seconds"]
    for _ in range(state.options["calls"] - 1):
        if time.monotonic() > deadline:
            break
        result = _fetched(call())
        if result not in seen and len(seen) < _MOST_RESULTS:
            _emit_result(result)
        seen[result if result in seen or len(seen) < _MOST_RESULTS else "others"] += 1
    emit("Repeated", counts=list(seen.values()))


def _fetched(result: Any) -> _Result:
    if isinstance(result, str):  # A tree program's script has put an exception into words itself.
        return result
    if isinstance(result, tuple) and isinstance(result[0], str):
        return tuple(("text", (), text.encode(errors="backslashreplace")) for text in result)
    if isinstance(result, Exception):
        # Only a ValueError is the program's own. The compiler words the others.
        return repr(result) if type(result) is ValueError else type(result).__name__
    # An asynchronous compiler may fail only here, as the values are fetched.
    arrays = [np.asarray(item) for item in (result if isinstance(result, tuple) else (result,))]
    return tuple((array.dtype.name, array.shape, array.tobytes()) for array in arrays)


def _emit_result(result: _Result) -> None:
    if isinstance(result, str):
        emit("Threw", error=result)
        return
    with observing():
        outputs = [
            {"dtype": dtype, "shape": shape, "data": base64.b64encode(data).decode()}
            for dtype, shape, data in result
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
    _finish()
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
