"""Stages that each take one mechanism out of a compile, for use as patches."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from .modules import (
    fusion_calls,
    ops_named,
    parse_module,
    rename_symbol,
    symbol_of,
    symbols_in,
    unfuse,
    with_locations,
)
from .stages import Stage, optimize, outline, rename_around


def add_barriers(hidden: Iterable[Any]) -> None:
    for op in hidden:
        with ir.InsertionPoint.after(op), op.location:
            barrier = ir.Operation.create(
                "stablehlo.optimization_barrier", [op.result.type], [op.result]
            )
        op.result.replace_all_uses_except(barrier.result, barrier)


def behind_barriers(module: Any, hidden: Iterable[Any], stage: Stage) -> Any:
    """Runs a stage that cannot see from the users of the `hidden` ops to those ops."""
    add_barriers(hidden)
    module = parse_module(stage(with_locations(module)))
    for barrier in ops_named(module, "stablehlo.optimization_barrier"):
        for result, operand in zip(barrier.results, barrier.operands, strict=True):
            result.replace_all_uses_with(operand)
        barrier.erase()
    return module


def binary_user(dot: Any) -> str:
    users = [use.owner.operation for use in dot.result.uses]
    return str(users[0].name) if len(users) == 1 and len(users[0].operands) == 2 else ""


def outline_with_unique_names(text: str) -> str:
    """One kind of op at a time, and each fusion takes the first name that its module has free."""
    module, names = parse_module(text), set(symbols_in(text))
    for function in ops_named(module, "func.func"):
        rename_symbol(function, f"{symbol_of(function)}.held")
    for kind in sorted({binary_user(dot) for dot in ops_named(module, "stablehlo.dot_general")}):
        dots = ops_named(module, "stablehlo.dot_general")
        module = behind_barriers(module, [d for d in dots if binary_user(d) != kind], outline)
        for function in ops_named(module, "func.func"):
            if not symbol_of(function).endswith(".held"):
                stem = symbol_of(function).rstrip("0123456789")
                name = next(f"{stem}{n}" for n in itertools.count() if f"{stem}{n}" not in names)
                names.add(name)
                rename_symbol(function, f"{name}.held")
    for function in ops_named(module, "func.func"):
        rename_symbol(function, symbol_of(function).removesuffix(".held"))
    return with_locations(module)


def rename_all_around(*taken: str) -> Stage:
    """With its own names taken too, no function can be renamed to the name of another."""
    return lambda text: rename_around(*taken, *symbols_in(text))(text)


def is_ragged(op: Any) -> bool:
    keys = ("start_indices", "limit_indices", "strides")
    ranges = zip(*(op.attributes[key] for key in keys), strict=True)
    return any((limit - start) % stride for start, limit, stride in ranges)


def optimize_with_whole_dots(text: str) -> str:
    """Where a slice's extent may be no multiple of its stride, no slice is moved into a dot."""
    module = parse_module(text)
    ragged = any(map(is_ragged, ops_named(module, "stablehlo.slice")))
    # The optimizer makes such a slice itself, from a product with a pad between elements.
    spread = any(
        any(op.attributes["interior_padding"]) for op in ops_named(module, "stablehlo.pad")
    )
    dots = ops_named(module, "stablehlo.dot_general") if ragged or spread else []
    return with_locations(behind_barriers(module, dots, optimize))


def with_slices_apart(stage: Stage) -> Stage:
    """Nothing is merged into a slice whose extent is no multiple of its stride."""

    def guarded(text: str) -> str:
        module = parse_module(text)
        ragged = list(filter(is_ragged, ops_named(module, "stablehlo.slice")))
        return with_locations(behind_barriers(module, ragged, stage))

    return guarded


def with_opaque_bits(stage: Stage) -> Stage:
    """Nothing is inferred about the result of a bitwise op."""

    def guarded(text: str) -> str:
        module = parse_module(text)
        bitwise = [op for name in ("and", "xor") for op in ops_named(module, f"stablehlo.{name}")]
        return with_locations(behind_barriers(module, bitwise, stage))

    return guarded


def hide_broadcasts(text: str) -> str:
    module = parse_module(text)
    add_barriers(ops_named(module, "stablehlo.broadcast_in_dim"))
    return with_locations(module)


def hide_constants(text: str) -> str:
    module = parse_module(text)
    add_barriers(ops_named(module, "stablehlo.constant"))
    return with_locations(module)


def hide_what_is_sliced(text: str) -> str:
    module = parse_module(text)
    for op in ops_named(module, "stablehlo.slice"):
        with ir.InsertionPoint(op), op.location:
            whole = op.operands[0]
            barrier = ir.Operation.create("stablehlo.optimization_barrier", [whole.type], [whole])
        op.operands[0] = barrier.result
    return with_locations(module)


def row_major(value: Any) -> Any:
    order = ", ".join(map(str, reversed(range(value.type.rank))))
    layouts = ir.Attribute.parse(f"[dense<[{order}]> : tensor<{value.type.rank}xindex>]")
    target = {"call_target_name": ir.StringAttr.get("LayoutConstraint")}
    attributes = {**target, "operand_layouts": layouts, "result_layouts": layouts}
    return ir.Operation.create("stablehlo.custom_call", [value.type], [value], attributes)


def pin_fusion_layouts(text: str) -> str:
    """No layout reaches the body of a fusion from its neighbours."""
    module = parse_module(text)
    for call in fusion_calls(module):
        with ir.InsertionPoint(call), call.location:
            for n, operand in enumerate(call.operands):
                if operand.type.rank > 1:
                    call.operands[n] = row_major(operand).result
        if call.result.type.rank > 1:
            with ir.InsertionPoint.after(call), call.location:
                pinned = row_major(call.result)
            call.result.replace_all_uses_except(pinned.result, pinned)
    return with_locations(module)


def dot_axes(dot: Any) -> tuple[int, set[int]]:
    """How many axes are batched, and how many there are of each other kind."""
    numbers = stablehlo.DotDimensionNumbers(dot.attributes["dot_dimension_numbers"])
    batched, summed = len(numbers.lhs_batching_dimensions), len(numbers.lhs_contracting_dimensions)
    return batched, {summed, *(side.type.rank - batched - summed for side in dot.operands)}


def is_no_matrix_product(dot: Any) -> bool:
    return dot_axes(dot)[1] != {1}


def is_scalar_product(dot: Any) -> bool:
    return list(dot.result.type.shape[-2:]) == [1, 1]


def has_two_batch_axes(dot: Any) -> bool:
    return dot_axes(dot)[0] > 1


def fusions_whose_dot(module: Any, trait: Callable[[Any], bool]) -> list[Any]:
    def has_it(call: Any) -> bool:
        body = ir.SymbolTable(module.operation)[call.attributes["called_computations"][0].value]
        return any(map(trait, ops_named(body, "stablehlo.dot_general")))

    return list(filter(has_it, fusion_calls(module)))


def unfuse_if_the_dot(trait: Callable[[Any], bool]) -> Stage:
    def stage(text: str) -> str:
        module = parse_module(text)
        for call in fusions_whose_dot(module, trait):
            unfuse(call)
        return with_locations(module)

    return stage
