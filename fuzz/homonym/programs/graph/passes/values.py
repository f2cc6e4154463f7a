"""Passes over shapes, dtypes and numbers."""

import functools
import math
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Case, DType, Node, Tensor, plain_number
from homonym.programs.graph.meaning.calls import CALLS
from homonym.programs.graph.meaning.legal import FLOATS
from homonym.programs.graph.ops import OPS

_PLAIN_NUMBERS = (1, 3, 7, 2, 5, 4, 6, 8, 9)
_DTYPES: tuple[DType, ...] = ("int64", "float64", "float32", "bfloat16", "int32")
_SIZES = ("shape", "sizes", "window", "k")  # The attributes that hold sizes of axes.
_STRUCTURAL = ("carried", "scanned", "shape")


def _reshaped(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    return Tensor(tensor.dtype, tensor.data[: max(math.prod(shape), 1)], shape)


def resized(case: Case, resize: Callable[[int], int]) -> Case:
    def change(node: Node) -> Node:
        for name in _SIZES:
            node = node.with_attr(name, tuple(map(resize, node[name])))
        return node

    case = edit.rewrite(case, Tensor, lambda t: _reshaped(t, tuple(map(resize, t.shape))))
    return edit.rewrite(case, Node, change)


def _shapes_in(case: Case) -> set[tuple[int, ...]]:
    shapes = {tensor.shape for tensor in edit.find(case, Tensor)}
    return shapes | {node["shape"] for node in edit.find(case, Node)}


def sizes_in(case: Case) -> list[int]:
    """Of axes, the largest first."""
    return sorted({size for shape in _shapes_in(case) for size in shape}, reverse=True)


def shrink_shapes(case: Case, failing: int) -> Iterator[Case]:
    """A size changes wherever it occurs, which keeps the shapes in agreement."""
    shapes, sizes = _shapes_in(case), sizes_in(case)
    if not sizes:
        return
    yield edit.rewrite(case, Tensor, lambda t: _reshaped(t, ()))
    if max(map(len, shapes)) > 2:
        yield edit.rewrite(case, Tensor, lambda t: _reshaped(t, t.shape[-2:]))
        yield edit.rewrite(
            case, Tensor, lambda t: _reshaped(t, t.shape[1:] if t.shape[2:] else t.shape)
        )
    yield resized(case, lambda n: min(n, 2))
    for size in sizes:
        for smaller in dict.fromkeys((2, (size + 1) // 2)):
            if 1 < smaller < size:
                yield resized(case, functools.partial(_swapped, size, smaller))


def _swapped(old: int, new: int, size: int) -> int:
    return new if size == old else size


def plain_attributes(case: Case, failing: int) -> Iterator[Case]:
    """No mode and no wider result, and numbers nearer to zero."""
    for function in case.functions.values():
        for node in reversed(function.body):
            for new in _plainer(node):
                yield edit.with_function(case, edit.with_nodes(function, node, new))


def _plainer(node: Node) -> Iterator[Node]:
    spec = OPS.get(node.op) or CALLS.get(node.op)
    if spec and node.mode != spec.modes[0]:
        yield replace(node, mode=spec.modes[0])
    if node.dtype and node.op in OPS and OPS[node.op].takes_dtype is None:
        yield replace(node, dtype=None)
    for name, numbers in node.attrs:
        smaller = [(), (0,) * len(numbers), tuple(max(min(n, 1), -1) for n in numbers)]
        smaller += [(*numbers[:-1], numbers[-1] // 2)] if numbers[-1] > 2 else []
        for new in dict.fromkeys(smaller):
            if new != numbers and name not in _STRUCTURAL:
                yield node.with_attr(name, new)


def plain_dtypes(case: Case, failing: int) -> Iterator[Case]:
    """One fault then gives one finding, whichever dtype it was met in."""
    used = {tensor.dtype for tensor in edit.find(case, Tensor)} - {"bool"}
    arrays = any(tensor.shape for tensor in edit.find(case, Tensor))
    order: tuple[DType, ...] = ("float32", *_DTYPES) if arrays else _DTYPES
    for old in sorted(used):
        if old in order:
            earlier = order[: order.index(old)][:2]
        else:
            earlier = ("float32",) if old in FLOATS else ("float32", "int32")
        for new in earlier:
            yield _retyped(case, old, new)


def _retyped(case: Case, old: DType, new: DType) -> Case:
    def change(tensor: Tensor) -> Tensor:
        if tensor.dtype != old:
            return tensor
        return Tensor(new, tuple(plain_number(item, new) for item in tensor.data), tensor.shape)

    case = edit.rewrite(case, Node, lambda n: replace(n, dtype=new) if n.dtype == old else n)
    return edit.rewrite(case, Tensor, change)


def plain_numbers(case: Case, failing: int) -> Iterator[Case]:
    """Short patterns of small whole numbers. Numbers that differed still do."""
    tensors = list(edit.find(case, Tensor))
    for length in (1, 3):
        if any(len(tensor.data) > length for tensor in tensors):
            yield _shortened(case, length)
    numbers = {repr(item): item for t in tensors if t.dtype != "bool" for item in t.data}
    if all(number in _PLAIN_NUMBERS for number in numbers.values()):
        return
    if len(numbers) <= len(_PLAIN_NUMBERS):
        plain = dict(zip(numbers, _PLAIN_NUMBERS, strict=False))

        def change(tensor: Tensor) -> Tensor:
            data = (plain_number(plain.get(repr(i), i), tensor.dtype) for i in tensor.data)
            return replace(tensor, data=tuple(data))

        yield edit.rewrite(case, Tensor, change)


def _shortened(case: Case, length: int) -> Case:
    return edit.rewrite(case, Tensor, lambda t: replace(t, data=t.data[:length]))
