import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import psutil
import pytest

from support import homonym, needs, wait_for

pytestmark = [needs("distributed"), needs("jax")]
FUZZ = ["fuzz", "jax", "--seed", 4, "--shard", "1/1", "--out", "out", "--json", "--exit-zero"]


class Machine:
    """Starts processes, here or in a namespace, and ends them with the test."""

    def __init__(self, stack, folder, host="127.0.0.1", enter=()):
        self.stack, self.folder, self.host, self.enter = stack, folder, host, list(enter)
        self.listen = ["--host", host, "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]

    def spawn(self, *words, env=None, **options):
        env = os.environ | {"TMPDIR": str(self.folder / "tmp")} | (env or {})
        command = [*self.enter, *map(str, words)]
        process = subprocess.Popen(command, env=env, cwd=self.folder, text=True, **options)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def run(self, line):
        subprocess.run([*self.enter, *line.split()], check=True)

    def scheduler(self, env=None):
        file = self.folder / "scheduler.json"
        words = ["scheduler", *self.listen, "--port", 0, "--scheduler-file", file]
        self.spawn(sys.executable, "-m", "dask", *words, env=env)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        return json.loads(file.read_text())["address"]

    def worker(self, address, env=None):
        words = ["worker", address, *self.listen, "--nthreads", 1, "--no-nanny"]
        return psutil.Process(self.spawn(sys.executable, "-m", "dask", *words, env=env).pid)

    def campaign(self, address, cases):
        words = [*FUZZ, "--cases", cases, "--scheduler", address]
        pipe = subprocess.PIPE
        return self.spawn(sys.executable, "-m", "homonym", *words, stdout=pipe, stderr=pipe)


@pytest.fixture
def here(tmp_path):
    (tmp_path / "tmp").mkdir()
    with ExitStack() as stack:
        yield Machine(stack, tmp_path)


@pytest.fixture
def two_machines(here):
    """Two network namespaces with one link between them, and no way out. They have no names, so
    they end with their processes."""
    unshare = ["unshare", "--net"]
    try:
        subprocess.run([*unshare, "ip", "link", "add", "type", "veth"], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("cannot make network namespaces: it needs root and iproute2")
    machines, pids = [], []
    for host in ("10.0.0.1", "10.0.0.2"):
        holder = here.spawn(*unshare, "sh", "-c", "echo; exec sleep 900", stdout=subprocess.PIPE)
        assert holder.stdout.readline()
        pids.append(holder.pid)
        enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        machines.append(Machine(here.stack, here.folder, host, enter))
    machines[0].run(f"ip link add wire type veth peer name wire netns {pids[1]}")
    for machine in machines:
        machine.run(f"ip address add {machine.host}/30 dev wire")
        machine.run("ip link set wire up")
        machine.run("ip link set lo up")
    return machines


def cases_done(folder):
    try:
        uri = f"{(folder / 'out/campaign.sqlite').as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            return database.execute("SELECT count(*) FROM cases").fetchone()[0]
    except sqlite3.OperationalError:  # It has not begun.
        return 0


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_campaign_on_dask_survives_a_killed_worker_and_leaves_no_job(here):
    address = here.scheduler()
    doomed, campaign = here.worker(address), here.campaign(address, 3)
    wait_for((here.folder / "out/campaign.sqlite").exists)
    orphans = doomed.children(recursive=True)
    doomed.kill()
    survivor = here.worker(address)
    summary = json.loads(campaign.communicate(timeout=600)[0])
    assert (campaign.returncode, summary["cases"], summary["harness_errors"]) == (0, 3, 0)
    assert orphans
    wait_for(lambda: all(map(has_ended, orphans)))
    assert survivor.children() == []
    assert list(here.folder.glob("tmp/homonym-*")) == []
    assert cases_done(here.folder) == 3


@pytest.mark.slow
def test_a_worker_on_another_machine_is_cut_off_midway(two_machines):
    near, far = two_machines
    address = near.scheduler({"DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "8s"})
    far.worker(address)
    campaign = near.campaign(address, 6)
    wait_for(lambda: cases_done(near.folder))
    far.run("ip link set wire down")
    assert any("lost its last worker" in line for line in campaign.stderr)
    assert 0 < cases_done(near.folder) < 6
    near.worker(address)
    summary = json.loads(campaign.communicate(timeout=600)[0])
    assert (campaign.returncode, summary["cases"], summary["harness_errors"]) == (0, 6, 0)
    assert cases_done(near.folder) == 6


def test_a_worker_without_homonym_lives_and_is_named_and_the_scheduler_needs_none(here):
    (here.folder / "bare").mkdir()
    (here.folder / "bare/homonym.py").write_text("raise ModuleNotFoundError('no homonym here')")
    bare = {"PYTHONPATH": str(here.folder / "bare")}
    address = here.scheduler(bare)
    worker, campaign = here.worker(address, bare), here.campaign(address, 1)
    said = campaign.communicate(timeout=600)[1].splitlines()[-1]
    assert campaign.returncode == 3
    assert said.startswith("homonym: every worker needs Homonym installed, and tcp://127.0.0.1:")
    assert said.endswith("cannot import it: no homonym here")
    assert not has_ended(worker)


@pytest.mark.parametrize("env", [{}, {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": "missing.pem"}])
def test_tls_without_certificates_exits_2(tmp_path, env):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tls://127.0.0.1:{ours.getsockname()[1]}"
        result = homonym("fuzz", "numba", "--scheduler", address, cwd=tmp_path, env=env)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "distributed.comm.tls.ca-file" in result.stderr


@pytest.mark.slow
def test_a_scheduler_that_is_not_there_exits_3(tmp_path):
    with socket.socket() as ours:  # Bound, so that no one else has the port, but not listening.
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        result = homonym("fuzz", "numba", "--scheduler", address, cwd=tmp_path)
    assert (result.returncode, "cannot connect" in result.stderr) == (3, True)
    assert list(tmp_path.iterdir()) == []
