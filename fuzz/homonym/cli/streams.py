"""Standard output and error that cannot change a command's verdict."""

import io
import sys
from typing import Any, TextIO


class _Unread(io.FileIO):
    """Once its reader has left, as `head` does, it drops what it is given."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def harden() -> None:
    """Typer and Rich both turn a closed pipe into status 1, which would read as a finding."""
    if sys.stdout:
        sys.stdout = _hardened(sys.stdout)
    if sys.stderr:
        sys.stderr = _hardened(sys.stderr)


def _hardened(stream: TextIO) -> TextIO:
    raw = _Unread(stream.fileno(), "w", closefd=False)
    # A file's name need not be valid in any encoding.
    return io.TextIOWrapper(
        io.BufferedWriter(raw), stream.encoding, "backslashreplace", line_buffering=True
    )
