"""Runs a reproducer as its reader would: in a new interpreter, with nothing of Homonym's."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from homonym.run.runner import Runner
from homonym.run.toolchain import environment
from homonym.targets.interface import Target


@dataclass(frozen=True)
class ColdRun:
    status: int | None  # None if it had to be killed.
    output: str


def run_cold(runner: Runner, target: Target, source: str, seconds: float) -> ColdRun:
    with tempfile.TemporaryDirectory(dir=runner.scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "repro.py").write_text(source, encoding="utf-8")
        with (folder / "output").open("wb") as output:
            process = subprocess.Popen(
                [runner.toolchain.of(target.name).python, "repro.py"],
                cwd=folder,
                env=environment(target, folder),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            # The reproducer of a memory blow-up has to meet its own limit before it meets this one.
            status = _wait(process, seconds, 2 * runner.limits.megabytes + 1024)
        finally:
            if process.poll() is None:
                _kill(process)
            with contextlib.suppress(OSError):  # Any tool that a killed process had started.
                os.killpg(process.pid, signal.SIGKILL)
        text = (folder / "output").read_text(errors="replace")
        if len(text) > 3000:  # An abort says why before its stack trace, and Python after.
            text = f"{text[:1000]}\n...\n{text[-2000:]}"
        return ColdRun(status, text.replace(name, "."))


def _family(process: "subprocess.Popen[bytes]") -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(process.pid)
        return [root, *root.children(recursive=True)]
    return []


def _wait(process: "subprocess.Popen[bytes]", seconds: float, megabytes: int) -> int | None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(0.25)
        with contextlib.suppress(psutil.Error):
            if any(member.memory_info().rss > megabytes << 20 for member in _family(process)):
                break
    return None


def _kill(process: "subprocess.Popen[bytes]") -> None:
    # Stopped first, so that none of them starts another meanwhile.
    for action in (psutil.Process.suspend, psutil.Process.kill):
        for member in _family(process):
            with contextlib.suppress(psutil.Error):
                action(member)
    process.wait()
