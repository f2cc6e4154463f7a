import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import psutil

from support import homonym, needs, wait_for

pytestmark = [needs("distributed"), needs("jax")]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def test_a_campaign_on_dask_survives_a_killed_worker_and_leaves_no_lane(tmp_path):
    (tmp_path / "tmp").mkdir()
    file, env = tmp_path / "scheduler.json", os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with ExitStack() as stack:

        def start(*words, **options):
            command = [sys.executable, "-m", *map(str, words)]
            process = subprocess.Popen(command, env=env, cwd=tmp_path, **options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return psutil.Process(process.pid), process

        start("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        worker = ["dask", "worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny"]
        doomed, _ = start(*worker)
        fuzz = ["fuzz", "jax", "--cases", 3, "--seed", 4, "--shard", "1/1", "--out", "out"]
        options = ["--json", "--exit-zero", "--scheduler", address]
        _, campaign = start("homonym", *fuzz, *options, stdout=subprocess.PIPE)
        wait_for((tmp_path / "out/campaign.sqlite").exists)
        orphans = doomed.children(recursive=True)
        doomed.kill()
        survivor, _ = start(*worker)
        summary = json.loads(campaign.communicate(timeout=600)[0])
        assert (campaign.returncode, summary["cases"], summary["harness_errors"]) == (0, 3, 0)
        assert orphans
        wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in orphans))
        assert survivor.children() == []
    assert list((tmp_path / "tmp").glob("homonym-*")) == []
    with closing(sqlite3.connect(tmp_path / "out/campaign.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM cases").fetchone() == (3,)


def test_a_scheduler_that_is_not_there_exits_3(tmp_path):
    with socket.socket() as ours:  # Bound, so that no one else has the port, but not listening.
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = homonym("fuzz", "numba", "--scheduler", address, cwd=tmp_path)
    assert (result.returncode, "cannot connect" in result.stderr) == (3, True)
    assert list(tmp_path.iterdir()) == []
