"""Each HLO instruction that runs no computation, as nodes of a graph."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from homonym.case import limits
from homonym.importing.builder import ELEMENTS, BodyBuilder, Held, Lacking
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.reference import Type
from homonym.targets.jax_cudnn.probe.hlo import HloInstruction, HloShape, integers_in, numbers_of
from homonym.targets.jax_cudnn.probe.indexing import GATHER_ATTRIBUTES
from homonym.targets.jax_cudnn.probe.windows import window_fields

Rule = Callable[..., Held]  # Takes the builder, the instruction, and each operand.
RULES: dict[str, Rule] = {}

_BROADCASTING = {
    **{name: name for name in ("add", "abs", "and", "or", "xor", "not", "sign", "floor", "ceil")},
    **{name: name for name in ("log", "sqrt", "rsqrt", "tanh", "erf", "logistic", "tan")},
    "subtract": "sub",
    "multiply": "mul",
    "maximum": "max",
    "minimum": "min",
    "negate": "neg",
    "exponential": "exp",
    "exponential-minus-one": "expm1",
    "log-plus-one": "log1p",
    "sine": "sin",
    "cosine": "cos",
    "popcnt": "popcount",
    "count-leading-zeros": "clz",
    "round-nearest-afz": "round",
    "round-nearest-even": "rint",
    "shift-left": "shl",
    "select": "select",
}
_OF_ONE_SHAPE = {"power": "pow", "remainder": "rem", "shift-right-logical": "shr_logical"}
ON_BOOLS = {"add": "or", "maximum": "or", "multiply": "and", "minimum": "and"}
_FLOAT_BITS = {(8, 7): "bf16", (5, 10): "f16", (8, 23): "f32", (11, 52): "f64"}


def type_of(shape: HloShape) -> Type:
    if shape.element not in ELEMENTS:
        raise Lacking(f"the element type {shape.element}")
    if math.prod(max(size, 1) for size in shape.dims) > limits.ELEMENTS:
        raise Lacking(f"a value of over {limits.ELEMENTS} elements; try smaller shapes")
    return Type(ELEMENTS[shape.element], shape.dims)


def _rule(*opcodes: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(opcodes, rule))
        return rule

    return register


@_rule(*_BROADCASTING)
def _elementwise(b: BodyBuilder, op: HloInstruction, *args: Held) -> Held:
    dtype = type_of(op.shape).dtype
    if op.opcode in ("maximum", "minimum"):  # JAX starts many an extreme from an infinity.
        loser = -math.inf if op.opcode == "maximum" else math.inf
        if len(others := [arg for arg in args if arg.number != loser]) == 1:
            return others[0]
    name = ON_BOOLS.get(op.opcode) if dtype == "bool" else None
    return b.each(name or _BROADCASTING[op.opcode], args, dtype)


@_rule(*_OF_ONE_SHAPE)
def _of_one_shape(b: BodyBuilder, op: HloInstruction, *args: Held) -> Held:
    if op.opcode == "power" and args[0].dtype not in legal.FLOATS:
        raise Lacking("power of integers")
    return b.op(_OF_ONE_SHAPE[op.opcode], args, type_of(op.shape))


@_rule("divide")
def _divide(b: BodyBuilder, op: HloInstruction, x: Held, y: Held) -> Held:
    if x.dtype in legal.FLOATS:
        return b.each("div", [x, y], x.dtype)
    return b.op("idiv", [x, y], type_of(op.shape))


@_rule("shift-right-arithmetic")
def _shift(b: BodyBuilder, op: HloInstruction, x: Held, y: Held) -> Held:
    if x.dtype not in legal.SIGNED:
        raise Lacking("an arithmetic shift of an unsigned integer")
    return b.each("shr", [x, y], x.dtype)


@_rule("clamp")
def _clamp(b: BodyBuilder, op: HloInstruction, low: Held, x: Held, high: Held) -> Held:
    return b.op("clamp", [low, x, high], type_of(op.shape))


@_rule("compare")
def _compare(b: BodyBuilder, op: HloInstruction, *args: Held) -> Held:
    name = op.attributes["direction"].lower()
    # XLA prints these only where they are not the dtype's own.
    if order := op.attributes.get("type") or op.attributes.get("order"):
        raise Lacking(f"a comparison of {args[0].dtype} as {order}")
    if args[0].dtype == "bool" and name not in ("eq", "ne"):
        args = tuple(b.converted(arg, "int8") for arg in args)
    if name in ("eq", "ne") and args[1].number in (math.inf, -math.inf):
        # An infinity admits any value, so it would leave even a small number in doubt.
        below = args[1].number == -math.inf
        name = {"eq": "lt" if below else "gt", "ne": "ge" if below else "le"}[name]
        most = legal.LARGEST[args[0].dtype]
        return b.each(name, [args[0], b.scalar(-most if below else most, args[0].dtype)], "bool")
    return b.each(name, args, "bool")


@_rule("is-finite")
def _is_finite(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    largest = b.scalar(legal.LARGEST[x.dtype], x.dtype)
    return b.each("le", [b.each("abs", [x], x.dtype), largest], "bool")


@_rule("convert")
def _convert(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    return b.converted(x, type_of(op.shape).dtype)


@_rule("reduce-precision")
def _fewer_bits(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    bits = (numbers_of(op, "exponent_bits")[0], numbers_of(op, "mantissa_bits")[0])
    if bits not in _FLOAT_BITS:
        raise Lacking(f"reduce-precision to e{bits[0]}m{bits[1]}")
    return b.converted(b.converted(x, ELEMENTS[_FLOAT_BITS[bits]]), x.dtype)


@_rule("bitcast-convert")
def _bitcast(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    dtype = type_of(op.shape).dtype
    if x.shape != op.shape.dims:
        raise Lacking("bitcast-convert to another width")
    return x if x.dtype == dtype else b.each("bitcast", [x], dtype, dtype=dtype)


@_rule("iota")
def _iota(b: BodyBuilder, op: HloInstruction) -> Held:
    (dtype, shape), axis = type_of(op.shape), numbers_of(op, "iota_dimension")
    return b.op("iota", [], Type(dtype, shape), dtype=dtype, shape=shape, axis=axis)


def transposed(b: BodyBuilder, x: Held, order: Sequence[int]) -> Held:
    if list(order) == sorted(order):
        return x
    shape = tuple(x.shape[axis] for axis in order)
    return b.op("transpose", [x], Type(x.dtype, shape), ints=order)


def reshaped(b: BodyBuilder, x: Held, shape: tuple[int, ...]) -> Held:
    return x.with_other_units(shape) or b.op("reshape", [x], Type(x.dtype, shape), shape=shape)


@_rule("broadcast")
def _broadcast(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    axes = numbers_of(op, "dimensions")
    return transposed(b, x, np.argsort(axes).tolist()).broadcast(op.shape.dims, sorted(axes))


@_rule("reshape")
def _reshape(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    return reshaped(b, x, op.shape.dims)


@_rule("transpose")
def _transpose(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    return transposed(b, x, numbers_of(op, "dimensions"))


@_rule("reverse")
def _reverse(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    axes = sorted(numbers_of(op, "dimensions"))
    return b.op("reverse", [x], type_of(op.shape), axes=axes) if axes else x


@_rule("slice")
def _slice(b: BodyBuilder, op: HloInstruction, x: Held) -> Held:
    ranges = [(*integers_in(t), 1)[:3] for t in re.findall(r"\[(.*?)\]", op.attributes["slice"])]
    ends = [(low, size - end, step) for (low, end, step), size in zip(ranges, x.shape, strict=True)]
    cut = [axis for axis, each in enumerate(ends) if each != (0, 0, 1)]
    if not cut:
        return x
    if len(cut) == 1 and op.shape.dims[cut[0]]:
        return b.op("slice", [x], type_of(op.shape), ints=[cut[0], *ends[cut[0]]])
    low, high, strides = zip(*ends, strict=True)
    return b.op("crop", [x], type_of(op.shape), low=low, high=high, strides=strides)


@_rule("pad")
def _pad(b: BodyBuilder, op: HloInstruction, x: Held, fill: Held) -> Held:
    widths = [(*integers_in(t), 0)[:3] for t in op.attributes.get("padding", "0_0").split("x")]
    if not np.any(widths):
        return x
    low, high, gaps = zip(*widths, strict=True)
    padded = b.op("pad_with", [x, fill], type_of(op.shape), low=low, high=high, interior=gaps)
    if not any(gaps) and min(*low, *high) >= 0:
        b.margins[padded.id] = x, fill.number, low, high
    return padded


@_rule("concatenate")
def _concatenate(b: BodyBuilder, op: HloInstruction, *pieces: Held) -> Held:
    return b.op("concatenate", pieces, type_of(op.shape), axis=numbers_of(op, "dimensions"))


def note_index(b: BodyBuilder, index: Held, size: int) -> None:
    for param in index.origins:
        b.draft.bounds[param] = min(b.draft.bounds.get(param, size), size)


def _starts(b: BodyBuilder, x: Held, starts: Sequence[Held]) -> list[Held]:
    for start, size in zip(starts, x.shape, strict=True):
        note_index(b, start, size)
    is_mixed = len({start.dtype for start in starts}) > 1
    return [b.converted(start, "int64") if is_mixed else start for start in starts]


@_rule("dynamic-slice")
def _dynamic_slice(b: BodyBuilder, op: HloInstruction, x: Held, *starts: Held) -> Held:
    args = [x, *_starts(b, x, starts)]
    return b.op("dynamic_slice", args, type_of(op.shape), sizes=op.shape.dims, mode="clamped")


@_rule("dynamic-update-slice")
def _dynamic_update(b: BodyBuilder, op: HloInstruction, x: Held, part: Held, *starts: Held) -> Held:
    args = [x, part, *_starts(b, x, starts)]
    return b.op("dynamic_update_slice", args, type_of(op.shape), mode="clamped")


def indexing(
    b: BodyBuilder, op: HloInstruction, names: Sequence[str], x: Held, index: Held
) -> tuple[Held, dict[str, Sequence[int]]]:
    """The indices with their vectors along the last axis, and the dimension numbers for those."""
    window, collapsed, indexed, batch, index_batch = (numbers_of(op, name) for name in names)
    (vector,), rank = numbers_of(op, "index_vector_dim"), len(index.shape)
    note_index(b, index, min((x.shape[axis] for axis in indexed), default=1))
    if vector == rank:
        index = reshaped(b, index, (*index.shape, 1))
    else:
        index = transposed(b, index, [*(n for n in range(rank) if n != vector), vector])
    promises = (op.attributes.get(name) for name in ("indices_are_sorted", "unique_indices"))
    if "true" in promises and math.prod(index.shape[:-1]) > 1:
        b.draft.changes.append(f"a {op.opcode} no longer promises sorted or unique indices")
    index_batch = tuple(axis - 1 if axis > vector else axis for axis in index_batch)
    numbers = window, collapsed, indexed, batch, index_batch
    fields = "window", "collapsed", "indexed", "batch", "index_batch"
    return index, dict(zip(fields, numbers, strict=True))


@_rule("gather")
def _gather(b: BodyBuilder, op: HloInstruction, x: Held, index: Held) -> Held:
    index, layout = indexing(b, op, GATHER_ATTRIBUTES, x, index)
    sizes = numbers_of(op, "slice_sizes")
    b.draft.depths.update(dict.fromkeys(x.origins if len(x.origins) == 1 else (), 0))  # It is data.
    return b.op("gather", [x, index], type_of(op.shape), mode="clip", sizes=sizes, **layout)


def _multiplied(b: BodyBuilder, op: HloInstruction, x: Held, y: Held, depth: int) -> list[Held]:
    """The operands of a product, in one dtype that holds both and the result."""
    own = next(name for name, dtype in ELEMENTS.items() if dtype == x.dtype)
    plain = f"dot_{own}_{own}_{'f64' if own == 'f64' else 'f32'}" if x.dtype == y.dtype else ""
    if op.attributes.get("algorithm", "unset") not in ("unset", plain):
        raise Lacking(f"a product by the algorithm {op.attributes['algorithm']}")
    if len(y.origins) == 1:
        b.draft.depths.setdefault(min(y.origins), depth)
    dtypes = (x.dtype, y.dtype, type_of(op.shape).dtype)
    kinds = {dtype in legal.FLOATS for dtype in dtypes}
    if "bool" in dtypes or len(kinds) > 1 or set(legal.NARROW) <= set(dtypes):
        raise Lacking(f"a product of {x.dtype} and {y.dtype} that gives {dtypes[2]}")
    if x.dtype == y.dtype and (x.dtype in legal.NARROW) and dtypes[2] == "float32":
        return [x, y]
    if len(set(dtypes)) > 1 and x.dtype in legal.FLOATS:  # Not every back end has such a product.
        b.draft.changes.append("a product of mixed types is one of the widest, with conversions")
    widest = max(dtypes, key=legal.bits)
    return [b.converted(x, widest), b.converted(y, widest)]


def _product(
    b: BodyBuilder, name: str, op: HloInstruction, args: list[Held], **fields: object
) -> Held:
    dtype, shape = type_of(op.shape)
    if args[0].dtype in legal.NARROW and dtype == "float32":
        return b.op(name, args, Type(dtype, shape), dtype=dtype, **fields)
    return b.converted(b.op(name, args, Type(args[0].dtype, shape), **fields), dtype)


@_rule("dot")
def _dot(b: BodyBuilder, op: HloInstruction, x: Held, y: Held) -> Held:
    left, right, left_batch, right_batch = (
        numbers_of(op, f"{side}_{what}_dims")
        for what in ("contracting", "batch")
        for side in ("lhs", "rhs")
    )
    args = _multiplied(b, op, x, y, math.prod(y.shape[axis] for axis in right))
    stack = tuple(range(len(x.shape) - 2))
    is_plain = (left, right, left_batch, right_batch) == (
        (len(stack) + 1,),
        (len(stack),),
        stack,
        stack,
    )
    if is_plain and len(x.shape) == len(y.shape) and args[0].dtype == type_of(op.shape).dtype:
        return b.op("matmul", args, type_of(op.shape))
    return _product(
        b, "dot", op, args, left=left, right=right, left_batch=left_batch, right_batch=right_batch
    )


def window_of(op: HloInstruction, rank: int) -> tuple[list[int], dict[str, list[int]]]:
    """Its sizes, and its other attributes."""
    fields = window_fields(op, rank)
    names = {"strides": "stride", "base_dilation": "lhs_dilate", "dilation": "rhs_dilate"}
    attrs = {ours: [n for (n,) in fields[theirs]] for ours, theirs in names.items()}
    attrs |= {end: [pad[n] for pad in fields["pad"]] for n, end in enumerate(["low", "high"])}
    return [size for (size,) in fields["size"]], attrs


@_rule("convolution")
def _convolution(b: BodyBuilder, op: HloInstruction, x: Held, kernel: Held) -> Held:
    rank, labels = len(x.shape) - 2, re.split("_|->", op.attributes["dim_labels"])
    digits = "".join(map(str, range(rank)))
    layouts = {
        name: [label.index(letter) for letter in order + digits]
        for name, label, order in zip(
            ("input", "kernel", "output"), labels, ("bf", "oi", "bf"), strict=True
        )
    }
    reversal = zip(layouts["kernel"][2:], window_fields(op, rank)["rhs_reversal"], strict=True)
    if flipped := sorted(axis for axis, (is_flipped,) in reversal if is_flipped):
        kernel = b.op("reverse", [kernel], Type(kernel.dtype, kernel.shape), axes=flipped)
    depth = math.prod(kernel.shape[axis] for axis in layouts["kernel"][1:])
    groups = [(numbers_of(op, f"{what}_group_count") or (1,))[0] for what in ("feature", "batch")]
    args = _multiplied(b, op, x, kernel, depth)
    return _product(b, "conv", op, args, groups=groups, **layouts, **window_of(op, rank)[1])
