"""What `homonym audit` says of real libraries' caches, and what it costs as a cache grows."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer
from audit_workloads import ORDERS

from homonym.run.requirements import build

_WORKLOADS = Path(__file__).with_name("audit_workloads.py")
_POISONED, _FIXED = "pytensor==2.38.2", "pytensor==2.38.3"
_LIBRARIES = {
    _POISONED: ["numba==0.64.0"],
    _FIXED: ["numba==0.64.0"],
    "quantecon==0.13.1": [],
    "librosa==1.0.1": [],
    "aeon==1.6.0": [],
}
_MOST_MS = 20


def audit(
    keep: Annotated[Path | None, typer.Option(help="Keep the caches here, and reuse them.")] = None,
    largest: Annotated[int, typer.Option(help="Entries in the largest cache.")] = 5000,
) -> None:
    """Exits 1 on a false alarm, a missed collision, an unread file, or over 20 ms an entry."""
    with tempfile.TemporaryDirectory(dir=keep and keep.absolute().parent) as name:
        scratch = Path(name)
        caches, clean, is_met = (keep or scratch).absolute(), [], True
        for requirement in _LIBRARIES:
            for order in ["forks"] if requirement == _POISONED else ORDERS:
                cache = _filled(caches, requirement, order)
                result = _measured(f"{requirement} {order}", cache)
                is_met &= bool(result["findings"]) == (requirement == _POISONED)
                is_met &= not (result["unreadable"] or result["unused"])
                if requirement != _POISONED:
                    clean.append(cache)
        for size in (largest // 10, largest // 3, largest):
            tree, flat = scratch / "tree", scratch / "flat"
            _copy_caches(clean, tree, size)
            _copy_entries(_filled(caches, _FIXED, "forks"), flat, size)
            for label, cache in (("copies of every cache", tree), ("one folder", flat)):
                result = _measured(label, cache)
                is_met &= not (result["findings"] or result["unreadable"] or result["unused"])
                is_met &= 1000 * result["cpu_seconds"] / result["entries"] <= _MOST_MS
                shutil.rmtree(cache)
    raise typer.Exit(not is_met)


def _filled(caches: Path, requirement: str, order: str) -> Path:
    cache = caches / f"{requirement.replace('==', '-')}-{order}"
    if not cache.exists():
        python = build([requirement, *_LIBRARIES[requirement]], [], print)
        partial = cache.with_name(f"{cache.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        env = {"NUMBA_CACHE_DIR": str(partial), "PYTENSOR_FLAGS": f"base_compiledir={partial},cxx="}
        command = [python, str(_WORKLOADS), requirement.partition("==")[0], order]
        subprocess.run(command, env={**os.environ, **env}, check=True)
        partial.rename(cache)
    return cache


def _copy_caches(caches: list[Path], folder: Path, size: int) -> None:
    """Every symbol of a copied cache is shared, so every body is read: the worst case."""
    for number, cache in enumerate(itertools.cycle(caches)):
        shutil.copytree(cache, folder / str(number), copy_function=os.link)
        size -= len(list(cache.rglob("*.nbc")))
        if size <= 0:
            return


def _copy_entries(cache: Path, folder: Path, size: int) -> None:
    """PyTensor's entries under new keys, as if for new graphs. A process may load any two."""
    folder.mkdir()
    indexes = itertools.cycle(sorted(cache.rglob("*.nbi")))
    for number, index in zip(range(size), indexes, strict=False):
        old, new = re.findall(r"[0-9a-f]{64}", index.name)[0], f"{number:064x}"
        rows = index.read_bytes().replace(old.encode(), new.encode())
        (folder / index.name.replace(old, new)).write_bytes(rows)
        for entry in index.parent.glob(f"{index.stem}.*.nbc"):
            os.link(entry, folder / entry.name.replace(old, new))


def _measured(label: str, cache: Path) -> Any:
    command = [sys.executable, "-m", "homonym", "audit", "--json", str(cache)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds = result["cpu_seconds"] = usage.ru_utime + usage.ru_stime
    print(
        f"{label:28} {result['entries']:5} entries, {len(result['findings'])} findings, "
        f"{result['undecided']:2} undecided, {result['unreadable']} unreadable: {seconds:5.1f} s, "
        f"{1000 * seconds / result['entries']:4.1f} ms an entry, "
        f"largest process {usage.ru_maxrss >> 10} MiB",
        flush=True,
    )
    return result


if __name__ == "__main__":
    typer.run(audit)
