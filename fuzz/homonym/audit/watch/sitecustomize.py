"""Notes in a journal each cache index that this process reads, and each file that it writes.

A fork inherits the hook, and a new interpreter imports this file as it starts. That may be any
Python, without Homonym. It knows nothing of Numba either: it sees only files being opened.
"""

from __future__ import annotations

import os
import sys

VARIABLE = "HOMONYM_AUDIT_JOURNAL"

# A test may mock these.
_open, _write, _close, _absolute = os.open, os.write, os.close, os.path.abspath


def note(journal: str, kind: str, text: str) -> None:
    """One write, so that the lines of several processes do not mix."""
    file = _open(journal, os.O_WRONLY | os.O_APPEND)
    try:
        _write(file, f"{kind} {text.encode('utf-8', 'surrogatepass').hex()}\n".encode())
    finally:
        _close(file)


def watch(journal: str) -> None:
    def hook(event: str, arguments: tuple[object, ...]) -> None:
        if event == "os.rename":  # Numba writes under another name first.
            kind, path = "wrote", arguments[1]
        elif event == "open":
            kind, path = "read", arguments[0]
        else:
            return
        if isinstance(path, str) and path.endswith((".nbi", ".nbc")):
            try:
                # An xdist worker names its own journal after this hook has started.
                note(os.environ.get(VARIABLE, journal), kind, _absolute(path))
            except OSError:  # The run is over, and its journal is gone.
                return

    sys.addaudithook(hook)


def _make_way() -> None:
    """Run the sitecustomize that this one hides, if there is one."""
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    if VARIABLE in os.environ:
        watch(os.environ[VARIABLE])
    _make_way()
