"""HLO's gather, and the places that a scatter writes to."""

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Array
from .hlo import HloInstruction, numbers_of

GATHER_ATTRIBUTES = (
    *("offset_dims", "collapsed_slice_dims", "start_index_map"),
    *("operand_batching_dims", "start_indices_batching_dims"),
)
SCATTER_ATTRIBUTES = (
    *("update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims"),
    *("input_batching_dims", "scatter_indices_batching_dims"),
)


def window_places(
    op: HloInstruction, dims: Sequence[int], indices: Array, sizes: Sequence[int] | None
) -> Array:
    """For each element that moves, its flat place in the operand. A scatter drops those at -1."""
    names = GATHER_ATTRIBUTES if op.opcode == "gather" else SCATTER_ATTRIBUTES
    window, dropped, indexed, batch, index_batch = (numbers_of(op, name) for name in names)
    (vector,) = numbers_of(op, "index_vector_dim")
    indices = indices[..., None] if vector == indices.ndim else np.moveaxis(indices, vector, -1)
    if indices.dtype == np.uint64:
        indices = np.minimum(indices, 2**62)
    kept = [axis for axis in range(len(dims)) if axis not in (*dropped, *batch)]
    lengths = dict(zip(kept, (sizes[axis] for axis in window), strict=True)) if sizes else {}
    extent = [lengths.get(axis, 1) for axis in range(len(dims))]
    corners = np.zeros((*indices.shape[:-1], len(dims)), np.int64)
    corners[..., list(indexed)] = indices
    for axis, other in zip(batch, index_batch, strict=True):
        position = other - 1 if other > vector else other
        corners[..., axis] = np.indices(indices.shape[:-1])[position]
    clamped = np.clip(corners, 0, np.subtract(dims, extent))
    strides = np.array([math.prod(dims[axis + 1 :]) for axis in range(len(dims))], np.int64)
    inside = np.arange(math.prod(dims)).reshape(dims)[tuple(map(slice, extent))]
    new_axes = (..., *[None] * len(kept))
    places = np.asarray(clamped @ strides)[new_axes] + inside.reshape([extent[a] for a in kept])
    if op.opcode == "scatter":
        places = np.where(np.asarray((clamped == corners).all(-1))[new_axes], places, -1)
    return np.moveaxis(places, range(indices.ndim - 1, places.ndim), window)


def hlo_gather(op: HloInstruction, x: Array, indices: Array) -> Array:
    return np.asarray(x.ravel()[window_places(op, x.shape, indices, op.shape.dims)])
