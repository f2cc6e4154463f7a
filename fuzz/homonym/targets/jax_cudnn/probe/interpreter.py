"""Runs an HLO module in NumPy, so that no result depends on XLA:CPU being right."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .arrays import Array, converted, element_dtype, widened
from .hlo import (
    CannotEvaluate,
    HloComputation,
    HloInstruction,
    HloModule,
    HloShape,
    callees_of,
    custom_call_target,
    integers_in,
)
from .operations import ELEMENTWISE_OPCODES, apply_operation, cublas_gemm

# By instruction name: what to run on the operands in place of the instruction itself.
Replacements = Mapping[str, Callable[[Sequence[Array]], Any]]


def hlo_reduce(op: HloInstruction, reducer: HloComputation, xs: Sequence[Array]) -> Any:
    """Accumulates in float64, whatever the reducer's own types."""
    steps = [i for i in reducer.instructions.values() if i.opcode not in ("parameter", "convert")]
    associative = ("add", "multiply", "maximum", "minimum", "and", "or", "xor")
    if len(steps) != 1 or steps[0].opcode not in associative or len(set(steps[0].operands)) != 2:
        raise CannotEvaluate(f"the reducer of %{op.name}")
    combine: Any = ELEMENTWISE_OPCODES[steps[0].opcode]
    axes = integers_in(op.attributes["dimensions"])
    return combine.reduce(widened(xs[0]), axes, initial=widened(xs[1])[()])


def run_instruction(
    op: HloInstruction,
    xs: Sequence[Any],
    shapes: Sequence[HloShape],
    module: HloModule,
    replacements: Replacements,
) -> Any:
    def call(index: int, arguments: Sequence[Any]) -> Any:
        return run_computation(module, callees_of(op)[index], arguments, replacements)

    if op.name in replacements:
        return replacements[op.name](xs)
    match custom_call_target(op) or op.opcode:
        case "fusion" | "call" | "__cudnn$fusion":
            return call(0, xs)
        case "async-start" | "fusion-start" | "call-start":
            return tuple(xs), call(0, xs)
        case "copy-start":
            return xs[0], xs[0]
        case "async-done" | "fusion-done" | "call-done" | "copy-done":
            return xs[0][1]
        case "copy" | "opt-barrier" | "add-dependency" | "LayoutConstraint":
            return xs[0]
        case "tuple":
            return tuple(xs)
        case "get-tuple-element":
            return xs[0][int(op.attributes["index"])]
        case "while":
            state = xs[0]
            while call(0, [state]):
                state = call(1, [state])
            return state
        case "conditional":
            branch, last = int(~xs[0] if xs[0].dtype == bool else xs[0]), len(xs) - 2
            branch = branch if 0 <= branch <= last else last
            return call(branch, [xs[1 + branch]])
        case "reduce":
            return hlo_reduce(op, module.computations[callees_of(op)[0]], xs)
        case "__cublas$gemm" | "__cublas$lt$matmul":
            return cublas_gemm(op, xs)
        case "AllocateBuffer":  # Uninitialized: an element that nothing writes must show.
            return np.full(op.shape.dims, np.nan)
        case target if op.opcode == "custom-call":
            raise CannotEvaluate(f"custom call {target}")
    return apply_operation(op, xs, shapes)


def run_computation(
    module: HloModule, name: str, arguments: Sequence[Any], replacements: Replacements
) -> Any:
    instructions, root = module.computations[name]
    values: dict[str, Any] = {}
    for op in instructions.values():
        if op.opcode == "parameter":
            value = arguments[int(op.literal)]
        else:
            xs = [values[operand] for operand in op.operands]
            shapes = [instructions[operand].shape for operand in op.operands]
            value = run_instruction(op, xs, shapes, module, replacements)
        if op.shape.element != "tuple":
            value = converted(np.asarray(value), op.shape.element)
            if value.shape != op.shape.dims:
                raise CannotEvaluate(f"%{op.name} has shape {value.shape}, not {op.shape.dims}")
        values[op.name] = value
    return values[root]


def run_hlo(
    module: HloModule,
    constants: Sequence[Array],
    argument_sets: Sequence[Sequence[Array]],
    replacements: Replacements | None = None,
) -> list[list[Array]]:
    """The flat list of outputs for each set of arguments."""
    entry = module.computations[module.entry].instructions.values()
    parameters = {
        int(op.literal): (op.shape.dims, element_dtype(op.shape.element))
        for op in entry
        if op.opcode == "parameter"
    }
    outputs = []
    for given in argument_sets:
        arguments = [*constants, *map(np.asarray, given)]
        if {i: (x.shape, x.dtype) for i, x in enumerate(arguments)} != parameters:
            raise CannotEvaluate(f"the arguments do not match the parameters {parameters}")
        with np.errstate(all="ignore"):
            result = run_computation(module, module.entry, arguments, replacements or {})
        outputs.append(
            [np.array(x, order="C") for x in (result if isinstance(result, tuple) else [result])]
        )
    return outputs
