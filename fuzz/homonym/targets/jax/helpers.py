"""Helpers and patches for JAX scripts. Nothing imports this: scripts copy what they use."""

import os
from collections.abc import Callable
from functools import partial  # noqa: F401
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax._src.interpreters import mlir
from ml_dtypes import bfloat16  # noqa: F401


def repeat(times: int, layer: Callable[..., Any], first: Any, *rest: Any) -> Any:
    return lax.scan(lambda x, _: (layer(x, *rest), None), first, length=times)[0]


def scan(step: Callable[..., Any], carried: Any, scanned: Any, *rest: Any, **options: Any) -> Any:
    def turn(state: Any, rows: Any) -> Any:
        results = jax.tree.leaves(step(*state, *rows, *rest))
        return tuple(results[: len(state)]), results[len(state) :]

    results = jax.tree.leaves(lax.scan(turn, carried, scanned, **options))
    return tuple(results) if len(results) > 1 else results[0]


def gradient(model: Callable[..., Any], argument: int, *args: Any) -> Any:
    return jax.grad(lambda *xs: jnp.sum(model(*xs)), argument)(*args)


def derivative(model: Callable[..., Any], argument: int, tangent: Any, *args: Any) -> Any:
    before, value, after = args[:argument], args[argument], args[argument + 1 :]
    return jax.jvp(lambda x: model(*before, x, *after), [value], [tangent])[1]


def with_scaled_vjp(function: Callable[..., Any], factor: int) -> Any:
    wrapped = jax.custom_vjp(lambda *xs: function(*xs))
    wrapped.defvjp(lambda *xs: jax.vjp(function, *xs), lambda pull, out: pull(factor * out))
    return wrapped


def through_export(function: Callable[..., Any], *args: Any) -> Any:
    types = (jax.ShapeDtypeStruct(x.shape, x.dtype) for x in args)
    return jax.export.export(jax.jit(function), platforms=["cpu", "cuda"])(*types).call(*args)


def least(dtype: Any) -> Any:
    return np.array(np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf, dtype)


def greatest(dtype: Any) -> Any:
    return np.array(np.iinfo(dtype).max if dtype.kind in "iu" else np.inf, dtype)


TRACED: list[Any] = []


def trace_many_functions() -> None:
    """Half of what JAX's smaller caches hold, so that twice displaces all but what is in use."""
    functions = [jax.jit(lambda x: x) for _ in range(1100)]
    TRACED.append(jax.jit(lambda x: [function(x) for function in functions]))
    TRACED[-1].lower(1.0)


def allow_gpu() -> None:
    """Only now, in the process that runs the case: CUDA does not survive a fork."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax.config.update("jax_platforms", "cpu,cuda")


def call_on_gpu(function: Callable[..., Any], *args: Any) -> Any:
    with jax.default_device(jax.devices("cuda")[0]):
        return function(*args)


def use_disk_cache() -> None:
    jax.config.update("jax_compilation_cache_dir", os.path.abspath("cache"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)


EVENTS: list[str] = []


def record_cache_events() -> None:
    jax.monitoring.register_event_listener(lambda event, **_: EVENTS.append(event.split("/")[-1]))


SYMBOLS: list[list[str]] = []


def record_symbols() -> None:
    lower = mlir.lower_jaxpr_to_module

    def record(*args: Any, **kwargs: Any) -> Any:
        result = lower(*args, **kwargs)
        SYMBOLS.append([op.attributes["sym_name"].value for op in result.module.body])
        return result

    mlir.lower_jaxpr_to_module = record


def no_ynn_fusions() -> None:
    os.environ["XLA_FLAGS"] = "--xla_cpu_experimental_ynn_fusion_type=-reduce"


def cache_off() -> None:
    jax.config.update("jax_enable_compilation_cache", False)


def never_cache() -> None:
    cache_off()
