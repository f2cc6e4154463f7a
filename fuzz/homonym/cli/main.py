"""The `homonym` command's entry point, which turns errors into exit statuses."""

import atexit
import contextlib
import gc
import os
import sys
import traceback
from typing import NoReturn

from homonym.cli import streams
from homonym.cli.commands import app
from homonym.disk import NO_ROOM
from homonym.errors import BadInput, HomonymError
from homonym.text import printable


def main() -> None:
    # The reference's matrices are small, and jobs are forked: BLAS threads would only cost.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The collector's passes over the imported modules, at the start and the end, would take a
    # third of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    streams.harden()
    try:
        app(prog_name="homonym")
    except BadInput as error:
        _stop(2, f"homonym: {error}")
    except HomonymError as error:
        _stop(3, f"homonym: {error}")
    except Exception as error:  # Python's own status for this is 1, which would read as a finding.
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            place = error.filename or "the output, or a file in TMPDIR"
            _stop(3, f"homonym: cannot write {place}: {error.strerror}")
        fault = "homonym: this is a fault of Homonym's own; nothing was concluded"
        _stop(3, traceback.format_exc() + fault)


def _stop(status: int, message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)
    # A write that failed is still in its buffer. Failing again at exit would make the status 120.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
