"""The floor for `overhead`: runs rendered cases with no probe, no evidence and no limits.

`bare.py FOLDER PROBE` loads all that the probe loads ahead of a fork, but sets none of its hooks.
It then runs the case in FOLDER for each line of input, and prints the CPU time. Every process has
one hash seed and no settings. A writer that would pause runs on.
"""

import contextlib
import gc
import importlib
import os
import socket
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import multiprocess.connection
import numpy as np
from multiprocess.reduction import ForkingPickler

FOLDER = Path(sys.argv[1])


def fork(process: Callable[[], object]) -> None:
    if (child := os.fork()) == 0:
        run(process)
    os.waitpid(child, 0)


def run(process: Callable[[], object]) -> NoReturn:
    try:
        process()
    except Exception as error:  # A real bug, such as a collision that fails to link.
        print("bare:", type(error).__name__, file=sys.stderr)
    finally:
        os._exit(0)


def in_turns(start: Callable[[Any], object], process: Any) -> Iterator[None]:
    start(process)
    while True:
        yield


def fetch(result: Any) -> None:
    """JAX computes a result only once it is wanted."""
    for item in result if isinstance(result, tuple) else (result,):
        np.asarray(item)


def execute(function: str, fresh: Callable[[Any], object]) -> None:
    def fork_and_send(process: Callable[..., None], *functions: object) -> None:
        ours, theirs = multiprocess.Pipe()
        if (child := os.fork()) == 0:
            run(lambda: process(*theirs.recv()))
        ours.send(functions)
        os.waitpid(child, 0)

    script, sent = FOLDER / "repro.py", FOLDER / "sent"
    namespace = vars(sys.modules["__main__"])
    namespace.update(
        __file__=str(script),
        fork=fork,
        fork_and_send=fork_and_send,
        fresh=fresh,
        fork_in_turns=lambda process: in_turns(fork, process),
        fresh_in_turns=lambda process: in_turns(fresh, process),
        pause=lambda: None,
        die=lambda: os._exit(0),
        disturbed=lambda by: None,
        send=lambda *functions: sent.write_bytes(ForkingPickler.dumps(functions)),
        receive=lambda: ForkingPickler.loads(sent.read_bytes()),
        report=fetch,
        report_repeated=lambda call: fetch(call()),
        step=contextlib.nullcontext,
    )
    sys.dont_write_bytecode = True
    os.chdir(FOLDER)
    sys.path.insert(0, str(FOLDER))
    exec(compile(script.read_bytes(), script, "exec"), namespace)
    namespace[function]()


def start_fresh(function: str) -> None:
    """Fork a process from this untouched one, and then one for each that it asks for."""
    ours, theirs = socket.socketpair()

    def fresh(process: Any) -> None:
        theirs.sendall(process.__name__.encode())
        theirs.recv(1)

    if (child := os.fork()) == 0:
        run(lambda: execute(function, fresh))
    theirs.close()
    with ours:
        while request := ours.recv(100):
            start_fresh(request.decode())
            ours.sendall(b".")
    os.waitpid(child, 0)


def serve() -> None:
    importlib.import_module(sys.argv[2]).load()
    gc.freeze()
    reported = 0.0
    while True:
        used = sum(os.times()[:4])
        print(used - reported, flush=True)
        reported = used
        if not sys.stdin.readline():
            return
        start_fresh("main")


serve()
