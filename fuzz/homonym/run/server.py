"""The harness's handle on one fork server."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

import psutil

import homonym
from homonym.disk import require_room, require_utf8
from homonym.errors import BadInput, CannotCheck
from homonym.run.meters import Clock, family, megabytes
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.interface import Target

_START_SECONDS = 180
_LEAST_STALL_SECONDS = 2  # Even a healthy start may stand still for a moment.
_POLL_SECONDS = 0.5
# Loads this package by its path, so that the interpreter need not have it, and nothing that is
# installed beside it leaks in. The inner exec leaves `__main__` empty for the case.
_BOOTSTRAP = """exec('''
import importlib.util, sys
spec = importlib.util.spec_from_file_location("homonym", sys.argv[1])
sys.modules["homonym"] = importlib.util.module_from_spec(spec)
from homonym.run.worker.serve import main
main(int(sys.argv[2]), *sys.argv[3:])
''', {})"""


class Lines:
    """The lines that arrive on a socket."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._partial = bytearray()

    def fileno(self) -> int:
        return self.connection.fileno()

    def read(self) -> list[bytes]:
        """Those that one read completes. Raises EOFError once the other end has closed."""
        data = self.connection.recv(1 << 20)
        if not data:
            raise EOFError
        self._partial += data
        if b"\n" not in data:
            return []
        *lines, self._partial = self._partial.split(b"\n")
        return [bytes(line) for line in lines]


class ForkServer:
    def __init__(
        self,
        toolchain: Toolchain,
        target: Target,
        env: dict[str, str],
        home: Path,
        limits: Limits,
    ) -> None:
        toolchain = toolchain.of(target.name)
        require_room(home)
        require_utf8(str(home))
        preload = home / "preload.py"
        if toolchain.preload is not None:
            preload.write_text(toolchain.preload, encoding="utf-8")
        self._toolchain, self._target, self._log = toolchain, target, home / "log"
        ours, theirs = socket.socketpair()
        self._lines = Lines(ours)
        self._messages: list[dict[str, Any]] = []
        arguments = [homonym.__file__, str(theirs.fileno()), target.probe]
        arguments.append("" if toolchain.preload is None else str(preload))
        arguments += target.measured
        with theirs, self._log.open("ab") as log:
            try:
                self._process = subprocess.Popen(
                    [toolchain.python, "-c", _BOOTSTRAP, *arguments],
                    env=env,
                    cwd=home,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C goes to the harness, which then cleans up.
                )
            except OSError as error:
                ours.close()
                raise BadInput(f"--python {toolchain.python}: {error.strerror}") from None
        try:
            self._await_ready(limits)
        except BaseException:
            self.close()
            raise

    def fileno(self) -> int:
        return self._lines.fileno()

    def start(self, request: dict[str, Any], channel: socket.socket) -> int:
        """Fork a process that leads its own group and reports on `channel`. Returns its pid."""
        socket.send_fds(self._lines.connection, [json.dumps(request).encode()], [channel.fileno()])
        return int(self._next("started")["started"])

    def poll(self, pid: int, *, readable: bool) -> int | None:
        """The exit status of a process from `start`, if it has ended."""
        if readable:
            self._read()
        for message in self._messages:
            if message.get("ended") == pid:
                self._messages.remove(message)
                return int(message["status"])
        return None

    def wait(self, pid: int) -> int:
        status = self.poll(pid, readable=False)
        while status is None:
            status = self.poll(pid, readable=True)
        return status

    def cpu_seconds(self) -> float:
        """Its own, and that of every process that it has reaped."""
        return float(sum(psutil.Process(self._process.pid).cpu_times()[:4]))

    def megabytes(self) -> float:
        return megabytes(psutil.Process(self._process.pid))

    def close(self) -> None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    child.kill()
        with contextlib.suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._lines.connection.close()

    def _read(self) -> None:
        self._messages += map(json.loads, self._lines.read())

    def _next(self, *keys: str) -> dict[str, Any]:
        while True:
            for message in self._messages:
                if message.keys() & keys:
                    self._messages.remove(message)
                    return message
            self._read()

    def _await_ready(self, limits: Limits) -> None:
        python, name = self._toolchain.python, self._target.name
        self._lines.connection.settimeout(_START_SECONDS)
        try:
            self._watch_start(limits)
            message = self._next("ready", "failed")
        except (EOFError, OSError):
            log = self._log.read_text(errors="replace")[-500:].strip()
            require_room(self._log.parent)
            problem = f"{python} did not start a worker: check {self._suspects()}. {log}"
            raise CannotCheck(problem) from None
        if "failed" in message:
            require_room(self._log.parent)
        if message.get("failed") == "preload":
            raise BadInput(f"the preload raised {message['error']}")
        if message.get("failed") == "import":
            advice = f"install it with: {self._target.install}"
            raise CannotCheck(f"{python} cannot run {name} ({message['error']}); {advice}")
        if message.get("failed") == "load":
            raise CannotCheck(message["error"])
        if "failed" in message:
            raise CannotCheck(f"this version of {name} is not supported: {message['error']}")

    def _watch_start(self, limits: Limits) -> None:
        """Until it says something. Importing takes memory, so a change in that is progress."""
        process, clock, sizes = psutil.Process(self._process.pid), Clock(), list[float]()
        patience = max(limits.seconds, _LEAST_STALL_SECONDS)
        began = measured = time.monotonic()
        while not select.select([self._lines], [], [], _POLL_SECONDS)[0]:
            now, members = time.monotonic(), family(process) or [process]
            clock.tick(members[-1], now - measured)
            before, sizes, measured = sizes, list(map(megabytes, members)), now
            if sizes != before:
                clock.progress()
            if max(sizes) > limits.megabytes:
                raise BadInput(
                    f"--memory {limits.megabytes}: a worker takes more than that before any case "
                    f"starts. Allow more, or check {self._suspects()}"
                )
            if clock.working + clock.asleep > patience:
                raise self._timed_out(f"{patience:g} s with no progress (see --timeout)")
            if now - began > max(_START_SECONDS, patience):
                raise self._timed_out(f"{now - began:.0f} s")

    def _timed_out(self, after: str) -> CannotCheck:
        return CannotCheck(
            f"starting a worker for {self._target.name} timed out after {after}: "
            f"check {self._suspects()}"
        )

    def _suspects(self) -> str:
        if self._toolchain.preload is None:
            return "the interpreter"
        return "the interpreter or the preload"
