"""Helpers and remedies for JAX scripts. Nothing imports this: scripts copy what they use."""

import os
from collections.abc import Callable
from functools import partial  # noqa: F401
from typing import Any

import jax
import jax.numpy as jnp
from jax._src.interpreters import mlir
from ml_dtypes import bfloat16  # noqa: F401


def repeat(times: int, layer: Callable[..., Any], first: Any, *rest: Any) -> Any:
    return jax.lax.scan(lambda x, _: (layer(x, *rest), None), first, length=times)[0]


def over_rows(layer: Callable[..., Any], rows: Any, *rest: Any) -> Any:
    return jax.vmap(lambda row: layer(row, *rest))(rows)


def gradient(model: Callable[..., Any], argument: int, *args: Any) -> Any:
    return jax.grad(lambda *xs: jnp.sum(model(*xs)), argument)(*args)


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
