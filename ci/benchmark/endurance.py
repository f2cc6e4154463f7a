"""What a campaign that is left running has to survive: hours, kills, and a large store."""

import contextlib
import json
import os
import random
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import psutil

from homonym.campaign import store

HOMONYM = [sys.executable, "-m", "homonym"]


def soak(out: Path, minutes: float = 60, jobs: int = 1, seed: int = 1) -> None:
    """One campaign over all targets, with the memory of its coordinator and jobs."""
    options = ["--time", f"{minutes}m", "--jobs", str(jobs), "--seed", str(seed), "--out", str(out)]
    with subprocess.Popen([*HOMONYM, "fuzz", *options]) as campaign:
        coordinator = psutil.Process(campaign.pid)
        for sixth in range(1, 7):
            time.sleep(10 * minutes - 1)  # So that the last look comes before the end.
            sizes = [p.memory_info().rss >> 20 for p in (coordinator, *coordinator.children())]
            print(f"after {sixth * minutes / 6:g} minutes: {sizes} MiB", flush=True)


def kills(count: int = 20, seed: int = 1, longest: float = 20) -> None:
    """Kill -9 the coordinator at random moments, and check the store and the machine after each."""
    source, reported = random.Random(seed), set[str]()
    lost = duplicated = survivors = cases = 0
    with tempfile.TemporaryDirectory() as name:
        out, temporary = Path(name, "out"), Path(name, "tmp")
        temporary.mkdir()
        command = [*HOMONYM, "fuzz", "numba", "mlir-gpu", "--seed", str(seed), "--out", str(out)]
        env = os.environ | {"TMPDIR": str(temporary)}
        for _ in range(count):
            with subprocess.Popen([*command, "--time", "1h"], env=env, stderr=subprocess.PIPE) as c:
                time.sleep(source.uniform(0, longest))
                c.kill()
            time.sleep(2)
            survivors += sum(1 for _ in _using(temporary))
            folders = {file.parent.name for file in out.glob("findings/*/report.md")}
            reported |= {id_ for id_ in folders if not id_.endswith("-new")}
            if folders:
                with store.read_only(out) as opened:
                    stored = [record.id for record in opened.records() if record.finding]
                    state = opened.state()
                assert state
                before, cases = cases, sum(totals.cases for totals in state.targets.values())
                lost += len(reported - set(stored))
                if cases < before:
                    lost += 1
                duplicated += len(folders - set(stored))
        last = subprocess.run([*command, "--time", "5s", "--json"], env=env, capture_output=True)
        ids = [finding["id"] for finding in json.loads(last.stdout)["findings"]]
        lost, duplicated = lost + len(reported - set(ids)), duplicated + len(ids) - len(set(ids))
        litter = len(list(temporary.iterdir()))
    print(
        f"{count} kills, {cases} cases, {len(ids)} findings: {lost} lost, {duplicated} duplicated"
    )
    print(f"{survivors} processes and {litter} temporary folders left behind")


def _using(temporary: Path) -> Iterator[psutil.Process]:
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("TMPDIR", "").startswith(str(temporary)):
                yield process


def large_store(campaign: Path, cases: int = 1_000_000) -> None:
    """Pad a copy of a campaign with digests and samples, then time a resume and a report."""
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, store.DATABASE)
        with contextlib.closing(sqlite3.connect(campaign / store.DATABASE)) as real:
            real.execute("VACUUM INTO ?", [str(path)])
        with contextlib.closing(sqlite3.connect(path)) as padded, padded:
            digests = ([os.urandom(12).hex()] for _ in range(cases))
            padded.executemany("INSERT INTO cases VALUES (?)", digests)
            samples = (store.Sample(2 * n, 2 * n, {"numba": 4 * n}) for n in range(cases // 4))
            rows = ([msgspec.json.encode(sample)] for sample in samples)
            padded.execute("DELETE FROM samples")
            padded.executemany("INSERT INTO samples (sample) VALUES (?)", rows)
        print(f"{path.stat().st_size >> 20} MiB")
        for words in (["fuzz", "numba", "--time", "0.01s", "--out", name], ["report", name]):
            wall, cpu = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            status = subprocess.run([*HOMONYM, *words], capture_output=True).returncode
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
            print(f"{words[0]}: status {status}, {time.monotonic() - wall:.1f} s, {cpu:.1f} CPU-s")
