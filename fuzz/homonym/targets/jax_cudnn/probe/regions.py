"""The HLO instructions that apply a computation of scalars, here to whole arrays at a time.

Each step is rounded as the computation's own types say, so a narrow accumulator shows.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arrays import Array
from .hlo import CannotEvaluate, HloInstruction, numbers_of
from .indexing import window_places
from .windows import sliding

# Takes an array for each parameter, and gives one for each result.
Region = Callable[[Sequence[Array]], list[Array]]
MOST_UPDATES = 1 << 15  # Of one element. More would take long enough to look like a hang.


def folded(region: Region, rows: Sequence[Array], starts: Sequence[Array]) -> list[Array]:
    """Along the last axis, by joining neighbours, which keeps their order."""
    rows = [
        np.concatenate([np.broadcast_to(start, (*row.shape[:-1], 1)), row], -1)
        for row, start in zip(rows, starts, strict=True)
    ]
    while even := rows[0].shape[-1] // 2 * 2:
        joined = region([row[..., first:even:2] for first in (0, 1) for row in rows])
        rows = [
            np.concatenate([x, row[..., even:]], -1) for x, row in zip(joined, rows, strict=True)
        ]
    return [row[..., 0] for row in rows]


def hlo_reduce(op: HloInstruction, region: Region, xs: Sequence[Array]) -> list[Array]:
    axes, count = numbers_of(op, "dimensions"), len(xs) // 2
    kept = [axis for axis in range(xs[0].ndim) if axis not in axes]
    shape = [*(xs[0].shape[axis] for axis in kept), math.prod(xs[0].shape[axis] for axis in axes)]
    return folded(
        region, [x.transpose([*kept, *axes]).reshape(shape) for x in xs[:count]], xs[count:]
    )


def hlo_reduce_window(op: HloInstruction, region: Region, xs: Sequence[Array]) -> list[Array]:
    count, dims = len(xs) // 2, (op.shape.parts or [op.shape])[0].dims
    pairs = zip(xs[:count], xs[count:], strict=True)
    return folded(region, [sliding(op, x, start, 0, dims) for x, start in pairs], xs[count:])


def updated(
    region: Region, xs: Sequence[Array], places: Array, updates: Sequence[Array]
) -> list[Array]:
    """Each element takes its first update, then each its second, and so on."""
    flats, places = [x.flatten() for x in xs], places.ravel()
    order = np.argsort(places, kind="stable")[np.count_nonzero(places < 0) :]
    queues = [update.ravel()[order] for update in updates]
    at, heads, counts = np.unique(places[order], return_index=True, return_counts=True)
    if counts.max(initial=0) > MOST_UPDATES:
        raise CannotEvaluate("too many updates of one element")
    for turn in range(counts.max(initial=0)):
        at, heads, counts = (x[counts > turn] for x in (at, heads, counts))
        new = region([*(x[at] for x in flats), *(queue[heads + turn] for queue in queues)])
        for flat, values in zip(flats, new, strict=True):
            flat[at] = values
    return [flat.reshape(x.shape) for flat, x in zip(flats, xs, strict=True)]


def hlo_scatter(op: HloInstruction, region: Region, xs: Sequence[Array]) -> list[Array]:
    count = len(xs) // 2
    places = window_places(op, xs[0].shape, xs[count], xs[-1].shape)
    return updated(region, xs[:count], places, xs[count + 1 :])


def hlo_select_and_scatter(
    op: HloInstruction, select: Region, scatter: Region, xs: Sequence[Array]
) -> list[Array]:
    x, source, start = xs
    places = sliding(op, np.arange(x.size).reshape(x.shape), -1, 0, source.shape)
    best = places[..., 0]
    for tap in np.moveaxis(places, -1, 0)[1:]:
        (stays,) = select([x.ravel()[best], x.ravel()[tap]])
        best = np.where((tap < 0) | (stays & (best >= 0)), best, tap)
    return updated(scatter, [np.full(x.shape, start)], best, [source])


def hlo_sort(op: HloInstruction, comes_first: Region, xs: Sequence[Array]) -> list[Array]:
    """A bitonic network, in which ties keep their order and the padding goes last."""
    (axis,) = numbers_of(op, "dimensions")
    rows, length = [np.moveaxis(x, axis, -1) for x in xs], xs[0].shape[axis]
    size = 1 << max(length - 1, 0).bit_length()
    order, own = (
        np.broadcast_to(np.arange(size), (*rows[0].shape[:-1], size)).copy(),
        np.arange(size),
    )

    def is_before(a: Array, b: Array) -> Any:
        places = [np.minimum(at, length - 1) for at in (a, b)]
        return comes_first([np.take_along_axis(row, at, -1) for row in rows for at in places])[0]

    for block in (1 << n for n in range(1, size.bit_length())):
        for mask in [block - 1, *(block >> n for n in range(2, block.bit_length()))]:
            low = own[own < own ^ mask]
            a, b = order[..., low], order[..., low ^ mask]
            by_value = is_before(b, a) | (~is_before(a, b) & (b < a))
            swaps = np.where(np.maximum(a, b) < length, by_value, b < a)
            order[..., low], order[..., low ^ mask] = np.where(swaps, b, a), np.where(swaps, a, b)
    return [np.moveaxis(np.take_along_axis(row, order[..., :length], -1), -1, axis) for row in rows]


def hlo_scan(op: HloInstruction, region: Region, xs: Sequence[Array]) -> list[Array]:
    """Of one array, by an associative computation that gives its new total twice."""
    if len(xs) != 2 or op.attributes.get("is_associative") != "true":
        raise CannotEvaluate("a scan that is no cumulative reduction")
    (axis,), step = (
        numbers_of(op, "dimensions"),
        -1 if op.attributes.get("is_reverse") == "true" else 1,
    )
    rows, reach = np.concatenate([xs[1][None], np.moveaxis(xs[0], axis, 0)[::step]]), 1
    while reach < len(rows):
        rows, reach = (
            np.concatenate([rows[:reach], region([rows[reach:], rows[:-reach]])[0]]),
            2 * reach,
        )
    return [np.moveaxis(rows[1:][::step], 0, axis), rows[-1]]


APPLYING_OPCODES: dict[str, Callable[..., list[Array]]] = {
    "map": lambda op, region, xs: region(xs),
    "reduce": hlo_reduce,
    "reduce-window": hlo_reduce_window,
    "scan": hlo_scan,
    "scatter": hlo_scatter,
    "select-and-scatter": hlo_select_and_scatter,
    "sort": hlo_sort,
}
