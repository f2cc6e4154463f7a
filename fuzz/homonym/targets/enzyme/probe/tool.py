"""Enzyme-JAX as the user's own `*-opt` tool. Each compile is a process of its own."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence

from .modules import PassFailed


def run_passes(text: str, pipeline: str, taken: Sequence[str] = ()) -> str:
    """A tool has no caller, so it cannot be told of `taken` names."""
    flags = [f"--{name}" for name in pipeline.split(",") if name]
    command = [os.environ["HOMONYM_OPT"], "--mlir-print-debuginfo", *flags]
    run = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    if run.returncode < 0:  # The tool crashed: end as it did.
        print(run.stderr, file=sys.stderr, flush=True)
        if -run.returncode != signal.SIGKILL:
            signal.signal(-run.returncode, signal.SIG_DFL)
        signal.raise_signal(-run.returncode)
    if run.returncode:
        raise PassFailed(run.stderr)
    return run.stdout
