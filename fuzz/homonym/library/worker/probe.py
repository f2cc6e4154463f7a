"""Watches the symbols and cache entries of any function, whoever defined it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import caching, codegen
from numba.core.registry import cpu_target

from homonym.run.worker.channel import emit, observing
from homonym.targets.numba import probe

PACKAGES = probe.PACKAGES
describe = probe.describe

_CACHE = Path(os.environ["HOMONYM_CACHE"])
_folders: list[Path] = []
_serialized: list[str] = []


def warm() -> None:
    """Load what every compile needs. Compiling anything here would shift the uid counter."""
    _folders.extend(path for path in _CACHE.rglob("*") if path.is_dir())
    cpu_target.target_context.refresh()
    probe.wrap(caching.IndexDataCacheFile, "load", _load)
    probe.wrap(caching.IndexDataCacheFile, "save", _save)
    probe.wrap(codegen.CPUCodeLibrary, "add_ir_module", _add_module)
    probe.wrap(codegen.CPUCodeLibrary, "serialize_using_object_code", _serialize)
    probe.wrap(codegen.CPUCodegen, "unserialize_library", _unserialize)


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


def _load(file: Any, original: Callable[..., Any], key: Any) -> Any:
    entry = _entry(file, key)
    data = original(file, key)
    if data is not None:
        emit("Loaded", **entry)
        if Path(file._index_path).name.startswith("guf-"):
            emit("Shown", name="gufunc wrapper", text="")
    return data


def _save(file: Any, original: Callable[..., Any], key: Any, data: Any) -> None:
    entry = _entry(file, key)
    original(file, key, data)
    emit("Stored", **entry, symbols=_serialized)


def _add_module(library: Any, original: Callable[..., Any], module: Any) -> Any:
    """A compiled Python function, unlike its wrappers, returns through a pointer."""
    with observing():
        for function in module.functions:
            own = not function.is_declaration and function.linkage != "internal"
            if own and function.args and function.args[0].name.startswith("retptr"):
                probe.define(function.name, _without_addresses(module))
    return original(library, module)


def _without_addresses(module: Any) -> Any:
    """Code that makes an array holds the address of a Python object, which varies by process."""
    kept = [v for v in module.global_values if not v.name.startswith("numba.dynamic.globals.")]
    return SimpleNamespace(functions=module.functions, global_values=kept)


def _serialize(library: Any, original: Callable[..., Any]) -> Any:
    state = original(library)
    with observing():
        _serialized[:] = [function.name for function in library.get_defined_functions()]
    return state


def _unserialize(generator: Any, original: Callable[..., Any], state: Any) -> Any:
    with observing():
        if state[1] == "object" and b".numba.unresolved$" in state[2][0]:
            emit("Shown", name="unresolved reference", text="")
    return original(generator, state)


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
