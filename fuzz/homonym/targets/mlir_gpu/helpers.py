"""What reproducers are made of, besides the probe. Read as text, and never imported."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable

# A reproducer sets these itself.
OPT = "mlir-opt"
TRANSLATE = "mlir-translate"
FLAGS: list[str] = []


def run(command: list[str], text: str, status: int) -> str:
    done = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE)
    if 0 < done.returncode < 128:
        # A tool that refuses even an empty module lacks a pass or a flag.
        subprocess.run(command, input=b"module {}", capture_output=True, check=True)
    if done.returncode:
        print(f"expected status 0 from {command[0]}, got {done.returncode}")
        sys.exit(status)
    return done.stdout.decode()


def opt(text: str, *passes: str, status: int = 1) -> str:
    return run([OPT, *FLAGS, f"--pass-pipeline=builtin.module({','.join(passes)})"], text, status)


def translate(text: str, status: int = 1) -> str:
    return run([TRANSLATE, "--mlir-to-llvmir"], text, status)


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        sys.exit(f"expected {expected}, got {actual}")


def limit_memory(mebibytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (mebibytes << 20,) * 2)  # Tools inherit it.


def watch(function: Callable[[], None], seconds: int) -> None:
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        signal.alarm(seconds)
        function()
        return
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        print(f"expected an end within {seconds} s, got {signal.strsignal(-status)}")
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
    sys.exit(1 if status < 0 else status)
