"""Runs Homonym as a user does. It imports nothing of Homonym's, so black-box tests can use it."""

import json
import os
import subprocess
import sys


def homonym(*args, cwd, env=None):
    return subprocess.run(
        [sys.executable, "-m", "homonym", *map(str, args)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=600,
    )


def answer(*args, cwd, env=None):
    """The exit status, and what `--json` prints."""
    run = homonym(*args, "--json", cwd=cwd, env=env)
    assert run.stdout, run.stderr
    return run.returncode, json.loads(run.stdout)
