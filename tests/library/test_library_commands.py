import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil

from homonym.cli.library import fuzz
from homonym.library import finding as confirming
from homonym.run.toolchain import Limits, Toolchain
from support import PLANTS, homonym

BOTH = 'both "\\ \n\x1b[0m é'
FUZZ = ("fuzz", "--library", "own.py", "--jobs", "1", "--out", "out", "--timeout", "2m")


def test_a_collision_is_found_minimized_and_then_mitigated(libraries, tmp_path, monkeypatch):
    shutil.copy(libraries / "closures.py", tmp_path / "own.py")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "theirs"))
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    monkeypatch.setattr(confirming, "_RERUNS", 1)  # Each starts three interpreters.
    own, out = tmp_path / "own.py", tmp_path / "out"
    summary = fuzz(own, Toolchain(), Limits(120), None, 1, 1, 1, out).as_json()
    (finding,) = summary["findings"]
    assert (summary["cases"], summary["harness_errors"]) == (1, 0)
    assert (finding["kind"], finding["known"]) == ("wrong-result", "numba#10486")
    assert finding["minimized"]
    assert summary["library"]["broken"] == {"broken": "ZeroDivisionError: division by zero"}
    assert {path.name for path in tmp_path.iterdir()} == {"own.py", "out"}
    folder = tmp_path / finding["path"]
    assert json.loads((folder / "case.json").read_text()) == {
        "format": 1,
        "library_history": [{"steps": [{"fork": ["seven"]}, BOTH], "hash_seed": 0}],
    }
    assert "It failed 1 of 1 runs" in (folder / "report.md").read_text()
    assert "\x1b" not in (folder / "report.md").read_text()
    assert "homonym" not in (folder / "repro.py").read_text().replace(str(tmp_path), "")

    mitigation = PLANTS / "numba/random_uids.py"
    replay = homonym("replay", "out", "--library", "own.py", "--preload", mitigation, cwd=tmp_path)
    assert replay.returncode == 0
    assert "2 calls" in replay.stdout


def test_a_campaign_is_locked_interrupted_and_resumed(tmp_path):
    (tmp_path / "own.py").write_text(
        "import numba\nCASES = {'one': numba.njit(cache=True)(lambda: 1), 'plain': int}"
    )
    (tmp_path / "tmp").mkdir()
    state = tmp_path / "out/library.json"
    command = [sys.executable, "-m", "homonym", *FUZZ, "--time", "10m", "--json"]
    env = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as process:
        try:
            while process.poll() is None and not state.exists():
                time.sleep(0.05)
            family = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGSTOP)
            second = homonym(*FUZZ, cwd=tmp_path)
        finally:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
        assert json.load(process.stdout)["interrupted"]
    assert (process.returncode, second.returncode) == (3, 2)
    assert "another campaign is running" in second.stderr
    assert family
    assert not [member for member in family if member.is_running()]
    assert not list((tmp_path / "tmp").iterdir())

    resumed = homonym(*FUZZ, "--cases", "1", cwd=tmp_path)
    assert resumed.returncode == 0
    assert "1 of the library's 2 cases were compared" in resumed.stdout
    assert "compile nothing in their own process: 'plain'" in resumed.stdout
