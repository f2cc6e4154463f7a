"""Reads cache files through the worker, and starts a new one when a file has killed it."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from homonym.audit.records import CacheEntry, CodeDigest, Index, ReaderReply, Request
from homonym.errors import CannotCheck

# -P keeps the current folder, which may be the one under audit, off the import path.
_COMMAND = [sys.executable, "-P", "-m", "homonym.audit.worker"]


class Reader:
    """A file that cannot be read gives nothing, and is noted in `problems`."""

    def __init__(self) -> None:
        self.problems: dict[Path, str] = {}
        self._worker: subprocess.Popen[bytes] | None = None

    def index(self, path: Path) -> Index | None:
        return self._ask(path, []).index

    def entry(self, path: Path) -> CacheEntry | None:
        return self._ask(path, []).entry

    def bodies(self, path: Path, symbols: list[str]) -> dict[str, CodeDigest]:
        return self._ask(path, symbols).bodies

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with contextlib.suppress(BrokenPipeError), worker:
                worker.kill()
            worker.wait()

    def _ask(self, path: Path, symbols: list[str]) -> ReaderReply:
        worker = self._worker or self._start()
        assert worker.stdin and worker.stdout
        with contextlib.suppress(BrokenPipeError):
            worker.stdin.write(msgspec.json.encode(Request(os.fsencode(path), symbols)) + b"\n")
            worker.stdin.flush()
        line = worker.stdout.readline()
        if line.endswith(b"\n"):
            try:
                reply = msgspec.json.decode(line, type=ReaderReply)
            except msgspec.ValidationError:  # Such as a time stamp that is not a number.
                reply = ReaderReply(problem="damaged")
        else:
            is_slow = worker.wait() == -signal.SIGPROF
            reply = ReaderReply(problem="it takes too long" if is_slow else "it crashed the reader")
            self.close()
        if reply.problem:
            self.problems[path] = reply.problem
        return reply

    def _start(self) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        with tempfile.TemporaryFile() as log:
            worker = self._worker = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=log)
            assert worker.stdout
            if b"\n" not in iter(worker.stdout.readline, b""):  # A site hook may print first.
                log.seek(0)
                reason = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise CannotCheck(f"the process that reads the cache did not start: {reason}")
        return worker
