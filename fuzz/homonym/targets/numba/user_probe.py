"""Watches Numba around a user's own code, in which any function may be compiled, in any way."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, codegen, errors, targetconfig
from numba.core.dispatcher import Dispatcher

from homonym.channel import emit, observing
from homonym.targets import private
from homonym.targets.numba import probe, refusals, skipping, watching, workarounds
from homonym.targets.numba.watching import function_of, likeness
from homonym.targets.private import digest

PACKAGES = probe.PACKAGES
describe = probe.describe

# What Numba does in a way of its own: random numbers, and the order of equal keys and of sets.
_UNLIKE_PYTHON = re.compile(r"_ZN5numba\w*(random|sort|setobject)|\.dtor\.set")
_loading: list[dict[str, Any]] = []  # The subject of the entry that is being rebuilt.


def warm() -> None:
    """Compiling anything here would shift the uid counter."""
    probe.load()
    probe.watch_code()
    watching.private_caches()
    probe.wrap(caching.Cache, "__init__", _create)
    probe.wrap(caching.IndexDataCacheFile, "load", _load)
    probe.wrap(caching.IndexDataCacheFile, "save", _save)
    probe.wrap(codegen.CPUCodegen, "unserialize_library", _unserialize)
    probe.wrap(codegen.CPUCodeLibrary, "add_ir_module", _add_module)
    probe.wrap(Dispatcher, "enable_caching", _enable_caching)
    probe.wrap(Dispatcher, "add_overload", _add_overload)
    probe.wrap(targetconfig.TargetConfig, "inherit_if_not_set", _inherit)


def watch_children() -> None:
    private.private_children(lambda: emit("Shown", name="own environment", text=""))


def patch(name: str) -> None:
    getattr(workarounds, name.replace("-", "_"))()


def switch(off: list[str], dumps: Path | None) -> None:
    skipping.switch(off, dumps is not None, _is_users)


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, errors.TypingError) or refusals.is_refusal(error)


def may_fork() -> bool:
    """Numba's own pool of threads, and TBB's, start anew in a child."""
    return len(os.listdir("/proc/self/task")) == 1 or _layer() in ("workqueue", "tbb")


def forked() -> None:
    """This process stands for a new interpreter, so it owns the OpenMP pool that none has used."""
    if _layer() == "omp":
        launch = sys.modules["numba.np.ufunc.omppool"].launch_threads
        ctypes.CFUNCTYPE(None, ctypes.c_int)(launch)(numba.config.NUMBA_NUM_THREADS)


def called() -> None:
    if _layer() == "omp":
        emit("Noted", trait="openmp")


def _layer() -> str | None:
    return getattr(sys.modules.get("numba.np.ufunc.parallel"), "_threading_layer", None)


def _is_users(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).partition(".")[0] != "numba"


def _create(cache: Any, original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    original(cache, *args, **kwargs)
    with observing():
        function = cache._py_func
        cache._cache_file.homonym_function = function
        if not private.is_private(cache._cache_path):
            emit("Shown", name="foreign cache", text=str(cache._cache_path))
        if isinstance(cache, caching.FunctionCache) and _is_users(function):
            emit("Shown", name="cached function", text=function_of(cache._cache_file))


def _enable_caching(dispatcher: Any, original: Callable[..., Any]) -> None:
    original(dispatcher)
    with observing():
        given = dispatcher.targetoptions.items()
        options = {name: sorted(v) if type(v) is set else likeness(v) for name, v in given}
        dispatcher._cache._cache_file.homonym_options = sorted(options.items())


def _subject(file: Any, key: Any) -> dict[str, Any]:
    function = getattr(file, "homonym_function", None)
    names, scope = (function.__code__.co_names, function.__globals__) if function else ((), {})
    place = os.path.relpath(file._index_path, private.PRIVATE[0])
    parts = {
        # A key holds the signature too. Equal keys may differ in the addresses that they print.
        "captures": digest((place, re.sub(r"0x[0-9a-f]+", "", ascii(key)))),
        "options": digest(getattr(file, "homonym_options", None)),
        "constants": digest(likeness((function, *map(scope.get, names)))),
    }
    return {
        "construction": digest(parts),
        "signature": "",
        "label": function_of(file),
        "expression": "",
        "parts": list(parts.items()),
    }


def _load(file: Any, original: Callable[..., Any], key: Any) -> Any:
    data = original(file, key)
    keys = [] if data is None else list(file._load_index())
    with observing():
        subject = _subject(file, next((known for known in keys if known == key), key))
        _loading[:] = [] if data is None else [subject]
        if data is None:
            emit("Missed", subject=subject, repeatable=False)
        elif _recurs(getattr(file, "homonym_function", None)):
            emit("Noted", trait="recursion-loaded")
    return data


def _recurs(function: Any) -> bool:
    uses = map(function.__globals__.get, function.__code__.co_names) if function else ()
    return any(isinstance(use, Dispatcher) and use.py_func is function for use in uses)


def _unserialize(generator: Any, original: Callable[..., Any], state: Any) -> Any:
    library = original(generator, state)
    if _loading:
        emit("Loaded", subject=_loading.pop(), entry=library.homonym_entry)
    return library


def _save(file: Any, original: Callable[..., Any], key: Any, data: Any) -> None:
    """The event comes first, since another process may load the entry at once."""
    with observing():
        for entry, symbols in probe.written[-1:]:
            emit("Stored", subject=_subject(file, key), entry=entry, symbols=symbols)
            emit("Counted", name="cache_writes", count=1)
        probe.written.clear()
    original(file, key, data)


def _add_module(library: Any, original: Callable[..., Any], module: Any) -> Any:
    with observing():
        if any(_UNLIKE_PYTHON.match(function.name) for function in module.functions):
            emit("Noted", trait="unlike-python")
    return original(library, module)


def _add_overload(dispatcher: Any, original: Callable[..., Any], compiled: Any) -> None:
    """Functions that a process holds itself have a scope of their own, as a script can see them."""
    original(dispatcher, compiled)
    with observing():
        if _is_users(dispatcher.py_func):
            code, body = dispatcher.py_func.__code__, digest(likeness(dispatcher))
            subject = {
                "construction": body,
                "signature": "",
                "label": f"{dispatcher.py_func.__qualname__} ({body[:4]})",
                "expression": f"{os.path.basename(code.co_filename)}:{code.co_name}",
            }
            symbol = compiled.fndesc.mangled_name
            emit("Defined", symbol=symbol, body=body, subject=subject, scope="held")


def _inherit(flags: Any, original: Callable[..., Any], name: str, **default: Any) -> None:
    was_set = flags.is_set(name)
    original(flags, name, **default)
    usual = probe.INHERITED.get(name)
    if usual is not None and not was_set and (getattr(flags, name) or False) != usual:
        emit("Noted", trait="inherited-flags")
