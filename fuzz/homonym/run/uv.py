"""Runs uv so that what it resolves does not depend on the current folder."""

import os
import subprocess
import sys


def uv(*args: str, stdin: str = "") -> "subprocess.CompletedProcess[str]":
    """The user's own settings still hold, such as their index. A project's and overrides do not."""
    command = [sys.executable, "-P", "-m", "uv", "--project", os.sep, *args]
    env = {name: value for name, value in os.environ.items() if name != "UV_OVERRIDE"}
    return subprocess.run(
        command, input=stdin, env=env, capture_output=True, text=True, errors="replace", check=False
    )
