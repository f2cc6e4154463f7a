"""What a pool of two jobs and a Dask cluster give, beside two independent campaigns."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from endurance import HOMONYM


def scaling(target: str = "jax", cases: int = 120, rounds: int = 2) -> None:
    """Each way runs the same cases, as shards. It needs two idle cores.

    Choose a target with few findings: two campaigns would each minimize what a pool does once.
    """
    seconds = dict.fromkeys(["two campaigns", "two jobs", "Dask"], 0.0)
    with tempfile.TemporaryDirectory() as name, _cluster(Path(name)) as address:
        ways = {
            "two campaigns": [["--jobs", "1", "--shard", f"{n}/2"] for n in (1, 2)],
            "two jobs": [["--jobs", "2", "--shard", "1/1"]],
            "Dask": [["--scheduler", address, "--shard", "1/1"]],
        }
        busy = dict.fromkeys(ways, 0.0)
        for seed in range(rounds):
            for way, options in ways.items():
                command = [*HOMONYM, "fuzz", target, "--json", "--cases", str(cases)]
                wall, cpu = _together([[*command, "--seed", str(seed), *o] for o in options], name)
                seconds[way] += wall
                busy[way] += cpu
    for way, wall in seconds.items():
        print(f"{way}: {wall:.0f} s, {busy[way]:.0f} CPU-s, {busy[way] / wall:.2f} cores")
    print(f"two jobs: {seconds['two campaigns'] / seconds['two jobs']:.0%} of two campaigns")
    print(f"Dask: {seconds['two jobs'] / seconds['Dask']:.0%} of two jobs")


def _together(commands: list[list[str]], folder: str) -> tuple[float, float]:
    started, pipe = time.monotonic(), subprocess.PIPE
    runs = [
        subprocess.Popen(c, cwd=folder, stdout=pipe, stderr=subprocess.DEVNULL) for c in commands
    ]
    summaries = [json.loads(run.communicate()[0]) for run in runs]
    return time.monotonic() - started, sum(summary["cpu_seconds"] for summary in summaries)


@contextlib.contextmanager
def _cluster(folder: Path) -> Iterator[str]:
    dask, file = [sys.executable, "-m", "dask"], folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    common += ["--scheduler-file", str(file)]
    worker = [*dask, "worker", *common, "--nthreads", "1", "--no-nanny"]
    commands = [[*dask, "scheduler", *common, "--port", "0"], worker, worker]
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        while not file.exists():
            time.sleep(0.5)
        time.sleep(5)
        yield json.loads(file.read_text())["address"]
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()
