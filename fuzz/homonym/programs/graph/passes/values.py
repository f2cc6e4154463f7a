"""Passes over shapes, dtypes and numbers."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Case, DType, Node, Tensor, plain_number

_PLAIN_NUMBERS = (1, 3, 7, 2, 5, 4, 6, 8, 9)
_DTYPES: tuple[DType, ...] = ("int64", "float64", "float32", "bfloat16", "int32")


def _reshaped(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    return Tensor(tensor.dtype, tensor.data[: math.prod(shape)], shape)


def _resized(case: Case, old: int, new: int) -> Case:
    return edit.rewrite(
        case, Tensor, lambda t: _reshaped(t, tuple(new if n == old else n for n in t.shape))
    )


def shrink_shapes(case: Case, failing: int) -> Iterator[Case]:
    """A size changes wherever it occurs, which keeps the shapes in agreement."""
    shapes = {tensor.shape for tensor in edit.find(case, Tensor)}
    sizes = sorted({size for shape in shapes for size in shape}, reverse=True)
    if not sizes:
        return
    yield edit.rewrite(case, Tensor, lambda t: _reshaped(t, ()))
    if max(map(len, shapes)) > 2:
        yield edit.rewrite(case, Tensor, lambda t: _reshaped(t, t.shape[-2:]))
        yield edit.rewrite(
            case, Tensor, lambda t: _reshaped(t, t.shape[1:] if t.shape[2:] else t.shape)
        )
    yield edit.rewrite(case, Tensor, lambda t: _reshaped(t, tuple(min(n, 2) for n in t.shape)))
    for size in sizes:
        for smaller in dict.fromkeys((2, (size + 1) // 2)):
            if 1 < smaller < size:
                yield _resized(case, size, smaller)


def plain_dtypes(case: Case, failing: int) -> Iterator[Case]:
    """One fault then gives one finding, whichever dtype it was met in."""
    used = {tensor.dtype for tensor in edit.find(case, Tensor)} - {"bool"}
    arrays = any(tensor.shape for tensor in edit.find(case, Tensor))
    order: tuple[DType, ...] = ("float32", *_DTYPES) if arrays else _DTYPES
    for old in sorted(used):
        for new in order[: order.index(old)][:2]:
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
