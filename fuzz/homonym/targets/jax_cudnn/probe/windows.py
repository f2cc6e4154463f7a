"""HLO's sliding windows, and the convolutions that are made of them."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .arrays import Array, converted, widened
from .hlo import CannotEvaluate, HloInstruction, backend_config, integers_in, numbers_of
from .operations import hlo_pad

# Every window is copied. Running out of memory here would be taken for the compiler's doing.
MOST_IN_WINDOWS = 1 << 25


def window_fields(op: HloInstruction, rank: int) -> dict[str, list[tuple[int, ...]]]:
    fields: dict[str, list[tuple[int, ...]]]
    fields = {name: [(1,)] * rank for name in ("size", "stride", "lhs_dilate", "rhs_dilate")}
    fields |= {"pad": [(0, 0)] * rank, "rhs_reversal": [(0,)] * rank}
    for name, text in re.findall(r"(\w+)=([-\dx_]+)", op.attributes.get("window", "")):
        fields[name] = list(map(integers_in, text.split("x")))
    return fields


def sliding(op: HloInstruction, x: Array, fill: Any, lead: int, counts: Sequence[int]) -> Array:
    """So many windows along each axis after the first `lead`. Each is flat, on a new last axis."""
    fields, rank = window_fields(op, x.ndim - lead), x.ndim - lead
    sizes = (size for (size,) in fields["size"])
    if math.prod([*x.shape[:lead], *counts, *sizes]) > MOST_IN_WINDOWS:
        raise CannotEvaluate("windows that are too large to copy")
    edges = zip(fields["pad"], fields["lhs_dilate"], strict=True)
    padding = ["0_0"] * lead + [f"{low}_{high}_{gap - 1}" for (low, high), (gap,) in edges]
    x = hlo_pad(x, fill, "x".join(padding))
    for axis, count in enumerate(counts):
        (size,), (stride,), (gap,) = (
            fields[name][axis] for name in ("size", "stride", "rhs_dilate")
        )
        taps = np.arange(size)[:: -1 if fields["rhs_reversal"][axis][0] else 1] * gap
        x = x.take(np.arange(count)[:, None] * stride + taps, lead + axis)
        x = np.moveaxis(x, lead + axis + 1, -1)
    return x.reshape(*x.shape[: lead + rank], math.prod(x.shape[lead + rank :]))


class Convolution:
    """As three arrays of places, into input, kernel and output, of a stack of matrix products."""

    def __init__(self, op: HloInstruction, shapes: Sequence[tuple[int, ...]]) -> None:
        labels = re.split("_|->", op.attributes["dim_labels"])
        digits = "".join(map(str, range(len(shapes[0]) - 2)))
        x, kernel, y = (
            np.arange(math.prod(shape))
            .reshape(shape)
            .transpose([label.index(c) for c in order + digits])
            for shape, label, order in zip(shapes, labels, ("bf", "oi", "bf"), strict=True)
        )
        (by_feature,) = numbers_of(op, "feature_group_count") or (1,)
        (by_batch,) = numbers_of(op, "batch_group_count") or (1,)
        groups, places = by_feature * by_batch, math.prod(y.shape[2:])
        taps = math.prod(kernel.shape[2:])
        x = sliding(op, x, -1, 2, y.shape[2:])
        x = x.reshape(by_batch, len(y), by_feature, kernel.shape[1], places, taps)
        depth, columns = kernel.shape[1] * taps, len(kernel) // groups
        self.shapes = shapes
        self.places = [
            x.transpose(0, 2, 1, 4, 3, 5).reshape(groups, len(y) * places, depth),
            kernel.reshape(groups, columns, depth).swapaxes(1, 2),
            y.reshape(len(y), groups, columns, places)
            .transpose(1, 0, 3, 2)
            .reshape(groups, -1, columns),
        ]

    def solved(self, which: int, arrays: Sequence[Array]) -> Array:
        """One of the three from the other two: the output, or a gradient."""
        others = (places for n, places in enumerate(self.places) if n != which)
        kind = np.int64 if arrays[0].dtype.kind in "biu" else np.float64
        a, b = (
            np.append(x.astype(kind), kind(0))[at] for x, at in zip(arrays, others, strict=True)
        )
        if which == 0:
            a, b = b, a.swapaxes(1, 2)
        elif which == 1:
            a = a.swapaxes(1, 2)
        product = a @ b
        flat = np.zeros(math.prod(self.shapes[which]) + 1, kind)
        np.add.at(flat, self.places[which], product)
        return flat[:-1].reshape(self.shapes[which])


def hlo_convolution(op: HloInstruction, x: Array, kernel: Array) -> Array:
    return Convolution(op, [x.shape, kernel.shape, op.shape.dims]).solved(2, [x, kernel])


CUDNN_ACTIVATIONS = {"kNone": lambda x: x, "kRelu": lambda x: np.maximum(x, 0)}


def cudnn_convolution(op: HloInstruction, target: str, xs: Sequence[Array]) -> Any:
    """Each call has the window and the labels of the forward convolution."""
    shape = op.shape.parts[0]
    config = backend_config(op, "cudnn_conv_backend_config")
    activation = CUDNN_ACTIVATIONS.get(config.get("activation_mode", "kNone"))
    which = {"BackwardInput": 0, "BackwardFilter": 1, "Forward": 2, "BiasActivationForward": 2}
    if not activation or target not in which or "?" in op.attributes["dim_labels"]:
        raise CannotEvaluate(f"cuDNN convolution {target} {config.get('activation_mode')}")
    given = xs[1::-1] if target == "BackwardInput" else xs[:2]
    shapes = [x.shape for x in given]
    shapes.insert(which[target], shape.dims)
    result = Convolution(op, shapes).solved(which[target], given) * config.get(
        "conv_result_scale", 1
    )
    if xs[2:]:
        label = op.attributes["dim_labels"].partition("->")[2]
        result = result + widened(xs[2]).reshape([-1 if c == "f" else 1 for c in label])
    if xs[3:]:
        result = result + widened(xs[3]) * config["side_input_scale"]
    return converted(np.asarray(activation(result)), shape.element), None
