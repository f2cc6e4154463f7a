"""Identifies a compiler by what is installed, since a patched build keeps its version label."""

from __future__ import annotations

import hashlib
import importlib.util
import os
from collections.abc import Iterable
from pathlib import Path

_CODE = (".py", ".so", ".dylib", ".bc")
# Of a larger file, only the size and both ends are read. A native library has its build id there.
_WHOLE_BYTES = 8 << 20


def fingerprint(packages: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for package in packages:
        spec = importlib.util.find_spec(package)
        roots = spec and spec.submodule_search_locations
        for root in roots or ():
            for folder, folders, names in os.walk(root):
                folders[:] = sorted(set(folders) - {"tests", "__pycache__"})
                for name in sorted(name for name in names if name.endswith(_CODE)):
                    path = Path(folder, name)
                    digest.update(f"{path.relative_to(root)} {path.stat().st_size}".encode())
                    digest.update(_sample(path))
    return digest.hexdigest()[:16]


def _sample(path: Path) -> bytes:
    with path.open("rb") as file:
        if path.stat().st_size <= _WHOLE_BYTES:
            return file.read()
        head = file.read(_WHOLE_BYTES // 2)
        file.seek(-_WHOLE_BYTES // 2, os.SEEK_END)
        return head + file.read()
