"""What reproducers are made of. Nothing imports this: `excerpts` copies out what a script uses.

In every process of a reproducer, status 1 means that the bug showed. A hook turns an uncaught
exception into status 2. `multiprocessing` would bypass that hook, so children are plain forks.
"""

import itertools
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


def fork(process: Callable[[], None]) -> int:
    if not (child := os.fork()):
        process()
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def fork_and_send(process: Callable[..., None], *functions: object) -> int:
    ours, theirs = multiprocess.Pipe()
    if not (child := os.fork()):
        ours.close()
        process(*theirs.recv())
        os._exit(0)
    theirs.close()
    ours.send(functions)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def fresh(process: Callable[[], None], **env: str) -> int:
    return subprocess.call([sys.executable, __file__, process.__name__], env=os.environ | env)


def fork_in_turns(process: Callable[[], None]) -> Iterator[Any]:
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        ours.close()
        os.dup2(theirs.fileno(), 0)
        process()
        os._exit(0)
    theirs.close()
    yield from turns(ours)
    yield from itertools.repeat(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def fresh_in_turns(process: Callable[[], None], **env: str) -> Iterator[Any]:
    ours, theirs = socket.socketpair()
    command = [sys.executable, __file__, process.__name__]
    child = subprocess.Popen(command, env=os.environ | env, stdin=theirs.fileno())
    theirs.close()
    yield from turns(ours)
    yield from itertools.repeat(child.wait())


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


def send(*functions: object) -> None:
    Path("sent.pickle").write_bytes(ForkingPickler.dumps(functions))


def receive() -> Any:
    return ForkingPickler.loads(Path("sent.pickle").read_bytes())


def remember(value: object) -> None:
    Path("remembered.txt").write_text(str(value))


def remembered() -> str:
    return Path("remembered.txt").read_text()


def megabytes(group: int) -> float:
    pages = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:  # That process has just ended.
            continue
        pages += int(fields[21]) if int(fields[2]) == group else 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
