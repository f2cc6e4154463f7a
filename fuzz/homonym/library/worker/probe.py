"""The Numba probe, widened to the cache entries of any function, whoever defined it."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, codegen

from homonym.run.worker.channel import emit, observing
from homonym.targets.numba import probe

PACKAGES = probe.PACKAGES
describe = probe.describe

_CACHE = Path(os.environ["HOMONYM_CACHE"])
_folders: list[Path] = []
_serialized: list[str] = []


def warm() -> None:
    _folders.extend(path for path in _CACHE.rglob("*") if path.is_dir())
    probe.warm()
    files, libraries = caching.IndexDataCacheFile, codegen.CPUCodeLibrary
    load, save, serialize = files.load, files.save, libraries.serialize_using_object_code

    def watched_load(file: Any, key: Any) -> Any:
        entry = _entry(file, key)
        data = load(file, key)
        if data is not None:
            emit("Loaded", **entry)
        return data

    def watched_save(file: Any, key: Any, data: Any) -> None:
        entry = _entry(file, key)
        save(file, key, data)
        emit("Stored", **entry, symbols=_serialized)

    def watched_serialize(library: Any) -> Any:
        state = serialize(library)
        with observing():
            _serialized[:] = [function.name for function in library.get_defined_functions()]
        return state

    files.load, files.save = watched_load, watched_save
    libraries.serialize_using_object_code = watched_serialize


def is_refusal(error: BaseException) -> bool:
    """A case that ran alone has to run under any history."""
    return False


def restore_folders() -> None:
    """A preload that imports the library made its folders once, and the cache is emptied often."""
    for folder in _folders:
        folder.mkdir(parents=True, exist_ok=True)


def forbids_forks() -> bool:
    """Numba ends any child of a process whose OpenMP pool has started, and documents that."""
    try:
        return bool(numba.threading_layer() == "omp")
    except ValueError:
        return False


def _entry(file: Any, key: Any) -> dict[str, Any]:
    """An entry is named by its place and its key, so two cases that ask for it agree."""
    index = Path(file._index_path).resolve()
    if not index.is_relative_to(_CACHE):
        emit("Shown", name="foreign cache", text=str(index.parent))
        raise RuntimeError(f"{index.parent} is outside the private cache")
    with observing():
        name = hashlib.sha256(ascii((index.relative_to(_CACHE), key)).encode()).hexdigest()[:16]
    subject = {"construction": name, "signature": "", "label": "", "expression": ""}
    return {"subject": subject, "entry": name}
