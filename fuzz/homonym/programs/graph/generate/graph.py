"""The body of one tensor function, grown an op at a time with its shapes in hand."""

import math
from collections.abc import Callable, Set
from typing import NamedTuple

from homonym.case.model import DType, Tensor
from homonym.generate.choices import Choices
from homonym.programs.graph.generate import inputs
from homonym.programs.graph.generate.draft import Body
from homonym.programs.graph.generate.inputs import Slot
from homonym.programs.graph.ops.table import Role

_SCALES = (2.0, -1.0, 3.0, 0.5, -2.0, 1.0, 5.0, 0.15625)
_MOST_PARAMS = 24


class Local(NamedTuple):
    id: str
    dtype: DType
    shape: tuple[int, ...]


def scale(choose: Choices, dtype: DType) -> Tensor:
    return Tensor(dtype, (choose.pick(_SCALES),))


class Graph:
    def __init__(self, choose: Choices, ops: Set[str], sizes: list[int], first: Slot) -> None:
        self.choose, self.ops, self.sizes = choose, ops, sizes
        self.body = Body()
        self.params: dict[str, Slot] = {}
        self.captures: dict[str, Tensor] = {}
        self.locals: list[Local] = []  # Those that a later op may use again.
        self.stacks_broadcast = True
        self.input = self.parameter(first, new=True)

    def parameter(self, slot: Slot, new: bool = False) -> Local:
        same = [id_ for id_, other in self.params.items() if other == slot]
        crowded = len(self.params) >= _MOST_PARAMS
        if same and not new and (crowded or self.choose.uses("shared operands", 0.4, here=0.6)):
            return Local(self.choose.pick(same), slot.dtype, slot.shape)
        local = Local(f"x{len(self.params) + 1}", slot.dtype, slot.shape)
        self.params[local.id] = slot
        if slot.role == "data":
            self.locals.append(local)
        return local

    def note(self, id_: str, dtype: DType, shape: tuple[int, ...]) -> Local:
        self.locals.append(Local(id_, dtype, shape))
        return self.locals[-1]

    def step(self, a: Local) -> Local:
        """One more op, other than a matmul."""
        choose, rank = self.choose, len(a.shape)
        menu: list[Callable[[Local], Local]] = [self.unary]
        menu += [self.binary] * 4
        extras = {
            "convert": (self.convert, True),
            "transpose": (self.transpose, rank > 1),
            "slice": (self.slice, max(a.shape) > 1),
            "pad": (self.pad, True),
            "sum": (self.reduce, rank > 1),
        }
        for op, (make, possible) in extras.items():
            if possible and op in self.ops and choose.feature(op, 0.4):
                menu += [make] * 3
        return choose.pick(menu)(a)

    def matmul(self, a: Local) -> Local:
        choose = self.choose
        stack, free = a.shape[:-2], choose.pick(self.sizes)
        if self.stacks_broadcast and choose.uses("uneven ranks", 0.25):
            stack = ()
            if len(a.shape) > 1 and choose.chance(0.3):
                vector = self.operand(a.dtype, a.shape[-1:], "weight")
                return self._op("matmul", a.shape[:-1], a, vector)
        on_left = choose.uses("weights on the left", 0.4)
        inner = a.shape[-2:][0] if on_left else a.shape[-1]
        if inner in self.sizes and choose.feature("square weights", 0.5):
            free = inner
        weight = self.weight(a.dtype, (*stack, *((free, inner) if on_left else (inner, free))))
        if on_left:
            return self._op("matmul", (*a.shape[:-2], free, *a.shape[1:][-1:]), weight, a)
        return self._op("matmul", (*a.shape[:-1], free), a, weight)

    def weight(self, dtype: DType, shape: tuple[int, ...]) -> Local:
        if "transpose" in self.ops and self.choose.uses("transpose", 0.4, here=0.3):
            stored = self.parameter(Slot(dtype, (*shape[:-2], shape[-1], shape[-2]), "weight"))
            rank = len(shape)
            return self._op("transpose", shape, stored, ints=(*range(rank - 2), rank - 1, rank - 2))
        return self.operand(dtype, shape, "weight")

    def operand(self, dtype: DType, shape: tuple[int, ...], role: Role) -> Local:
        choose = self.choose
        earlier = [local for local in self.locals if local[1:] == (dtype, shape)]
        if earlier and role != "divisor" and choose.uses("several uses", 0.35, here=0.4):
            return choose.pick(earlier)
        if math.prod(shape) <= 1024 and choose.uses("captured arrays", 0.15):
            return self.capture(inputs.fill(choose.random(), Slot(dtype, shape, role), "exact"))
        return self.parameter(Slot(dtype, shape, role))

    def capture(self, value: Tensor) -> Local:
        id_ = f"k{len(self.captures) + 1}"
        self.captures[id_] = value
        return Local(id_, value.dtype, value.shape)

    def number(self, dtype: DType) -> Local:
        value = scale(self.choose, dtype)
        if self.choose.uses("captured scales", 0.7, here=0.8):
            return self.capture(value)
        return Local(self.body.constant(dtype, value.data[0]), dtype, ())

    def binary(self, a: Local) -> Local:
        choose = self.choose
        weights = {"add": 4, "sub": 3, "mul": 4, "max": 1, "min": 1, "div": 1}
        op = choose.weighted({op: weight for op, weight in weights.items() if op in self.ops})
        role: Role = "factor" if op == "mul" else "divisor" if op == "div" else "data"
        form = choose.weighted({"whole": 3, "number": 4, "row": 2, "column": len(a.shape) > 1})
        if form == "number":
            b = self.number(a.dtype)
        elif form == "column" and "expand" in self.ops:
            column = self.parameter(Slot(a.dtype, a.shape[-2:-1], role))
            b = self._op("expand", (*column.shape, 1), column, ints=(1,))
        else:
            b = self.operand(a.dtype, a.shape[-1:] if form == "row" else a.shape, role)
        swap = op != "div" and choose.chance(0.3)
        return self._op(op, a.shape, *((b, a) if swap else (a, b)))

    def unary(self, a: Local) -> Local:
        choices = ("neg", "max", "abs", "mul", "select", "tanh", "exp")
        op = self.choose.pick([op for op in choices if op in self.ops])
        if op == "max":
            return self._op(op, a.shape, a, Local(self.body.constant(a.dtype, 0.0), a.dtype, ()))
        if op == "select":
            b = self.operand(a.dtype, a.shape, "data")
            test = self.body.add("lt", b.id, self.body.constant(a.dtype, 0.0))
            return self.note(self.body.add("select", test, a.id, b.id), a.dtype, a.shape)
        if op == "exp":  # Of nothing positive, so that it cannot overflow.
            a = self._op("neg", a.shape, self._op("abs", a.shape, a))
        return self._op(op, a.shape, a, a) if op == "mul" else self._op(op, a.shape, a)

    def convert(self, a: Local) -> Local:
        dtype: DType = "float32" if a.dtype == "bfloat16" else "bfloat16"
        return self.note(self.body.add("convert", a.id, dtype=dtype), dtype, a.shape)

    def transpose(self, a: Local) -> Local:
        axes = list(range(len(a.shape)))
        order = [*axes[:-2], axes[-1], axes[-2]]
        if len(axes) > 2 and self.choose.chance(0.4):
            order = self.choose.shuffled(axes)
        return self._op("transpose", tuple(a.shape[axis] for axis in order), a, ints=tuple(order))

    def slice(self, a: Local) -> Local:
        choose = self.choose
        axis = choose.pick([axis for axis, size in enumerate(a.shape) if size > 1])
        size, stride = a.shape[axis], choose.pick([1, 1, 2, 3])
        front = choose.between(0, min(size // 2, 8))
        back = choose.between(0, min(size - front - 1, 8)) if choose.chance(0.5) else 0
        length = len(range(front, size - back, stride))
        return self._op("slice", _with(a.shape, axis, length), a, ints=(axis, front, back, stride))

    def pad(self, a: Local) -> Local:
        axis = self.choose.between(0, len(a.shape) - 1)
        before, after = self.choose.between(0, 2), self.choose.between(1, 2)
        shape = _with(a.shape, axis, a.shape[axis] + before + after)
        return self._op("pad", shape, a, ints=(axis, before, after))

    def reduce(self, a: Local) -> Local:
        choose = self.choose
        axis = choose.between(0, len(a.shape) - 1)
        op = choose.pick([op for op in ("sum", "sum", "amax") if op in self.ops])
        reduced = self._op(op, _with(a.shape, axis), a, ints=(axis,))
        if "expand" in self.ops and choose.chance(0.3):
            kept = self._op("expand", _with(a.shape, axis, 1), reduced, ints=(axis,))
            return self._op("sub", a.shape, a, kept)
        return reduced

    def _op(
        self, op: str, shape: tuple[int, ...], *args: Local, ints: tuple[int, ...] = ()
    ) -> Local:
        return self.note(self.body.add(op, *(a.id for a in args), ints=ints), args[0].dtype, shape)


def _with(shape: tuple[int, ...], axis: int, *size: int) -> tuple[int, ...]:
    return (*shape[:axis], *size, *shape[axis + 1 :])
