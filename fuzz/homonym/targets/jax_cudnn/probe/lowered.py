"""Depth `lowered`: the StableHLO that JAX emits for CUDA. Plain jax is enough."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxlib.mlir import ir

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


def nested_operations(parent: Any) -> Iterator[Any]:
    for region in parent.regions:
        for block in region:
            for view in block:
                yield view.operation
                yield from nested_operations(view)


def module_functions(lowered: Any) -> list[tuple[str, Any]]:
    operations = (view.operation for view in lowered.compiler_ir("stablehlo").body)
    return [(op.attributes["sym_name"].value, op) for op in operations if op.name == "func.func"]


def symbols_named_by(operation: Any) -> list[str]:
    attributes = operation.attributes
    if "called_computations" in attributes:
        return [ir.FlatSymbolRefAttr(ref).value for ref in attributes["called_computations"]]
    return [attributes["callee"].value] if "callee" in attributes else []


def function_symbols(lowered: Any) -> list[tuple[str, str]]:
    """Each function's symbol with a fingerprint of its body, in module order.

    A callee counts by its own fingerprint, so no name or location changes a fingerprint.
    """
    functions = module_functions(lowered)
    by_name = dict(functions)
    known: dict[Any, str] = {}

    def fingerprint(function: Any) -> str:
        if function not in known:
            numbers: dict[Any, int] = {}
            rows: list[object] = []
            for op in (function, *nested_operations(function)):
                blocks = [block for region in op.regions for block in region]
                defined = [*op.results, *(value for block in blocks for value in block.arguments)]
                for value in defined:
                    numbers[value] = len(numbers)
                attributes = [
                    (name, str(op.attributes[name]))
                    for name in ([] if op is function else attribute_names(op))
                    if name not in ("callee", "called_computations")
                ]
                rows += [op.name, attributes, [str(value.type) for value in defined]]
                rows.append([numbers[value] for value in op.operands])
                rows.append([fingerprint(by_name[name]) for name in symbols_named_by(op)])
            known[function] = hashlib.sha256(repr(rows).encode()).hexdigest()[:16]
        return known[function]

    return [(name, fingerprint(function)) for name, function in functions]


def attribute_names(operation: Any) -> list[str]:
    return [operation.attributes[index].name for index in range(len(operation.attributes))]


def fusion_symbols(lowered: Any) -> list[tuple[str, str]]:
    """For each fusion, in module order: the function that holds it and the symbol it names."""
    return [
        (name, symbols_named_by(op)[0])
        for name, function in module_functions(lowered)
        for op in nested_operations(function)
        if op.name == "stablehlo.custom_call"
        and op.attributes["call_target_name"].value == "__cudnn$fusion"
    ]
