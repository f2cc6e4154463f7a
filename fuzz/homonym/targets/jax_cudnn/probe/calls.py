"""Calling a function at each depth. It is compiled once, however often it is called."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from .arrays import Array
from .compiled import compile_for_gpu, run_compiled
from .device import compile_for_device, run_on_device
from .graph import compile_graphs, run_graphs
from .lowered import lower, run_lowered
from .options import CompilerOptions

STAGES: dict[object, Any] = {}


def use_gpu() -> None:
    """Only now, in the process that runs the case: CUDA does not survive a fork."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax.config.update("jax_platforms", "cuda,cpu")


def call_staged(
    build: Callable[..., Any], run: Callable[..., Any], fn: Any, args: Sequence[Any], *rest: Any
) -> Any:
    arrays = [np.asarray(arg) for arg in args]
    key = (fn, *((x.dtype, x.shape) for x in arrays))
    if key not in STAGES:
        STAGES[key] = build(fn, arrays, *rest)
    (outputs,) = run(STAGES[key], [arrays])
    return tuple(outputs) if len(outputs) > 1 else outputs[0]


def at_depth_lowered(fn: Any, args: Sequence[Array], *unused: object) -> Any:
    return call_staged(lower, run_lowered, fn, args)


def at_depth_compiled(
    fn: Any, args: Sequence[Array], backend: str, options: CompilerOptions | None = None
) -> Any:
    return call_staged(compile_for_gpu, run_compiled, fn, args, backend, options)


def at_depth_graph(
    fn: Any, args: Sequence[Array], backend: str, options: CompilerOptions | None = None
) -> Any:
    return call_staged(compile_graphs, run_graphs, fn, args, options)


def at_depth_device(
    fn: Any, args: Sequence[Array], backend: str, options: CompilerOptions | None = None
) -> Any:
    return call_staged(compile_for_device, run_on_device, fn, args, backend, options)
