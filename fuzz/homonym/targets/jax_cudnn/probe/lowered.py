"""Depth `lowered`: the StableHLO that JAX emits for CUDA. Plain jax is enough."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from .arrays import Array
from .hlo import HloModule, read_hlo
from .interpreter import run_hlo

_CALLEES = re.compile(r"(?:to_apply|body|condition|_computations?)=(\{[^}]*\}|[^,\s]+)")


def lower(fn: Callable[..., Any], args: Sequence[Array], device: Any = None) -> Any:
    """Every argument stays a parameter, used or not. Only a lowering for a device compiles."""
    sharding = device and jax.sharding.SingleDeviceSharding(device)
    arrays = map(np.asarray, args)
    specs = [jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding) for x in arrays]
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


def fusions_requested(hlo_text: str) -> int:
    """Once for each call site. Only the lines that call anything are worth parsing."""
    totals, name = {"": 0}, ""
    for line in hlo_text.splitlines():  # Callees are printed first.
        if line.endswith("{") and not line.startswith(" "):
            name = line.removeprefix("ENTRY ").split()[0].lstrip("%")
            totals[name] = 0
        elif 'custom_call_target="__cudnn$fusion"' in line:
            totals[name] += 1
        else:
            callees = (c for found in _CALLEES.findall(line) for c in re.findall(r"[\w.-]+", found))
            totals[name] += sum(totals.get(callee, 0) for callee in callees)
    return totals[name]
