"""The command line's limits reach a worker's start, and the tools of a reproducer."""

import shutil
import sys
from pathlib import Path

import pytest

from command import answer, homonym

CASES = Path(__file__).parents[2] / "corpus/homonym_corpus/cases/passing"
GREEDY = f"""#!/bin/sh
case "$*" in *outlining*)
    {sys.executable} -c "import time; held = b'x' * (900 << 20); time.sleep(2)" || kill -ABRT $$
esac
exec mlir-opt-22 "$@"
"""


@pytest.mark.parametrize(
    ("preload", "limit", "status", "cause"),
    [
        ("import time; time.sleep(600)", "--timeout=2s", 3, "timed out after 2 s"),
        ("import time; held = b'x' * (700 << 20); time.sleep(9)", "--memory=512", 2, "before any"),
    ],
)
def test_a_preload_is_held_to_the_limits(tmp_path, preload, limit, status, cause):
    (tmp_path / "preload.py").write_text(preload)
    run = homonym("fuzz", "numba", "--cases", 1, "--preload", "preload.py", limit, cwd=tmp_path)
    assert (run.returncode, cause in run.stderr) == (status, True)


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="needs mlir-opt-22")
def test_an_opt_tool_that_passes_the_memory_limit_is_a_confirmed_crash(tmp_path):
    tool = tmp_path / "greedy"
    tool.write_text(GREEDY)
    tool.chmod(0o755)
    case = min(CASES.glob("mlir-gpu-*.json"), key=lambda file: file.stat().st_size)
    status, summary = answer("replay", case, "--opt", tool, "--memory", 700, cwd=tmp_path)
    (finding,) = summary["findings"]
    assert (status, finding["kind"]) == (1, "crash")
    assert "700 MiB" in finding["actual"]
