"""Finds the tools of the pipeline."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# Debian's names, newest first.
_OPTS = ("mlir-opt", *(f"mlir-opt-{major}" for major in range(40, 18, -1)))


class Tools(NamedTuple):
    opt: str
    translate: str
    version: str


@functools.cache
def find_tools(opt: str | None) -> Tools:
    """`opt` or else the newest on PATH, with its translator. Raises FileNotFoundError."""
    opt = opt or next(filter(shutil.which, _OPTS), None)
    if opt is None:
        raise FileNotFoundError("there is no mlir-opt on PATH")
    banner = subprocess.run(
        [opt, "--version"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
    )
    version = re.search(r"LLVM version ((\d+)\S*)", banner.stdout)
    if version is None:
        raise FileNotFoundError(f"{opt} is no MLIR tool: its --version names no LLVM version")
    folder, name = os.path.split(opt)
    beside = ["mlir-translate"]
    if "opt" in name:
        beside.insert(0, "translate".join(name.rsplit("opt", 1)))
    candidates = [os.path.join(folder, other) for other in beside]
    candidates.insert(len(beside) if folder else 1, f"mlir-translate-{version[2]}")
    translate = next(filter(shutil.which, [*candidates, "mlir-translate"]), None)
    if translate is None:
        raise FileNotFoundError(f"there is no mlir-translate beside {opt} or on PATH")
    return Tools(opt, translate, version[1])


def find_ptxas() -> str | None:
    """Puts the one from NVIDIA's wheel first on PATH, where mlir-opt looks for it."""
    wheels = (path for entry in sys.path for path in sorted(Path(entry).glob("nvidia/*/bin/ptxas")))
    if ptxas := next(wheels, None):
        os.environ["PATH"] = f"{ptxas.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    return shutil.which("ptxas")


def fingerprint(executables: list[str]) -> str:
    """Of the tools and the LLVM libraries that they load, where most of a compiler may live."""
    paths = [Path(shutil.which(name) or name) for name in executables]
    if shutil.which("ldd"):
        listing = subprocess.run(["ldd", *paths], capture_output=True, text=True).stdout
        paths += map(Path, sorted(set(re.findall(r"lib(?:MLIR|LLVM)\S* => (/.*) \(", listing))))
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            # A linker puts the build id, a hash of the whole, at the start.
            digest.update(b"%d %s" % (path.stat().st_size, file.read(16 << 20)))
    return digest.hexdigest()[:16]
