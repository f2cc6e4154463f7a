"""Depth `lowered`: the StableHLO that JAX emits for CUDA. Plain jax is enough."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from .arrays import Array
from .hlo import HloModule, count_instructions, custom_call_target, read_hlo
from .interpreter import run_hlo


def lower(fn: Callable[..., Any], args: Sequence[Array], device: Any = None) -> Any:
    """Every argument stays a parameter, used or not. Only a lowering for a device compiles."""
    sharding = device and jax.sharding.SingleDeviceSharding(device)
    specs = [jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding) for x in args]
    jitted = jax.jit(fn, keep_unused=True, out_shardings=sharding)
    return jitted.trace(*specs).lower(lowering_platforms=("cuda",))


def hoisted_constants(stage: Any) -> list[Array]:
    """The captured arrays that JAX passes before the arguments of a Lowered or a Compiled."""
    holder = stage._lowering if isinstance(stage, jax.stages.Lowered) else stage._params
    return [np.asarray(x) for x in getattr(holder, "const_args", [])]


def lowered_hlo(lowered: Any) -> HloModule:
    return read_hlo(lowered.compiler_ir("hlo").as_hlo_module())


def run_lowered(lowered: Any, argument_sets: Sequence[Sequence[Array]]) -> list[list[Array]]:
    """Runs each fusion as a call to the symbol that it names."""
    return run_hlo(lowered_hlo(lowered), hoisted_constants(lowered), argument_sets)


def fusions_requested(lowered: Any) -> int:
    return count_instructions(
        lowered_hlo(lowered), lambda op: custom_call_target(op) == "__cudnn$fusion"
    )
