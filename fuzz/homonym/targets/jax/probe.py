"""Watches JAX from inside a worker: the modules that it lowers, and its persistent cache."""

from __future__ import annotations

import hashlib
import importlib
import re
from collections.abc import Callable
from typing import Any

import jax
from jax._src import compilation_cache, compiler, hardware_utils, xla_bridge
from jax._src.interpreters import mlir
from jaxlib.mlir import ir

from homonym.run.worker.channel import emit, observing

PACKAGES = ("jax", "jaxlib")

_SYMBOL = re.compile(r'@("(?:[^"\\]|\\.)*"|[-\w$.]+)')
_compiling: list[dict[str, str]] = []


def describe() -> dict[str, str]:
    return {"version": jax.__version__, "depth": "full"}


def load() -> None:
    """What every process would load. No back end starts: after that, a fork hangs."""
    for dialect in ("mhlo", "builtin"):
        importlib.import_module(f"jaxlib.mlir.dialects.{dialect}")
    # Beside a GPU, a plugin must be loaded after the fork, by the process that will use it.
    if not hardware_utils.has_visible_nvidia_gpu():
        xla_bridge._discover_and_register_pjrt_plugins()


def warm() -> None:
    load()
    wrap(mlir, "lower_jaxpr_to_module", _lower)
    wrap(compiler, "compile_or_get_cached", _compile)
    wrap(compilation_cache, "get_executable_and_time", _load)
    wrap(compilation_cache, "put_executable_and_time", _save)


def is_refusal(error: BaseException) -> bool:
    unimplemented = str(error).startswith("UNIMPLEMENTED:")
    return isinstance(error, NotImplementedError) or (
        isinstance(error, jax.errors.JaxRuntimeError) and unimplemented
    )


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _subject(module: Any, construction: str) -> dict[str, str]:
    label = f"module {module.operation.attributes['sym_name'].value} ({construction[:6]})"
    return {
        "construction": construction,
        "signature": "its types",
        "label": label,
        "expression": "",
    }


def _lower(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Names are local to a module, so they must be stable only between identical modules."""
    result = original(*args, **kwargs)
    with observing():
        module = result.module
        symbols = [op.attributes["sym_name"].value for op in module.body]
        numbers: dict[str, int] = {}
        text = _SYMBOL.sub(lambda m: f"@{numbers.setdefault(m[1], len(numbers))}", str(module))
        # A function's location holds the name that the program gave it.
        shape = _digest(text + repr([args[:1], *(str(op.location) for op in module.body)]))
        subject, stem = _subject(module, shape), " ".join(symbols)
        emit("Defined", symbol="main", body=shape, subject=subject, stem=stem, scope=shape)
        for symbol in symbols:
            emit("Defined", symbol=symbol, body=shape, scope=shape)
    return result


def _compile(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with observing():
        (module,) = (arg for arg in (*args, *kwargs.values()) if isinstance(arg, ir.Module))
        _compiling.append(_subject(module, _digest(str(module))))
    try:
        return original(*args, **kwargs)
    finally:
        _compiling.pop()


def _load(original: Callable[..., Any], key: str, *args: Any, **kwargs: Any) -> Any:
    found = original(key, *args, **kwargs)
    with observing():
        if found[0] is None:
            emit("Missed", subject=_compiling[-1], repeatable=True)
        else:
            emit("Loaded", subject=_compiling[-1], entry=key)
    return found


def _save(original: Callable[..., Any], key: str, *args: Any, **kwargs: Any) -> None:
    original(key, *args, **kwargs)
    with observing():
        if jax.config.jax_compilation_cache_dir and jax.config.jax_enable_compilation_cache:
            emit("Stored", subject=_compiling[-1], entry=key)
