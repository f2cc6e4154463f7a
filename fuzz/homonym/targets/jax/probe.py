"""Watches JAX from inside a worker: the modules that it lowers, and its persistent cache."""

from __future__ import annotations

import hashlib
import importlib
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from jax._src import compilation_cache, compiler, hardware_utils, xla_bridge
from jax._src.interpreters import mlir
from jaxlib.mlir import ir

from homonym.channel import emit, observing, state
from homonym.targets.jax.gpu import first_gpu
from homonym.targets.jax.reach import all_passes, measuring, options_among

PACKAGES = ("jax", "jaxlib")

_SYMBOL = re.compile(r'@("(?:[^"\\]|\\.)*"|[-\w$.]+)')
_DUMPING = {
    "xla_dump_hlo_pass_re": ".+",  # Unlike ".*", this includes the passes that change nothing.
    "xla_dump_large_constants": True,
    "xla_dump_emitter_re": "",
}
_compiling: list[dict[str, str]] = []


def describe() -> dict[str, Any]:
    gpu = first_gpu()
    found = {"version": jax.__version__, **all_passes(jax.jit(abs).lower(1.0).compile)}
    if gpu.obstacle:
        deeper = f"No GPU is used, because {gpu.obstacle}" if gpu.is_visible else ""
        return {**found, "depth": "full", "deeper": deeper}
    return {**found, "depth": "device", "most_lanes": gpu.most_jobs}


def load() -> None:
    """What every process would load. No back end starts: after that, a fork hangs."""
    for dialect in ("mhlo", "builtin"):
        importlib.import_module(f"jaxlib.mlir.dialects.{dialect}")
    # Beside a GPU, a plugin must be loaded after the fork, by the process that will use it.
    if not hardware_utils.has_visible_nvidia_gpu():
        xla_bridge._discover_and_register_pjrt_plugins()


def warm(measures: bool = True) -> None:
    load()
    if measures:
        wrap(compiler, "backend_compile_and_load", measuring)
    wrap(mlir, "lower_jaxpr_to_module", _lower)
    wrap(compiler, "compile_or_get_cached", _compile)
    wrap(compilation_cache, "get_executable_and_time", _load)
    wrap(compilation_cache, "put_executable_and_time", _save)


def switch(off: list[str], dumps: Path | None) -> None:
    """`off` has XLA's passes, and after two dashes, flags that go back to their defaults."""

    def compile_(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        options = options_among(args, kwargs)
        own_folder = dict(options.env_option_overrides).get("xla_dump_to")
        switch_options(options, off, dumps)
        try:
            return original(*args, **kwargs)
        finally:
            if dumps and own_folder:  # The caller reads dumps too.
                shutil.copytree(dumps / str(state.step), own_folder, dirs_exist_ok=True)

    wrap(compiler, "compile_or_get_cached", compile_)


def switch_options(options: Any, off: list[str], dumps: Path | None) -> Any:
    with observing():
        given = dict(options.env_option_overrides)
        flags = {name: value for name, value in given.items() if f"--{name}" not in off}
        passes = [flags.get("xla_disable_hlo_passes"), *(p for p in off if p[:2] != "--")]
        if any(passes):
            flags["xla_disable_hlo_passes"] = ",".join(filter(None, passes))
        if dumps:
            flags |= {"xla_dump_to": str(dumps / str(state.step)), **_DUMPING}
        options.env_option_overrides = list(flags.items())
    return options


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
        code = _digest(f"{module} {sorted(options_among(args, kwargs).env_option_overrides)}")
        _compiling.append(_subject(module, code) | {"code": code})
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
