"""Writing a graph node by node, for instructions that spell out every broadcast."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from homonym.case.model import DType, Function, Kind, Node, Tensor, plain_number
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.reference import Type
from homonym.programs.graph.ops.table import drawn

ELEMENTS: dict[str, DType] = {
    "pred": "bool",
    "bf16": "bfloat16",
    **{f"{d[0].replace('i', 's')}{legal.bits(d)}": d for d in legal.NUMBERS if d != "bfloat16"},
}
Shape = tuple[int, ...]


class Lacking(Exception):
    """A graph cannot say what an instruction does. The text goes on from "cannot evaluate"."""


@dataclass(frozen=True)
class Held:
    """An instruction's value: a local, which may have yet to be broadcast.

    Operators broadcast as NumPy's do, so most such values never need a node. A program with few
    sizes in it reads better, and the minimizer can shrink its shapes.
    """

    id: str
    dtype: DType
    own: Shape  # The local's.
    shape: Shape
    places: Shape  # In `shape`, of each of the local's axes whose size is not 1.
    number: float | None = None  # Of every element, if that is a constant.
    is_traced: bool = True  # Or else the local is a NumPy array.
    origins: frozenset[str] = frozenset()  # The parameters of the entry that it depends on.

    @classmethod
    def of(cls, id_: str, dtype: DType, shape: Sequence[int], **more: Any) -> "Held":
        return cls(id_, dtype, tuple(shape), tuple(shape), _long_axes(shape), **more)

    def broadcast(self, shape: Shape, axes: Sequence[int]) -> "Held":
        return replace(self, shape=shape, places=tuple(axes[place] for place in self.places))

    def with_other_units(self, shape: Shape) -> "Held | None":
        """If the shapes differ only in axes of size 1."""
        before, after = _long_axes(self.shape), _long_axes(shape)
        if not self.places:
            return replace(self, shape=shape)
        if [self.shape[axis] for axis in before] != [shape[axis] for axis in after]:
            return None
        return replace(self, shape=shape, places=tuple(after[before.index(p)] for p in self.places))

    @property
    def narrow_shape(self) -> Shape:
        """The least that NumPy would broadcast to it."""
        units = tuple(size if n in self.places else 1 for n, size in enumerate(self.shape))
        is_own = len(self.own) <= len(units) and units[len(units) - len(self.own) :] == self.own
        if is_own and math.prod(self.own) == math.prod(units):
            return self.own
        return units[min(self.places, default=len(units)) :]


def _long_axes(shape: Sequence[int]) -> Shape:
    return tuple(axis for axis, size in enumerate(shape) if size != 1)


@dataclass
class ProgramBuilder:
    """What the functions of one program share."""

    functions: list[Function] = field(default_factory=list)
    params: dict[str, Type] = field(default_factory=dict)  # Of the entry.
    depths: dict[str, int] = field(default_factory=dict)  # Of products, by their weights.
    bounds: dict[str, int] = field(default_factory=dict)  # Of axes, by what indexes them.
    changes: list[str] = field(default_factory=list)  # Why the module cannot be compiled as it is.
    _numbers: "itertools.count[int]" = field(default_factory=lambda: itertools.count(1))

    def fresh(self, letter: str) -> str:
        return f"{letter}{next(self._numbers)}"


class BodyBuilder:
    """One function's body."""

    def __init__(self, draft: ProgramBuilder, is_entry: bool = False) -> None:
        self.draft, self.is_entry = draft, is_entry
        # Of each local that only adds edges: what is inside, the number, and the two widths.
        self.margins: dict[str, tuple[Held, float | None, Shape, Shape]] = {}
        self._params: list[str] = []
        self._nodes: dict[str, Node] = {}  # Equal nodes are one, so the key is a node with no id.

    def param(self, dtype: DType, shape: Shape, origins: frozenset[str] = frozenset()) -> Held:
        id_ = self.draft.fresh("x")
        self._params.append(id_)
        if self.is_entry:
            self.draft.params[id_], origins = Type(dtype, shape), frozenset([id_])
        return Held.of(id_, dtype, shape, origins=origins)

    def _add(self, op: str, args: Sequence[Held], **fields: Any) -> str:
        node = Node("", op, tuple(arg.id for arg in args), **fields)
        if repr(node) not in self._nodes:
            self._nodes[repr(node)] = Node(self.draft.fresh("v"), op, node.args, **fields)
        return self._nodes[repr(node)].id

    def _emit(self, op: str, args: Sequence[Held], type_: Type, /, **fields: Any) -> Held:
        origins = frozenset[str]().union(*(arg.origins for arg in args))
        return Held.of(self._add(op, args, **drawn(**fields).fields), *type_, origins=origins)

    def op(self, op: str, args: Sequence[Held], type_: Type, /, **fields: Any) -> Held:
        """Of operands in their whole shapes. The fields are as for `drawn`."""
        return self._emit(op, self._traced([self.whole(arg) for arg in args]), type_, **fields)

    def each(self, op: str, args: Sequence[Held], dtype: DType, /, **fields: Any) -> Held:
        """An elementwise op that broadcasts."""
        shape = np.broadcast_shapes(*(arg.shape for arg in args))
        narrow = self._traced([self._reshaped(arg, arg.narrow_shape) for arg in args])
        own = np.broadcast_shapes(*(arg.shape for arg in narrow))
        result = self._emit(op, narrow, Type(dtype, own), **fields)
        return result.broadcast(shape, range(len(shape) - len(own), len(shape)))

    def converted(self, a: Held, dtype: DType) -> Held:
        if a.dtype == dtype:
            return a
        is_kept = a.number is not None and (a.number in (0, 1) or not math.isfinite(a.number))
        if a.number is not None and is_kept and dtype in legal.FLOATS:
            return self.scalar(a.number, dtype).broadcast(a.shape, ())
        return self.each("convert", [a], dtype, dtype=dtype)

    def _traced(self, args: list[Held]) -> list[Held]:
        """An op on nothing but constants would be NumPy's work, under NumPy's rules."""
        if not args or any(arg.is_traced for arg in args):
            return args
        return [self.traced(args[0]), *args[1:]]

    def traced(self, a: Held) -> Held:
        a = self.whole(a)
        return a if a.is_traced else self._spread(a, a.shape)

    def _spread(self, a: Held, shape: Shape) -> Held:
        axes = range(len(shape) - len(a.shape), len(shape))
        return self._emit("broadcast", [a], Type(a.dtype, shape), shape=shape, axes=axes)

    def _reshaped(self, a: Held, shape: Shape) -> Held:
        """The local, in another shape of its size."""
        local = Held.of(a.id, a.dtype, a.own, is_traced=a.is_traced, origins=a.origins)
        if a.own == shape:
            return local
        for axis in range(len(shape)):
            if a.own and shape == (*a.own[:axis], 1, *a.own[axis:]):
                return self.op("expand", [local], Type(a.dtype, shape), ints=[axis])
        return self.op("reshape", [local], Type(a.dtype, shape), shape=shape)

    def whole(self, a: Held) -> Held:
        if a.places == _long_axes(a.shape):
            return self._reshaped(a, a.shape)
        return self._spread(self._reshaped(a, a.narrow_shape), a.shape)

    def counts_along(self, a: Held, axis: int) -> bool:
        """Whether it is an iota."""
        node = next((node for node in self._nodes.values() if node.id == a.id), None)
        if node is None or node.op != "iota":
            return False
        (own,) = node["axis"]
        if a.own[own] == 1:
            return a.shape[axis] == 1
        return a.places[_long_axes(a.own).index(own)] == axis

    def scalar(self, number: float, dtype: DType) -> Held:
        if not math.isfinite(number):
            special = self._emit("special", [], Type(dtype, ()), dtype=dtype, mode=str(number))
            return replace(special, number=number)
        id_ = self._add("const", [], value=Tensor(dtype, (plain_number(number, dtype),)))
        return Held.of(id_, dtype, (), number=number, is_traced=False)

    def constant(self, array: legal.Array, dtype: DType) -> Held:
        if dtype in legal.FLOATS:
            array = legal.nearest(array.astype(np.float64), dtype)
        first = array.ravel()[:1] if array.size else np.zeros(1, array.dtype)
        if array.tobytes() == first.tobytes() * array.size:
            return self.scalar(first.item(), dtype).broadcast(array.shape, ())
        odd = array[~np.isfinite(array)]
        if odd.size:
            there = np.isnan(array) if np.isnan(odd[0]) else array == odd[0]
            rest = self.constant(np.where(there, 0, array), dtype)
            choices = [self.constant(there, "bool"), self.scalar(odd[0].item(), dtype), rest]
            return self.each("select", choices, dtype)
        data = tuple(plain_number(item, dtype) for item in array.ravel().tolist())
        id_ = self._add("const", [], value=Tensor(dtype, data, array.shape))
        return Held.of(id_, dtype, array.shape, is_traced=False)

    def function(self, name: str, results: Sequence[Held], kind: Kind) -> Function:
        """Ends the body."""
        ids = tuple(self.traced(result).id for result in results)
        id_, body = self.draft.fresh("f"), tuple(self._nodes.values())
        self.draft.functions.append(Function(id_, name, tuple(self._params), body, ids, kind=kind))
        return self.draft.functions[-1]

    def callee(
        self,
        name: str,
        args: Sequence[Held],
        body: "Callable[[BodyBuilder, list[Held]], Sequence[Held]]",
        kind: Kind = "plain",
    ) -> str:
        """A new function, whose parameters are like `args`."""
        inner = BodyBuilder(self.draft)
        params = [inner.param(arg.dtype, arg.shape, arg.origins) for arg in args]
        return inner.function(name, body(inner, params), kind).id

    def call(
        self,
        op: str,
        callees: Sequence[str],
        args: Sequence[Held],
        types: Sequence[Type],
        /,
        **fields: Any,
    ) -> list[Held]:
        traced = [self.traced(arg) for arg in args]
        ids = [self._add(op, traced, callees=tuple(callees), **drawn(**fields).fields)]
        if len(types) > 1:
            whole = Held.of(ids[0], "bool", ())
            ids = [self._add("item", [whole], ints=(n,)) for n in range(len(types))]
        origins = frozenset[str]().union(*(arg.origins for arg in args))
        return [Held.of(i, *type_, origins=origins) for i, type_ in zip(ids, types, strict=True)]
