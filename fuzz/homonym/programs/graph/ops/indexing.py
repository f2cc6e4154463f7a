"""Ops that move elements to places that an operand gives."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from homonym.case import limits
from homonym.case.checks import need
from homonym.case.model import DType, Node
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import INTEGERS, NUMBERS, Array, Value
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import axes_of, check_size, numbered, other_axes
from homonym.programs.graph.ops.elementwise import one_dtype
from homonym.programs.graph.ops.table import (
    Dealer,
    Operands,
    OpSection,
    an_axis,
    chance,
    drawn,
    resized,
)

Shapes = Sequence[tuple[int, ...]]
_MODES = ("clip", "fill", "promise_in_bounds")  # To a scatter, `fill` means that it drops.
_MOST_UPDATES = 32  # Of one element, unless they are added.


def _indices(m: Machine, a: Value) -> tuple[Array, bool]:
    need(a.dtype in INTEGERS, "an index must be an integer")
    values, is_sure = m.concrete(a)
    # JAX may narrow an index, or add a size to it, before it looks at the bounds.
    is_modest = bool((abs(values.astype(np.float64)) < 2**31 - limits.ELEMENTS).all())
    return values.astype(np.int64), is_sure and is_modest


def _fits(index: Value, shape: Sequence[int]) -> None:
    fits = max(shape, default=0) <= legal.extremes(index.dtype)[1]
    need(fits, "an axis is too long for the dtype of its index")


def _draw_indices(d: Dealer, dtype: DType, shape: Sequence[int], last: int, stray: bool) -> Value:
    beyond = last + 3 if stray else 0
    return d.within(dtype, shape, -beyond if dtype in legal.SIGNED else 0, last + beyond)


DYNAMIC = OpSection("dynamic slices", 0.25)
op = DYNAMIC.op
_STARTS = range(1, limits.RANK + 3)
# A negative start counts from the end, unless the mode says otherwise.
_WRAPPING = ("", "clamped")


def _spell_dynamic(node: Node, shapes: Shapes) -> str:
    first = 1 if node.op == "dynamic_slice" else 2
    starts = f"[{', '.join(f'{{{n}}}' for n in range(first, len(shapes)))}]"
    if node.mode:  # JAX would refuse a negative start that is a plain number.
        starts = f"[*map(jnp.asarray, {starts})]"
    operands = f"{starts}, {{sizes}}" if first == 1 else f"{{1}}, {starts}"
    keywords = ", allow_negative_indices=False" if node.mode else ""
    return f"lax.{node.op}({{0}}, {operands}{keywords})"


def _draw_window(d: Dealer, a: Value) -> tuple[list[int], list[Value]]:
    dtype, stray, axis = d.index_dtype(), chance(d, 0.5), an_axis(d, a)
    sizes, starts = [], []
    for n, size in enumerate(a.shape):
        is_cut = size and (n == axis or chance(d, 0.3))
        sizes.append(d.source.randint(1, size) if is_cut else size)
        last = size - sizes[-1]
        starts.append(_draw_indices(d, dtype, (), last, stray and bool(is_cut)))
    return sizes, starts


def _window(
    m: Machine, node: Node, a: Value, sizes: Sequence[int], starts: Sequence[Value]
) -> tuple[tuple[slice, ...], bool]:
    need(len({start.dtype for start in starts}) < 2, "the starts must have one dtype")
    window, is_sure = [], True
    for length, size, start in zip(a.shape, sizes, starts, strict=True):
        need(0 <= size <= length and not start.shape, "it needs scalar starts, and sizes that fit")
        value, is_known = _indices(m, start)
        _fits(start, a.shape)
        first = int(value) + (length if value < 0 and not node.mode else 0)
        first = min(max(first, 0), length - size)
        window.append(slice(first, first + size))
        is_sure &= is_known
    return tuple(window), is_sure


def _draw_dynamic_slice(d: Dealer, a: Value) -> Operands:
    sizes, starts = _draw_window(d, a)
    return drawn(a, *starts, sizes=sizes, mode=d.source.choice(_WRAPPING))


@op(
    "dynamic_slice",
    _spell_dynamic,
    _draw_dynamic_slice,
    _STARTS,
    attrs="sizes",
    rank=1,
    modes=_WRAPPING,
    weight=4,
)
def _dynamic_slice(m: Machine, node: Node, a: Value, *starts: Value) -> Value:
    window, is_sure = _window(m, node, a, node["sizes"], starts)
    return m.opened(m.rearranged(lambda x: x[window], a), not is_sure)


def _draw_update(d: Dealer, a: Value) -> Operands:
    whole = a
    if chance(d, 0.3):
        axis = an_axis(d, a)
        whole = d.operand(a.dtype, resized(a.shape, axis, a.shape[axis] + d.source.randint(0, 4)))
    sizes, starts = _draw_window(d, whole)
    part = d.operand(a.dtype, sizes) if whole is a else a
    return drawn(whole, part, *starts, mode=d.source.choice(_WRAPPING))


@op(
    "dynamic_update_slice",
    _spell_dynamic,
    _draw_update,
    _STARTS[1:],
    rank=1,
    modes=_WRAPPING,
    weight=4,
)
def _dynamic_update(m: Machine, node: Node, a: Value, part: Value, *starts: Value) -> Value:
    window, is_sure = _window(m, node, a, part.shape, starts)

    def updated(x: Array, new: Array) -> Array:
        x = x.copy()
        x[window] = new
        return x

    return m.opened(m.rearranged(updated, a, part), not is_sure)


GATHERING = OpSection("gather and scatter", 0.3)
op = GATHERING.op


class _Layout(NamedTuple):
    """XLA's dimension numbers, for a gather and a scatter alike."""

    window: Sequence[int]  # The axes of the result, or of the updates, that run within a window.
    collapsed: Sequence[int]  # The operand's axes that a window lacks.
    indexed: Sequence[int]  # Its axis for each number of an index, which is the last axis.
    batch: Sequence[int] = ()  # Its axes that go with these of the indices:
    index_batch: Sequence[int] = ()

    @classmethod
    def of(cls, node: Node) -> "_Layout":
        return cls(*(node[name] for name in cls._fields))

    def places(self, a: Value, starts: Array, sizes: Sequence[int], mode: str) -> Array:
        """The `numbered` place that each element is for, or 0 where it is out of bounds."""
        rank, batch = len(a.shape), starts.shape[:-1]
        axes_of(a, [*self.indexed, *self.batch])
        kept = other_axes(rank, axes_of(a, [*self.collapsed, *self.batch]))
        bounds = list(zip(sizes, a.shape, strict=True))
        need(all(0 < size <= length for size, length in bounds), "a window does not fit")
        need(all(sizes[axis] == 1 for axis in other_axes(rank, kept)), "a collapsed size is not 1")
        for axes in (self.window, self.collapsed, self.batch):
            need(list(axes) == sorted(set(axes)) and min(axes, default=0) >= 0, "axes must rise")
        need(starts.shape[-1] == len(self.indexed), "an index has the wrong length")
        check_size([*batch, *sizes])
        corner = np.zeros((*batch, rank), np.int64)
        corner[..., list(self.indexed)] = starts
        for axis, other in zip(self.batch, self.index_batch, strict=True):
            need(other >= 0 and batch[other] == a.shape[axis], "the batch sizes differ")
            corner[..., axis] = np.indices(batch)[other]
        clipped = np.clip(corner, 0, np.subtract(a.shape, sizes))
        inside = (clipped == corner).all(-1)
        need(mode != "promise_in_bounds" or inside.all(), "an index breaks its promise")
        strides = [math.prod(a.shape[axis + 1 :]) for axis in range(rank)]
        offsets = numbered(a.shape)[tuple(map(slice, sizes))].reshape([sizes[n] for n in kept])
        spread = (..., *[None] * len(kept))
        places = np.asarray(clipped @ np.array(strides, np.int64))[spread] + offsets
        if mode == "fill":
            places = np.where(np.asarray(inside)[spread], places, 0)
        return np.moveaxis(places, range(len(batch), places.ndim), self.window)

    def spelled(self, kind: str) -> str:
        numbers = self if self.batch else self[:3]
        return f"lax.{kind}DimensionNumbers({', '.join(str(tuple(axes)) for axes in numbers)})"


