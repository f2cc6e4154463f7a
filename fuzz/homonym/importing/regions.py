"""The HLO instructions that apply a computation of scalars, as nodes of a graph.

A graph has an op for each usual reducer and comparator. Others cannot be evaluated.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from homonym.case.model import DType
from homonym.importing.builder import BodyBuilder, Held, Lacking
from homonym.importing.opcodes import ON_BOOLS, indexing, type_of, window_of
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.reference import Type
from homonym.targets.jax_cudnn.probe.hlo import HloInstruction, HloModule, callees_of, numbers_of
from homonym.targets.jax_cudnn.probe.indexing import SCATTER_ATTRIBUTES
from homonym.targets.jax_cudnn.probe.interpreter import run_on_arrays

_COMBINERS = {"add": "add", "multiply": "mul", "maximum": "max", "minimum": "min"}
_COMBINERS |= {name: name for name in ("and", "or", "xor")}
_REDUCTIONS = {"add": "sum", "mul": "prod"}
# What a comparator may be made of. With more, samples would not tell what it does.
_OF_ORDERS = {"parameter", "constant", "compare", "select", "and", "or", "not", "tuple"}


def _combiner(module: HloModule, name: str, dtype: DType) -> str:
    instructions, root = module.computations[name]
    op = instructions[root]
    if op.opcode == "parameter" and op.literal == "1":
        return "set"
    operands = [instructions[operand] for operand in op.operands]
    is_plain = sorted((each.opcode, each.literal) for each in operands) == [
        ("parameter", "0"),
        ("parameter", "1"),
    ]
    if not (is_plain and op.opcode in _COMBINERS):
        raise Lacking(f"a reducer that is more than one operator, and ends in {op.opcode}")
    return ON_BOOLS.get(op.opcode, op.opcode) if dtype == "bool" else _COMBINERS[op.opcode]


def _identity(how: str, dtype: DType) -> float:
    least, most = legal.extremes(dtype)
    all_ones = -1 if dtype in legal.SIGNED else most
    identities: dict[str, float] = {"mul": 1, "max": least, "min": most, "and": all_ones}
    return identities.get(how, 0)


def _started(b: BodyBuilder, op: HloInstruction, how: str, result: Held, start: Held) -> Held:
    """A compiler may apply the initial value any number of times."""
    if start.number == _identity(how, start.dtype):
        return result
    if how not in ("max", "min", "and", "or"):
        raise Lacking(f"a {op.opcode} that does not start from an identity, which is undefined")
    return b.each(how, [result, start], result.dtype)


def _on_samples(
    module: HloModule, name: str, *samples: Sequence[float]
) -> tuple[list[legal.Array], list[legal.Array]]:
    """Each combination of its arguments, and the results."""
    instructions = module.computations[name].instructions.values()
    constants = {op.literal for op in instructions if op.opcode == "constant"}
    if {op.opcode for op in instructions} - _OF_ORDERS or constants - {"0", "nan"}:
        raise Lacking("a comparator that does more than compare")
    args = list(np.array(list(itertools.product(*samples))).T)
    with np.errstate(all="ignore"):
        return args, run_on_arrays(module, name, args)


def _keys(dtype: DType) -> Sequence[float]:
    if dtype in legal.FLOATS:
        return -2, -1, -0.0, 0.0, 1, 2
    return range(2) if dtype == "bool" else range(0 if dtype[0] == "u" else -2, 3)


def _reduce(b: BodyBuilder, op: HloInstruction, module: HloModule, *args: Held) -> list[Held]:
    axes = sorted(numbers_of(op, "dimensions"))
    if len(args) > 2:
        return _extreme_and_position(b, op, module, axes, args)
    x, start = args
    how = _combiner(module, callees_of(op)[0], x.dtype)
    if how == "set" or x.dtype != start.dtype:
        raise Lacking("a reducer that drops an operand, or changes its type")
    name = f"reduce_{_REDUCTIONS.get(how, how)}"
    return [
        _started(b, op, how, b.op(name, [x], type_of(op.shape), axes=axes) if axes else x, start)
    ]


def _extreme_and_position(
    b: BodyBuilder, op: HloInstruction, module: HloModule, axes: list[int], args: Sequence[Held]
) -> list[Held]:
    if len(args) == 4 and len(axes) == 1 and b.counts_along(args[1], axes[0]):
        x, _, start, first = args
        keys = _keys(x.dtype)
        (p, i, q, j), got = _on_samples(module, callees_of(op)[0], keys, range(2), keys, range(2))
        for how, wins in (("max", p > q), ("min", p < q)):
            right = [np.where(wins, p, q), np.where(wins | ((p == q) & (i < j)), i, j)]
            starts_right = (start.number, first.number) == (_identity(how, x.dtype), 0)
            if starts_right and all(map(np.array_equal, got, right)):
                value, (dtype, shape) = map(type_of, op.shape.parts)
                name = {"max": "or", "min": "and"}[how] if x.dtype == "bool" else how
                position = b.op(f"arg{how}", [x], Type("int64", shape), axis=axes)
                return [b.op(f"reduce_{name}", [x], value, axes=axes), b.converted(position, dtype)]
    raise Lacking("a reduce of several operands that is no argmax or argmin")


def _pool(b: BodyBuilder, op: HloInstruction, module: HloModule, *args: Held) -> list[Held]:
    how = _combiner(module, callees_of(op)[0], args[0].dtype) if len(args) == 2 else "several"
    if how not in ("add", "max", "min"):
        raise Lacking(f"a reduce-window of {how}")
    x, start = args
    sizes, attrs = window_of(op, len(x.shape))
    zero = [b.scalar(0, x.dtype)] if how == "add" else []
    name = f"window_{_REDUCTIONS.get(how, how)}"
    pooled = b.op(name, [x, *zero], type_of(op.shape), window=sizes, **attrs)
    return [_started(b, op, how, pooled, start)]


def _select_and_scatter(
    b: BodyBuilder, op: HloInstruction, module: HloModule, x: Held, source: Held, start: Held
) -> list[Held]:
    """It is the gradient of a pool."""
    select, scatter = callees_of(op)
    (p, q), (chosen,) = _on_samples(module, select, _keys(x.dtype), _keys(x.dtype))
    orders = {"max": p > q, "min": p < q}
    how = next((how for how, wins in orders.items() if (chosen == wins)[p != q].all()), None)
    if not how or start.number != 0 or _combiner(module, scatter, x.dtype) != "add":
        raise Lacking("a select-and-scatter that is not the gradient of a pool")
    sizes, attrs = window_of(op, len(x.shape))
    # JAX pads with what never wins, but an infinity would leave the gradient undefined.
    inside, fill, low, high = b.margins.get(x.id, (x, None, (), ()))
    is_padded = fill == _identity(how, x.dtype) and x.own == x.shape
    if is_padded:
        x = inside
        for end, margin in (("low", low), ("high", high)):
            attrs[end] = np.add(attrs[end], margin).tolist()

    def weighted(inner: BodyBuilder, params: list[Held]) -> list[Held]:
        type_ = Type(source.dtype, source.shape)
        pooled = inner.op(f"window_{how}", params[:1], type_, window=sizes, **attrs)
        return [inner.each("mul", [pooled, params[1]], x.dtype)]

    callee = b.callee("pool", [x, source], weighted)
    (found,) = b.call("grad", [callee], [x, source], [Type(x.dtype, x.shape)], ints=[0])
    if not is_padded:
        return [found]
    widths = {"low": low, "high": high, "interior": [0] * len(low)}
    return [b.op("pad_with", [found, start], type_of(op.shape), **widths)]


def _scatter(b: BodyBuilder, op: HloInstruction, module: HloModule, *args: Held) -> list[Held]:
    how = _combiner(module, callees_of(op)[0], args[0].dtype) if len(args) == 3 else "several"
    if how not in ("set", "add", "mul", "max", "min"):
        raise Lacking(f"a scatter of {how}")
    x, index, updates = args
    index, layout = indexing(b, op, SCATTER_ATTRIBUTES, x, index)
    name = "scatter" if how == "set" else f"scatter_{how}"
    return [b.op(name, [x, index, updates], type_of(op.shape), mode="fill", **layout)]


def _sort(b: BodyBuilder, op: HloInstruction, module: HloModule, *args: Held) -> list[Held]:
    keys, axis = args[0], numbers_of(op, "dimensions")
    if args[1:] and (args[4:] or op.attributes.get("is_stable") != "true"):
        raise Lacking("a sort that is not stable, or has over four operands")
    samples = [_keys(keys.dtype)] * 2 + [range(2)] * (2 * len(args) - 2)
    (p, q, *_), (is_before,) = _on_samples(module, callees_of(op)[0], *samples)
    if not np.array_equal(is_before, p < q):
        raise Lacking("a sort that is not by its first operand, rising")
    others = (b.op("sort_by", [keys, x], Type(x.dtype, x.shape), axis=axis) for x in args[1:])
    return [b.op("sort", [keys], Type(keys.dtype, keys.shape), axis=axis), *others]


def _top(b: BodyBuilder, op: HloInstruction, module: HloModule, x: Held) -> list[Held]:
    if op.attributes.get("largest") == "false":
        raise Lacking("topk of the least")
    parts = zip(("top_k", "top_k_indices"), op.shape.parts, strict=True)
    return [b.op(name, [x], type_of(shape), k=shape.dims[-1]) for name, shape in parts]


REGIONS: dict[str, Callable[..., list[Held]]] = {
    "reduce": _reduce,
    "reduce-window": _pool,
    "select-and-scatter": _select_and_scatter,
    "scatter": _scatter,
    "sort": _sort,
    "topk": _top,
    "TopK": _top,
}
