"""Passes over shapes, dtypes, numbers and names."""

import itertools
import math
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import (
    Call,
    Case,
    DType,
    Factory,
    Function,
    Make,
    Node,
    Process,
    Ref,
    Tensor,
    plain_number,
)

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


def plain_names(case: Case, failing: int) -> Iterator[Case]:
    """Distinct, ordinary names, and short ids in the order in which they are read."""
    case = _renumbered(case)
    yield _renamed(case, lambda function: function.id)
    yield _renamed(case, lambda function: function.name)  # Those that shared a name still do.
    yield case


def _renamed(case: Case, key: Callable[[Function], str]) -> Case:
    keys = dict.fromkeys(map(key, case.functions.values()))
    names = dict(zip(keys, _sequence("fgh", "f_"), strict=False))

    def rename(function: Function) -> Function:
        name = names[key(function)]
        factories = tuple(Factory(f"make_{name}", f.captures) for f in function.factories)
        return replace(function, name=name, factories=factories)

    return edit.rewrite(case, Function, rename)


def _sequence(letters: str, prefix: str) -> Iterator[str]:
    return itertools.chain(letters, (f"{prefix}{n}" for n in itertools.count(1)))


def _renumbered(case: Case) -> Case:
    ids = dict(zip(case.functions, _sequence("", "f"), strict=False))
    ids |= zip((make.id for make in case.makes), _sequence("abcde", "a"), strict=False)

    def function(old: Function) -> Function:
        called = {callee for node in old.body for callee in node.callees}
        new = dict(zip(old.params, _sequence("xyz", "x"), strict=False))
        new |= zip((c for c in old.captures if c in called), _sequence("pqr", "p"), strict=False)
        new |= zip(
            (c for c in old.captures if c not in called), _sequence("kmn", "k"), strict=False
        )
        new |= zip((node.id for node in old.body), _sequence("", "t"), strict=False)
        old = edit.substitute(old, ids | new)
        return replace(
            old,
            id=ids[old.id],
            params=tuple(new[param] for param in old.params),
            body=tuple(replace(node, id=new[node.id]) for node in old.body),
            factories=tuple(
                Factory(f.name, tuple(new[c] for c in f.captures)) for f in old.factories
            ),
        )

    case = edit.rewrite(case, Function, function)
    case = edit.rewrite(case, Ref, lambda ref: Ref(ids[ref.id]))
    case = edit.rewrite(case, Make, lambda m: Make(ids[m.id], ids[m.function], m.captures))
    case = edit.rewrite(case, Call, lambda call: Call(ids[call.callee], call.args))
    return edit.rewrite(
        case, Process, lambda p: replace(p, receives=tuple(ids[id_] for id_ in p.receives))
    )
