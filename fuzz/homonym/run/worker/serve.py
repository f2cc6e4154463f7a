"""A fork server: imports the compiler once, then forks a process for each request.

A probe is a module with `PACKAGES`, `describe()`, `warm()` and `is_refusal(error)`, and with
`received(functions)` if its profile sends functions. Triage also needs `switch(off, dumps)`, where
`dumps` is a folder in a traced run and otherwise None. Importing a probe imports the compiler.
One for a user's own code also has `patch(name)`, `watch_children()`, `may_fork()`, `forked()` and
`called()`.

The script of a case runs in the real `__main__`, as it does in a reproducer, because picklers and
cache keys treat that module specially.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import importlib
import importlib.util
import json
import linecache
import os
import select
import signal
import socket
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

from homonym.channel import JOURNAL, OPTIONS, observing, state
from homonym.run.worker import reach
from homonym.run.worker.fingerprint import fingerprint
from homonym.run.worker.traces import print_native_stack_on_death


def main(descriptor: int, probe: str, preload: str, *measured: str) -> None:
    control = socket.socket(fileno=descriptor)
    # Python 3.13 keeps the text of `-c` as the source of "<string>", and so of all that is exec'd.
    linecache.clearcache()
    reach.start(measured)
    stage = "preload"
    try:
        if preload:
            import_file("preload", preload)
        stage = "import"
        state.probe = importlib.import_module(probe)
        stage = "warm"
        state.probe.warm()
        importlib.import_module("homonym.run.worker.steps")
        with contextlib.suppress(ImportError):
            importlib.import_module("multiprocess.connection")
        if JOURNAL in os.environ:
            stage = "load"
            importlib.import_module("homonym.run.worker.hosting").prepare(preload)
    except BaseException as error:
        cause = traceback.format_exception_only(type(error), error)[-1].strip()
        _send(control, failed=stage, error=cause)
        return
    sys.dont_write_bytecode = True
    gc.freeze()
    _send(control, ready=True)
    _serve(control)


def import_file(name: str, path: str) -> None:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _send(control: socket.socket, **message: Any) -> None:
    control.sendall(json.dumps(message).encode() + b"\n")


def _serve(control: socket.socket) -> None:
    wakeup, signalled = socket.socketpair()
    signalled.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(signalled.fileno(), warn_on_full_buffer=False)
    children: set[int] = set()
    try:
        while True:
            if wakeup in select.select([control, wakeup], [], [])[0]:
                wakeup.recv(4096)
                for child in list(children):
                    ended, status = os.waitpid(child, os.WNOHANG)
                    if ended:
                        children.remove(child)
                        _kill_group(child)
                        _send(control, ended=child, status=os.waitstatus_to_exitcode(status))
                continue
            message, descriptors, _, _ = socket.recv_fds(control, 65536, 1)
            if not message:
                return
            child = os.fork()
            if child == 0:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for inherited in (control, wakeup, signalled):
                    inherited.close()
                _child(json.loads(message), descriptors[0])
            with contextlib.suppress(OSError):
                os.setpgid(child, child)
            children.add(child)
            os.close(descriptors[0])
            _send(control, started=child)
    except ConnectionError:
        pass
    finally:  # The harness is gone or done, and nothing may outlive it.
        for child in children:
            _kill_group(child)


def _kill_group(group: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)


def _child(request: dict[str, Any], descriptor: int) -> NoReturn:
    from homonym.run.worker.steps import run_process

    connection = socket.socket(fileno=descriptor)
    os.setpgid(0, 0)
    if request.get("describe"):
        try:
            _send(connection, **_description())
        except Exception as error:
            _send(connection, error=f"{type(error).__name__}: {error}")
        finally:
            os._exit(0)
    state.connection = connection
    with observing():
        state.script, script = request["script"], Path(request["script"])
        state.options = json.loads(script.with_name(OPTIONS).read_bytes())
        off, traced = state.options["off"], state.options["traced"]
        if off or traced:
            state.probe.switch(off, script.with_name("dumps") if traced else None)
        faulthandler.enable()
        if traced:
            print_native_stack_on_death()
        os.chdir(script.parent)
        sys.path.insert(0, str(script.parent))
        sys.argv[:] = [str(script), request["function"]]
        code = compile(script.read_bytes(), str(script), "exec", dont_inherit=True)

    def body() -> None:
        namespace = vars(sys.modules["__main__"])
        namespace["__file__"] = str(script)
        exec(code, namespace)
        namespace[request["function"]]()

    run_process(request["process"], body, forked_from=None)


def _description() -> dict[str, Any]:
    return {
        "python": ".".join(map(str, sys.version_info[:3])),
        "fingerprint": fingerprint(state.probe.PACKAGES),
        "can_send": "multiprocess" in sys.modules,
        "lines": reach.line_counts(),
        **state.probe.describe(),
    }