_LAYOUT = " ".join(_Layout._fields)


def _draw_layout(d: Dealer, a: Value, mode: str) -> tuple[_Layout, list[int], Value]:
    source, axes = d.source, list(range(len(a.shape)))
    batch = [axes.pop(source.randrange(len(axes)))] if axes[1:] and chance(d, 0.25) else []
    indexed = source.sample(axes, source.choice([1, 1, min(2, len(axes))]))
    sizes = [1 if axis in batch else size for axis, size in enumerate(a.shape)]
    for axis in axes:
        if axis in indexed or chance(d, 0.15):
            sizes[axis] = source.choice([1, 1, source.randint(1, max(a.shape[axis], 1))])
    collapsed = [axis for axis in axes if sizes[axis] == 1 and chance(d, 0.8)]
    shape = [d.size() for _ in range(source.choice([0, 1, 1, 1, 2]))]
    index_batch = [source.randint(0, len(shape)) for _ in batch]
    for at, axis in zip(index_batch, batch, strict=True):
        shape.insert(at, a.shape[axis])
    count = len(axes) - len(collapsed)
    window = sorted(source.sample(range(len(shape) + count), count))
    last = min(a.shape[axis] - sizes[axis] for axis in indexed)
    stray = mode != "promise_in_bounds" and chance(d, 0.5)
    starts = _draw_indices(d, d.index_dtype(), [*shape, len(indexed)], last, stray)
    return _Layout(window, collapsed, indexed, batch, index_batch), sizes, starts


