import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest

from support import PLANTS, homonym, wait_for


def fuzz(cwd, *args):
    result = homonym("fuzz", "numba", "--out", "out", "--json", *args, cwd=cwd)
    return result.returncode, json.loads(result.stdout or "null") or result.stderr


def test_resuming_runs_new_cases_on_the_same_toolchain_only(tmp_path):
    _, first = fuzz(tmp_path, "--cases", 2, "--seed", 4, "--jobs", 2)
    _, second = fuzz(tmp_path, "--cases", 1)
    assert (first["cases"], second["cases"], second["seed"]) == (2, 3, 4)
    assert second["harness_errors"] == 0
    with closing(sqlite3.connect(tmp_path / "out/campaign.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM cases").fetchone() == (3,)
    status, message = fuzz(tmp_path, "--cases", 1, "--preload", PLANTS / "numba/no_uid.py")
    assert status == 2
    assert "another toolchain or preload" in message


def test_a_crash_in_every_case_is_one_finding_and_the_run_goes_on(tmp_path):
    (tmp_path / "plant.py").write_text(
        "import os\nfrom numba.core.lowering import Lower\nLower.lower = lambda self: os.abort()\n"
    )
    status, summary = fuzz(
        tmp_path, "--cases", 8, "--seed", 1, "--jobs", 1, "--preload", "plant.py"
    )
    (finding,) = summary["findings"]
    assert (status, summary["cases"], summary["harness_errors"]) == (1, 8, 0)
    assert (finding["kind"], finding["occurrences"], finding["minimized"]) == ("crash", 8, True)
    assert [folder.name for folder in (tmp_path / "out/findings").iterdir()] == [finding["id"]]


@pytest.mark.parametrize(
    "stop", [pytest.param(signal.SIGINT, marks=pytest.mark.slow), signal.SIGKILL]
)
def test_stopping_keeps_findings_and_leaves_nothing_behind(tmp_path, stop):
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    plant = ["--preload", str(PLANTS / "numba/no_uid.py")]
    command = [sys.executable, "-m", "homonym", "fuzz", "numba", "--time", "10m", "--seed", "1"]
    with subprocess.Popen(
        [*command, "--jobs", "2", "--out", "out", "--json", *plant],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary)},
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as campaign:
        try:
            wait_for((tmp_path / "out/findings/numba-shared-name/report.md").exists)
            status, message = fuzz(tmp_path, "--cases", 1, *plant)
        finally:
            # A terminal signals the whole group; `kill -9` only the coordinator.
            (os.killpg if stop == signal.SIGINT else os.kill)(campaign.pid, stop)
        output = campaign.communicate(timeout=60)[0]
    assert (status, "another campaign is running" in message) == (2, True)
    if stop == signal.SIGINT:
        assert (campaign.returncode, json.loads(output)["interrupted"]) == (1, True)

    def survivors():
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMPDIR", "").startswith(str(temporary)):
                    yield process

    wait_for(lambda: not any(survivors()) and not any(temporary.iterdir()))
    _, resumed = fuzz(tmp_path, "--time", "1s", *plant)
    assert "numba-shared-name" in [finding["id"] for finding in resumed["findings"]]
