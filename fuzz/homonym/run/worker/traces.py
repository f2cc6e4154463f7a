"""Where a worker was when it raised or died."""

from __future__ import annotations

import ctypes
import os
import signal
import sysconfig
import traceback
from pathlib import Path

from homonym.channel import state

_HOMONYM = str(Path(__file__).parents[2]) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_FATAL = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
_MOST_FRAMES = 40
_handlers: list[object] = []  # C holds pointers to them.


def frames_of(error: BaseException) -> list[traceback.FrameSummary]:
    """Those of the compiler, outermost first, with paths that any reader has."""
    kept = []
    for frame in traceback.extract_tb(error.__traceback__):
        _, installed, name = frame.filename.rpartition("site-packages/")
        if frame.filename.startswith((_HOMONYM, os.path.dirname(state.script) + os.sep)):
            continue
        if installed or not frame.filename.startswith(_STANDARD):
            name = name if installed else os.path.basename(name)
            kept.append(traceback.FrameSummary(name, frame.lineno, frame.name, line=frame.line))
    return kept[-_MOST_FRAMES:]


def print_native_stack_on_death() -> None:
    """The handler runs Python in a broken process, so only a traced run has it."""
    libc = ctypes.CDLL(None)
    libc.signal.restype = ctypes.c_void_p

    @ctypes.CFUNCTYPE(None, ctypes.c_int)  # type: ignore[untyped-decorator]
    def handler(number: int) -> None:
        libc.signal(number, ctypes.c_void_p(earlier[number]))
        addresses = (ctypes.c_void_p * (2 * _MOST_FRAMES))()
        libc.backtrace_symbols_fd(addresses, libc.backtrace(addresses, len(addresses)), 2)
        os.kill(os.getpid(), number)

    _handlers.append(handler)
    earlier = {int(number): libc.signal(int(number), handler) for number in _FATAL}
