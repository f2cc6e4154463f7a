"""What each HLO instruction that maps arrays to an array computes."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arrays import Array, converted, element_dtype, from_memory, to_memory, widened
from .hlo import CannotEvaluate, HloInstruction, HloShape, backend_config, integers_in, numbers_of


def hlo_divide(x: Array, y: Array) -> Any:
    if x.dtype.kind == "f":
        return x / y
    return np.where(y == 0, ~np.zeros_like(x), (x - np.fmod(x, y)) // y)


def as_unsigned(x: Array) -> Array:
    return x.astype(f"uint{8 * x.itemsize}")


def shifted_arithmetically(x: Array, y: Array) -> Any:
    signed, most = f"int{8 * x.itemsize}", 8 * x.itemsize - 1
    return x.astype(signed) >> np.minimum(as_unsigned(y), most).astype(signed)


def bits_from_each_place(x: Array) -> list[Array]:
    return [as_unsigned(x) >> as_unsigned(np.array(n, x.dtype)) for n in range(8 * x.itemsize)]


def in_total_order(x: Array) -> Array:
    bits = widened(x).view(np.int64)
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)


ELEMENTWISE_OPCODES: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "add": np.add,
    "and": np.bitwise_and,
    "atan2": np.arctan2,
    "cbrt": np.cbrt,
    "ceil": np.ceil,
    "clamp": lambda low, x, high: np.minimum(np.maximum(x, low), high),
    "cosine": np.cos,
    "count-leading-zeros": lambda x: sum(bits == 0 for bits in bits_from_each_place(x)),
    "divide": hlo_divide,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "exponential": np.exp,
    "exponential-minus-one": np.expm1,
    "floor": np.floor,
    "is-finite": np.isfinite,
    "log": np.log,
    "log-plus-one": np.log1p,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "maximum": np.maximum,
    "minimum": np.minimum,
    "multiply": np.multiply,
    "negate": np.negative,
    "not": np.invert,
    "or": np.bitwise_or,
    "popcnt": lambda x: sum(bits & 1 for bits in bits_from_each_place(x)),
    "power": np.power,
    "remainder": lambda x, y: np.fmod(x, y) if x.dtype.kind == "f" else x - hlo_divide(x, y) * y,
    "round-nearest-afz": lambda x: np.trunc(x) + np.sign(x) * (abs(x - np.trunc(x)) >= 0.5),
    "round-nearest-even": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "select": np.where,
    "shift-left": lambda x, y: as_unsigned(x) << as_unsigned(y),
    "shift-right-arithmetic": shifted_arithmetically,
    "shift-right-logical": lambda x, y: as_unsigned(x) >> as_unsigned(y),
    "sign": lambda x: np.where(x == 0, x, np.sign(x)),
    "sine": np.sin,
    "sqrt": np.sqrt,
    "subtract": np.subtract,
    "tan": np.tan,
    "tanh": np.tanh,
    "xor": np.bitwise_xor,
}

COMPARE_DIRECTIONS: dict[str, Callable[..., Any]] = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}


def hlo_constant(literal: str, shape: HloShape) -> Array:
    if "..." in literal:
        raise CannotEvaluate("a constant that XLA did not print")
    words = re.findall(r"[\w.+-]+", re.sub(r"/\*.*?\*/|\(0x\w+\)", "", literal))
    dtype = element_dtype(shape.element)
    if dtype.kind == "b":
        return np.array([word in ("true", "1") for word in words]).reshape(shape.dims)
    if dtype.kind in "iu":
        return np.array(list(map(int, words)), dtype).reshape(shape.dims)
    return np.array(list(map(float, words))).reshape(shape.dims)


def hlo_dot(x: Array, y: Array, axes_of: Callable[[str], Sequence[int]]) -> Array:
    """`axes_of` answers for "lhs_batch", "lhs_contracting" and their "rhs" twins."""

    def as_matrices(a: Array, side: str) -> tuple[Array, list[int], list[int]]:
        batch, summed = axes_of(f"{side}_batch"), axes_of(f"{side}_contracting")
        free = [axis for axis in range(a.ndim) if axis not in (*batch, *summed)]
        sizes = [[a.shape[axis] for axis in group] for group in (batch, free, summed)]
        stack = widened(a).transpose([*batch, *free, *summed])
        return stack.reshape([math.prod(group) for group in sizes]), sizes[0], sizes[1]

    left, batch, rows = as_matrices(x, "lhs")
    right, other_batch, columns = as_matrices(y, "rhs")
    batch = batch or other_batch  # For cuBLAS, one operand may serve the whole batch of the other.
    if left.dtype.kind in "biu":  # The result's type may be wider than the operands'.
        left, right = left.astype(np.int64), right.astype(np.int64)
    return np.reshape(left @ right.swapaxes(1, 2), (*batch, *rows, *columns))


def hlo_pad(x: Array, value: Array, padding: str) -> Array:
    for axis, text in enumerate(padding.split("x") if x.ndim else []):
        low, high, interior = (*integers_in(text), 0)[:3]
        places = low + np.arange(x.shape[axis]) * (interior + 1)
        size = low + high + x.shape[axis] + interior * max(x.shape[axis] - 1, 0)
        kept = (places >= 0) & (places < size)
        rows = np.moveaxis(x, axis, 0)
        padded = np.full((size, *rows.shape[1:]), value, x.dtype)
        padded[places[kept]] = rows[kept]
        x = np.moveaxis(padded, 0, axis)
    return x


def with_fewer_bits(x: Array, exponent_bits: int, mantissa_bits: int) -> Any:
    unit = np.ldexp(1.0, np.frexp(x)[1] - 1 - mantissa_bits)
    x, highest = np.rint(x / unit) * unit, 2 ** (exponent_bits - 1)
    x = np.where(np.frexp(x)[1] > highest, x * np.inf, x)
    return np.where(np.frexp(x)[1] < 3 - highest, x * 0, x)


def clamped_window(x: Array, starts: Sequence[Array], sizes: Sequence[int]) -> tuple[slice, ...]:
    firsts = [min(max(int(s), 0), n - k) for s, n, k in zip(starts, x.shape, sizes, strict=True)]
    return tuple(slice(first, first + k) for first, k in zip(firsts, sizes, strict=True))


def apply_operation(op: HloInstruction, xs: Sequence[Array], shapes: Sequence[HloShape]) -> Any:
    """The result before it is rounded to the instruction's type. `shapes` are the operands'."""

    numbers = functools.partial(numbers_of, op)
    dims, axes = op.shape.dims, numbers("dimensions")
    match op.opcode:
        case opcode if opcode in ELEMENTWISE_OPCODES:
            return ELEMENTWISE_OPCODES[opcode](*map(widened, xs))
        case "compare":
            order = op.attributes.get("type", "") + op.attributes.get("order", "")
            key = in_total_order if "TOTAL" in order and xs[0].dtype.kind not in "biu" else widened
            return COMPARE_DIRECTIONS[op.attributes["direction"]](*map(key, xs))
        case "constant":
            return hlo_constant(op.literal, op.shape)
        case "convert":
            return xs[0]
        case "reduce-precision":
            return with_fewer_bits(
                widened(xs[0]), *numbers("exponent_bits"), *numbers("mantissa_bits")
            )
        case "dot":
            return hlo_dot(xs[0], xs[1], lambda key: numbers(f"{key}_dims"))
        case "bitcast" | "bitcast-convert" if (
            xs[0].itemsize == element_dtype(op.shape.element).itemsize
        ):
            bits = xs[0].view(element_dtype(op.shape.element))
            return (
                from_memory(to_memory(bits, shapes[0]), op.shape)
                if op.opcode == "bitcast"
                else bits
            )
        case "reshape":
            return xs[0].reshape(dims)
        case "transpose":
            return xs[0].transpose(axes)
        case "reverse":
            return np.flip(xs[0], axes)
        case "concatenate":
            return np.concatenate(xs, axes[0])
        case "broadcast":
            ordered = xs[0].transpose([axes.index(axis) for axis in sorted(axes)])
            new_axes = [axis for axis in range(len(dims)) if axis not in axes]
            return np.broadcast_to(np.expand_dims(ordered, new_axes), dims)
        case "iota":
            return np.broadcast_to(
                np.indices(dims, sparse=True)[numbers("iota_dimension")[0]], dims
            )
        case "slice":
            ranges = re.findall(r"\[(.*?)\]", op.attributes["slice"])
            return xs[0][tuple(slice(*integers_in(text)) for text in ranges)]
        case "pad":
            return hlo_pad(xs[0], xs[1], op.attributes.get("padding", ""))
        case "dynamic-slice":
            return xs[0][clamped_window(xs[0], xs[1:], dims)]
        case "dynamic-update-slice":
            updated = xs[0].copy()
            updated[clamped_window(updated, xs[2:], xs[1].shape)] = xs[1]
            return updated
    raise CannotEvaluate(f"opcode {op.opcode}")


GEMM_ACTIVATIONS: dict[str, Callable[[Array], Any]] = {
    "DEFAULT": lambda x: x,
    "RELU": lambda x: np.maximum(x, 0),
    "GELU": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "SILU": lambda x: x / (1 + np.exp(-x)),
}


def cublas_gemm(op: HloInstruction, xs: Sequence[Array]) -> Any:
    """activation(alpha * A @ B + beta * C + bias); C and bias are operands only when used."""
    config = backend_config(op, "gemm_backend_config")
    shape = op.shape.parts[0] if op.shape.parts else op.shape
    steps = config["epilogue"].split("_")
    activation = next((step for step in steps if step not in ("BIAS", "AUX")), "DEFAULT")
    axes = config["dot_dimension_numbers"]
    total = hlo_dot(xs[0], xs[1], lambda key: list(map(int, axes[f"{key}_dimensions"])))
    addends = [xs[2]] if config["beta"] else []
    biases = 1 if "BIAS" in steps else 0
    if (
        activation not in GEMM_ACTIVATIONS
        or len(xs) != 2 + len(addends) + biases
        or any(x.shape != shape.dims for x in (total, *addends))
    ):
        raise CannotEvaluate(f"cuBLAS call %{op.name} with epilogue {config['epilogue']}")
    total = float(config["alpha_real"]) * total
    if addends:
        total = total + float(config["beta"]) * widened(addends[0])
    if "BIAS" in steps:
        # cuBLASLt knows no logical axes: the bias runs along the one that is minor in memory.
        # What it reads past the end of a bias that is too short could be anything.
        is_matrix = len(shape.dims) > max(len(axes[f"{s}hs_batch_dimensions"]) for s in "lr") + 1
        length = shape.dims[shape.major_to_minor[-1]] if is_matrix else xs[-1].size
        bias = np.append(widened(xs[-1]), np.full(length, np.nan))[:length]
        total = from_memory(to_memory(total, shape).reshape(-1, length) + bias, shape)
    results = [GEMM_ACTIVATIONS[activation](total), *([total] if "AUX" in steps else [])]
    outputs = tuple(converted(np.asarray(result), shape.element) for result in results)
    return outputs if op.shape.parts else outputs[0]
