"""What reproducers are made of. Nothing imports this: `excerpts` copies out what a script uses.

Within a reproducer, status 3 means that the bug showed. Status 1 is Python's own, for
an uncaught exception, and means that the script could not tell.
"""

import multiprocessing
import os
import signal  # noqa: F401
import socket
import subprocess
import sys
import tempfile  # noqa: F401
import time  # noqa: F401
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import multiprocess
import numpy as np  # noqa: F401
from multiprocess.reduction import ForkingPickler


def named(name: str) -> Callable[[Any], Any]:
    def rename(function: Any) -> Any:
        function.__qualname__ = function.__qualname__.removesuffix(function.__name__) + name
        function.__name__ = name
        return function

    return rename


def fork(process: Callable[[], None]) -> Any:
    child = multiprocessing.get_context("fork").Process(target=process)
    child.start()
    child.join()
    return child.exitcode


def fork_and_send(process: Callable[..., None], *functions: object) -> Any:
    ours, theirs = multiprocess.Pipe()
    child = multiprocess.get_context("fork").Process(target=lambda: process(*theirs.recv()))
    child.start()
    ours.send(functions)
    child.join()
    return child.exitcode


def fresh(process: Callable[[], None], **env: str) -> int:
    return subprocess.call([sys.executable, __file__, process.__name__], env=os.environ | env)


def fork_in_turns(process: Callable[[], None]) -> Iterator[Any]:
    ours, theirs = socket.socketpair()

    def run() -> None:
        ours.close()
        os.dup2(theirs.fileno(), 0)
        process()

    child = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    child.start()
    theirs.close()
    yield from turns(ours)
    child.join()
    while True:
        yield child.exitcode


def fresh_in_turns(process: Callable[[], None], **env: str) -> Iterator[Any]:
    ours, theirs = socket.socketpair()
    command = [sys.executable, __file__, process.__name__]
    child = subprocess.Popen(command, env=os.environ | env, stdin=theirs.fileno())
    theirs.close()
    yield from turns(ours)
    while True:
        yield child.wait()


def turns(line: socket.socket) -> Iterator[None]:
    while line.recv(1):  # Each next() lets the child run until it pauses or ends.
        yield
        line.send(b".")


def pause() -> None:
    os.write(0, b".")
    if not os.read(0, 1):
        os._exit(0)


def die() -> None:
    os._exit(0)  # As if killed: nothing is cleaned up.


def edit(name: str, revision: str, seconds_later: int) -> None:
    mtime = os.stat(name).st_mtime_ns + seconds_later * 10**9
    Path(name).write_bytes(Path(revision).read_bytes())
    os.utime(name, ns=(mtime, mtime))


def attempt(call: Callable[[], object]) -> object:
    try:
        return call()
    except (IndexError, ValueError, ZeroDivisionError) as error:
        frames = traceback.walk_tb(error.__traceback__)
        if any(frame.f_globals.get("__package__") for frame, _ in frames):
            raise  # It comes from the compiler, and not from the compiled code.
        return error


def exception(result: object) -> str:
    if not isinstance(result, Exception):
        return "no exception"
    return repr(result) if isinstance(result, ValueError) else type(result).__name__


def send(*functions: object) -> None:
    Path("sent.pickle").write_bytes(ForkingPickler.dumps(functions))


def receive() -> Any:
    return ForkingPickler.loads(Path("sent.pickle").read_bytes())


def expect(got: object, expected: object) -> None:
    print(f"expected {expected}, got {got}")
    if str(got) != str(expected):
        sys.exit(3)


def expect_between(got: Any, lo: float, hi: float) -> None:
    print(f"expected {lo if lo == hi else f'{lo} to {hi}'}, got {float(got)}")
    if not lo <= float(got) <= hi:
        sys.exit(3)


def remember(value: object) -> None:
    Path("remembered.txt").write_text(str(value))


def remembered() -> str:
    return Path("remembered.txt").read_text()


def expect_another(got: object, earlier: object) -> None:
    print(f"expected anything but {earlier}, got {got}")
    if str(got) == str(earlier):
        sys.exit(3)


def megabytes(group: int) -> float:
    pages = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:  # That process has just ended.
            continue
        pages += int(fields[21]) if int(fields[2]) == group else 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
