"""The floor for `overhead`: runs rendered cases with no probe, no evidence and no limits.

`bare.py FOLDER` warms up, runs the case in FOLDER for each line of input, and prints the CPU time.
`bare.py FOLDER FUNCTION` runs one process of it cold. Warm, every process has one hash seed and
no settings. A writer that would pause runs on.
"""

import contextlib
import gc
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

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


def execute(function: str, fresh: Callable[[Any], object]) -> None:
    import multiprocess
    from multiprocess.reduction import ForkingPickler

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
        report=lambda result: None,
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
    import multiprocess.connection  # noqa: F401
    import numba.core.boxing
    import numba.core.runtime.context
    import numpy.ma  # noqa: F401

    numba.core.registry.cpu_target.target_context.refresh()
    gc.freeze()
    reported = 0.0
    while True:
        used = sum(os.times()[:4])
        print(used - reported, flush=True)
        reported = used
        if not sys.stdin.readline():
            return
        start_fresh("main")


if sys.argv[2:]:
    COMMAND = [sys.executable, __file__, str(FOLDER)]
    run(lambda: execute(sys.argv[2], lambda process: subprocess.run([*COMMAND, process.__name__])))
serve()
