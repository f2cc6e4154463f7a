"""What commands share: signals, notes on stderr, and the folder for their output."""

import itertools
import signal
import sys
import time
from pathlib import Path
from typing import Any

from homonym.disk import unwritable
from homonym.errors import BadInput
from homonym.text import one_line

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruption:
    """Turns Ctrl-C and its kin into a flag, or with `abort` into one exception.

    Either way a second signal cannot break into the cleanup that the first one began.
    """

    def __init__(self, abort: bool = False) -> None:
        self._abort, self._happened = abort, False
        self._previous: dict[signal.Signals, Any] = {}

    def happened(self) -> bool:
        return self._happened

    def __enter__(self) -> "Interruption":
        for stop in _STOPS:
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # As under nohup.
                self._previous[stop] = signal.signal(stop, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for stop, handler in self._previous.items():
            signal.signal(stop, handler)

    def _handle(self, *_: object) -> None:
        first, self._happened = not self._happened, True
        if first and self._abort:
            raise KeyboardInterrupt


def note(text: str) -> None:
    print(one_line(text, 600), file=sys.stderr, flush=True)


def require_empty(out: Path | None) -> None:
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(f"--out {out}: exists, and is not an empty folder")


def new_folder() -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for attempt in itertools.count(1):
        folder = Path("homonym-out", stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise unwritable(f"pass --out, since {folder} cannot be made", error) from None
        break
    return folder