def _draw_gather(d: Dealer, a: Value) -> Operands:
    mode = d.source.choice(_MODES)
    layout, sizes, starts = _draw_layout(d, a, mode)
    return drawn(a, starts, mode=mode, sizes=sizes, **layout._asdict())


def _filling(node: Node) -> str:
    return f'mode="{node.mode}", fill_value=0' if node.mode == "fill" else f'mode="{node.mode}"'


def _spell_gather(node: Node, shapes: Shapes) -> str:
    numbers = _Layout.of(node).spelled("Gather")
    return f"lax.gather({{0}}, {{1}}, {numbers}, {{sizes}}, {_filling(node)})"


def _steering(m: Machine, node: Node, a: Value, index: Value) -> tuple[Array, bool]:
    starts, is_sure = _indices(m, index)
    _fits(index, a.shape)
    need(is_sure or node.mode != "promise_in_bounds", "an index may break its promise")
    return starts, is_sure


@op(
    "gather",
    _spell_gather,
    _draw_gather,
    2,
    attrs=f"{_LAYOUT} sizes",
    rank=1,
    modes=_MODES,
    weight=3,
)
def _gather(m: Machine, node: Node, a: Value, index: Value) -> Value:
    starts, is_sure = _steering(m, node, a, index)
    places = _Layout.of(node).places(a, starts, node["sizes"], node.mode)
    return m.opened(m.taken(a, places), not is_sure)


def _along(m: Machine, node: Node, a: Value, index: Value) -> tuple[Array, bool]:
    """The places of `a[:, index]`, where a negative index counts from the end."""
    (axis,), (starts, is_sure) = axes_of(a, node["axis"]), _steering(m, node, a, index)
    window = [n + starts.ndim - 1 if n > axis else n for n in other_axes(len(a.shape), [axis])]
    starts = np.where(starts < 0, starts + a.shape[axis], starts)[..., None]
    sizes = resized(a.shape, axis, 1)
    return _Layout(window, [axis], [axis]).places(a, starts, sizes, node.mode), is_sure


def _draw_along(d: Dealer, a: Value) -> tuple[int, str, Value]:
    axis, mode = an_axis(d, a), d.source.choice(_MODES)
    shape = [d.size() for _ in range(d.source.choice([0, 1, 1, 1, 2]))]
    stray = mode != "promise_in_bounds" and chance(d, 0.5)
    dtype = d.index_dtype()
    return axis, mode, _draw_indices(d, dtype, shape, max(a.shape[axis] - 1, 0), stray)


def _draw_take(d: Dealer, a: Value) -> Operands:
    axis, mode, index = _draw_along(d, a)
    return drawn(a, index, axis=axis, mode=mode)


def _at(node: Node) -> str:
    return f"jnp.asarray({{0}}).at[{':, ' * node['axis'][0]}{{1}}]"


@op(
    "take",
    lambda node, _: f"{_at(node)}.get({_filling(node)})",
    _draw_take,
    2,
    attrs="axis",
    rank=1,
    modes=_MODES,
    weight=3,
)
def _take(m: Machine, node: Node, a: Value, index: Value) -> Value:
    places, is_sure = _along(m, node, a, index)
    return m.opened(m.taken(a, places), not is_sure)


def _scattered(m: Machine, how: str, a: Value, places: Array, updates: Value) -> Value:
    one_dtype(a, updates)
    need(updates.shape == places.shape, f"the updates must have shape {places.shape}")
    if how == "add":
        return m.add(a, m.summed_into(updates, places, a.shape))
    need(how != "mul" or not m.tapes, "it cannot be differentiated")
    result = _updated_in_turn(m, how, a, places, updates)
    if how == "set" or not (m.tapes and a.is_float):
        return result
    # JAX takes the old element's derivative away in equal parts, one an update, and those round.
    counts = np.bincount(places.ravel(), minlength=math.prod(a.shape) + 1)[1:].reshape(1, *a.shape)
    slack = np.where(counts, counts + 3, 0) * 2.0 ** (1 - legal.PRECISION[a.dtype])
    left_over = Value(a.dtype, -slack, slack, signed_zeros=False)
    return m.noted(replace(result), (result, lambda g: g), (a, lambda g: m.mul(g, left_over)))


def _updated_in_turn(m: Machine, how: str, a: Value, places: Array, updates: Value) -> Value:
    """Each element's first update is applied, then each one's second, and so on."""
    left, ids = places.ravel().copy(), numbered([places.size])
    for turn in range(_MOST_UPDATES):
        if turn and not left.any():
            return a
        chosen = np.zeros(math.prod(a.shape) + 1, np.int64)
        chosen[left] = ids
        chosen = chosen[1:].reshape(a.shape)
        left[chosen[chosen > 0] - 1] = 0
        new, is_hit = m.taken(updates, chosen), legal.of_array("bool", chosen > 0)
        if how == "set":  # Which of several wins is left open.
            m.is_unordered |= bool(left.any())
            return m.opened(m.select(is_hit, new, a), np.isin(numbered(a.shape), left)[None])
        pick = np.maximum if how == "max" else np.minimum
        a = m.select(is_hit, m.mul(a, new) if how == "mul" else m.extreme(pick, a, new), a)
        m.is_unordered |= turn > 0
    need(not left.any(), f"an element has more than {_MOST_UPDATES} updates")
    return a


def _define_updates(how: str, dtypes: tuple[DType, ...], weight: float) -> None:
    function = "scatter" if how == "set" else f"scatter_{how}"
    method = "multiply" if how == "mul" else how

    def draw_scatter(d: Dealer, a: Value) -> Operands:
        mode = d.source.choice(_MODES)
        layout, sizes, starts = _draw_layout(d, a, mode)
        shape = layout.places(a, np.zeros(starts.shape, np.int64), sizes, "clip").shape
        return drawn(a, starts, d.operand(a.dtype, shape, "factor"), mode=mode, **layout._asdict())

    def spell_scatter(node: Node, shapes: Shapes) -> str:
        numbers = _Layout.of(node).spelled("Scatter")
        return f'lax.{function}({{0}}, {{1}}, {{2}}, {numbers}, mode="{node.mode}")'

    @op(
        function,
        spell_scatter,
        draw_scatter,
        3,
        dtypes,
        _LAYOUT,
        rank=1,
        modes=_MODES,
        weight=weight,
    )
    def scatter(m: Machine, node: Node, a: Value, index: Value, updates: Value) -> Value:
        layout, (starts, is_sure) = _Layout.of(node), _steering(m, node, a, index)
        kept = other_axes(len(a.shape), layout.collapsed, layout.batch)
        lengths = dict(zip(kept, (updates.shape[axis] for axis in layout.window), strict=True))
        sizes = [lengths.get(axis, 1) for axis in range(len(a.shape))]
        places = layout.places(a, starts, sizes, node.mode)
        # XLA drops a window that is partly outside, and StableHLO only those of its elements.
        is_sure &= bool(places.all()) or all(sizes[axis] == 1 for axis in layout.indexed)
        return m.opened(_scattered(m, how, a, places, updates), not is_sure)

    def draw_at(d: Dealer, a: Value) -> Operands:
        axis, mode, index = _draw_along(d, a)
        shape = d.source.choice([resized(a.shape, axis, *index.shape)] * 3 + [()])
        return drawn(a, index, d.operand(a.dtype, shape, "factor"), axis=axis, mode=mode)

    def spell_at(node: Node, shapes: Shapes) -> str:
        return f'{_at(node)}.{method}({{2}}, mode="{node.mode.replace("fill", "drop")}")'

    @op(f"at_{how}", spell_at, draw_at, 3, dtypes, "axis", rank=1, modes=_MODES, weight=weight)
    def at(m: Machine, node: Node, a: Value, index: Value, updates: Value) -> Value:
        places, is_sure = _along(m, node, a, index)
        updates = m.rearranged(lambda x: np.broadcast_to(x, places.shape), updates)
        return m.opened(_scattered(m, how, a, places, updates), not is_sure)


_define_updates("set", legal.DTYPES, 1.5)
_define_updates("add", NUMBERS, 1.5)
for _how in ("mul", "min", "max"):
    _define_updates(_how, NUMBERS, 0.4)
