"""A function under construction. Each op is evaluated as it is added, on one set of inputs.

So the generator knows nothing of shapes or of what is defined: it draws, and keeps what works.
"""

import contextlib
import math
import random
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from homonym.case.checks import need
from homonym.case.model import DType, Function, Kind, Node, Tensor, plain_number
from homonym.errors import BadInput
from homonym.programs.graph.generate import inputs
from homonym.programs.graph.generate.inputs import Slot
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.calls import leaves
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.meaning.reference import Instance
from homonym.programs.graph.meaning.shapes import check_size
from homonym.programs.graph.ops import OPS
from homonym.programs.graph.ops.table import Operands, Role, drawn

if TYPE_CHECKING:
    from homonym.programs.graph.generate.lax.studio import Studio

_MOST_PARAMS = 16
_MOST_IN_A_CONSTANT = 1024
_SCALES = (2, 2, 3, 1, 1, 0, 0, -1, 4, -2, 0.5, 7, 0.125)
INDEX_DTYPES: tuple[DType, ...] = ("int32", "int32", "int32", "int64", "int64", "uint32", "int16")


class Sketch:
    def __init__(self, studio: "Studio", outer: "Sketch | None" = None, *like: Value) -> None:
        """A callee starts with a parameter like each of some values."""
        self.studio, self.outer = studio, outer
        self.source: random.Random = studio.source
        self.depth: int = outer.depth + 1 if outer else 0
        self.transforms: list[str] = list(outer.transforms) if outer else []
        self.is_fused = False
        self.counter: Value | None = None  # That of the loop whose body it is.
        self.nodes: list[Node] = []
        self.values: dict[str, Value] = {}  # By id, in order.
        self.traced: list[str] = []  # Those that are no constants.
        self.params: list[str] = []
        self.slots: dict[str, Slot] = {}  # For the outermost function's parameters.
        self.passed: dict[str, Value] = {}  # For a callee's further ones: what its caller has.
        self.captures: dict[str, Tensor] = {}
        self.spans: dict[str, tuple[int, int]] = {}  # Of the values that `within` has given.
        self.given = [self._parameter(value) for value in like]

    def id_of(self, value: Value) -> str:
        return next(id_ for id_, known in reversed(self.values.items()) if known is value)

    def _keep(self, letter: str, value: Value, is_traced: bool = True) -> Value:
        id_ = f"{letter}{len(self.values) + 1}"
        self.values[id_] = Value(value.dtype, value.lo, value.hi, value.signed_zeros, value.trail)
        if is_traced:
            self.traced.append(id_)
        return self.values[id_]

    def _parameter(self, like: Value) -> Value:
        value = self._keep("x", like)
        self.params.append(self.id_of(value))
        return value

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """What is added in a failed one is dead, and later pruned. Nothing may use it."""
        count = len(self.traced)
        try:
            yield
        except BaseException:
            del self.traced[count:]
            raise

    def size(self) -> int:
        return self.source.choice(self.studio.sizes)

    def dtype(self, among: Sequence[DType]) -> DType:
        usual = [dtype for dtype in self.studio.dtypes if dtype in among]
        allowed = [dtype for dtype in among if dtype in self.studio.allowed_dtypes(self)]
        return self.source.choice(usual if usual and self.source.random() < 0.8 else allowed)

    def index_dtype(self) -> DType:
        if self.source.random() < 0.8:
            return self.studio.index_dtype
        return self.source.choice(INDEX_DTYPES)

    def argument(self, slot: Slot) -> Value:
        check_size(slot.shape)
        if self.outer:
            return self.received(self.outer.argument(slot))
        alike = [self.values[id_] for id_, other in self.slots.items() if other == slot]
        if alike and len(self.params) >= _MOST_PARAMS:
            return self.source.choice(alike)
        tensor = inputs.fill(self.source, slot, "exact")
        value = self._parameter(legal.load(tensor, self.studio.licence))
        self.slots[self.params[-1]] = slot
        self.studio.first_inputs[self.params[-1]] = tensor
        return value

    def slot_of(self, value: Value) -> Slot | None:
        """If it is an argument of the outermost function."""
        id_ = self.id_of(value)
        if self.outer and id_ in self.passed:
            return self.outer.slot_of(self.passed[id_])
        return self.slots.get(id_)

    def received(self, outer: Value) -> Value:
        """A value of the caller's, as one more parameter."""
        value = self._parameter(outer)
        self.passed[self.params[-1]] = outer
        return value

    def constant(self, tensor: Tensor) -> Value:
        value = legal.load(tensor, self.studio.licence)
        if self.outer is None and self.source.random() < self.studio.share_captured:
            value = self._keep("k", value, is_traced=False)
            self.captures[self.id_of(value)] = tensor
            return value
        value = self._keep("t", value, is_traced=False)
        self.nodes.append(Node(self.id_of(value), "const", value=tensor))
        return value

    def number(self, dtype: DType, number: float) -> Value:
        number = number if legal.extremes(dtype)[0] else abs(number)
        if dtype in legal.FLOATS:
            number = legal.nearest(np.array(float(number)), dtype).item()
        return self.constant(Tensor(dtype, (plain_number(number, dtype),)))

    def operand(self, dtype: DType, shape: Sequence[int], role: Role = "data") -> Value:
        source, shape = self.source, tuple(shape)
        earlier = self.earlier(dtype, shape)
        if earlier and source.random() < self.studio.share_of_siblings:
            with contextlib.suppress(BadInput):
                return self._sibling(source.choice([*earlier, earlier[-1]]), role)
        if earlier and role != "divisor" and source.random() < 0.3:
            return source.choice(earlier)
        if self.counter and not shape and role != "divisor" and source.random() < 0.3:
            return self.apply("convert", self.counter, dtype=dtype)
        if not shape and source.random() < 0.5:
            return self._scale(dtype, role)
        if shape and not self.is_fused and source.random() < self.studio.share_constant / 2:
            return self.known(Slot(dtype, shape, role))
        return self._by_any_route(Slot(dtype, shape, role))

    def _scale(self, dtype: DType, role: Role) -> Value:
        numbers = [n for n in _SCALES if role != "divisor" or abs(n) >= 1]
        return self.number(dtype, self.source.choice(numbers))

    def known(self, slot: Slot) -> Value:
        """An array that the compiler can work out: an iota, one number throughout, or any."""
        dtype, shape, draw = slot.dtype, slot.shape, self.source.random()
        if shape and dtype != "bool" and slot.role == "data" and draw < 0.35:
            axis = self.source.randrange(len(shape))
            return self.apply("iota", dtype=dtype, shape=shape, axis=axis)
        if draw < 0.75 or math.prod(shape) > _MOST_IN_A_CONSTANT:
            return self.apply("broadcast", self._scale(dtype, slot.role), shape=shape)
        # An op on a bare constant would be NumPy's.
        constant = self.constant(inputs.fill(self.source, slot, "exact"))
        return self.apply("broadcast", constant, shape=shape, axes=range(len(shape)))

    def _sibling(self, value: Value, role: Role) -> Value:
        """What the last op or two that made a value make of another operand, or of the same."""
        origin = value
        for _ in range(self.source.choice([1, 1, 2])):
            node = self._op_behind(self.id_of(origin))
            if args := [arg for arg in (node.args if node else ()) if arg in self.traced]:
                origin = self.values[self.source.choice([args[0], *args])]
        need(origin is not value, "no op made it")
        other = origin
        if self.source.random() < 0.85:
            span = self.spans.get(self.id_of(origin))
            other = self.argument(Slot(origin.dtype, origin.shape, role, span))
        return self.redone(value, origin, other)

    def _op_behind(self, id_: str) -> Node | None:
        return next((node for node in self.nodes if node.id == id_ and node.op in OPS), None)

    def redone(self, value: Value, origin: Value, other: Value) -> Value:
        """The ops that lead from `origin` to a value, once more from `other`."""
        last, twins = self.id_of(value), {self.id_of(origin): other}
        needed = self._behind([last])
        for node in [node for node in self.nodes if node.id in needed and node.op in OPS]:
            if twins.keys() & node.args:
                args = tuple(twins.get(arg, self.values[arg]) for arg in node.args)
                fields = {name: getattr(node, name) for name in drawn().fields}
                (twins[node.id],) = self.add(node.op, Operands(args, fields))
        return twins.get(last, value)

    def _behind(self, ids: Sequence[str]) -> set[str]:
        """These, and all that they are computed from."""
        found = set(ids)
        for node in reversed(self.nodes):
            if node.id in found:
                found.update(node.args)
        return found

    def within(self, dtype: DType, shape: Sequence[int], least: int, most: int) -> Value:
        """Often one that it has given before, so that two ops go to the same place."""
        ends = legal.extremes(dtype)
        span = max(least, ends[0]), min(most, ends[1])
        given = [
            self.values[id_]
            for id_, (low, high) in self.spans.items()
            if id_ in self.traced and least <= low < high <= most
        ]
        given = [value for value in given if (value.dtype, value.shape) == (dtype, tuple(shape))]
        if given and self.source.random() < 0.5:
            return self.source.choice(given)
        value = self._new_within(Slot(dtype, tuple(shape), span=span), least, most)
        if value is not self.counter:
            self.spans[self.id_of(value)] = span
        return value

    def _new_within(self, slot: Slot, least: int, most: int) -> Value:
        dtype, shape = slot.dtype, slot.shape
        axes = [axis for axis, size in enumerate(shape) if least <= 0 < size - 1 <= most]
        if axes and not self.is_fused and self.source.random() < 0.2:
            return self.apply("iota", dtype=dtype, shape=shape, axis=self.source.choice(axes))
        if self.counter and not shape and most > least and self.source.random() < 0.6:
            is_alike = self.counter.dtype == dtype
            return self.counter if is_alike else self.apply("convert", self.counter, dtype=dtype)
        if self.source.random() < 0.15 and most - least > 1 and not self.is_fused:
            # Computed, so that a compiler can work out its range.
            low, high = (self.number(dtype, end) for end in slot.span or ())
            earlier = self.earlier(dtype, slot.shape) or [self.argument(slot._replace(span=None))]
            return self.apply("clamp", low, self.source.choice(earlier), high)
        return self._by_any_route(slot)

    def earlier(self, dtype: DType, shape: tuple[int, ...]) -> list[Value]:
        found = (self.values[id_] for id_ in self.traced)
        return [value for value in found if (value.dtype, value.shape) == (dtype, shape)]

    def _by_any_route(self, slot: Slot) -> Value:
        source, draw = self.source, self.source.random()
        if slot.shape and draw < 0.2:
            axes = [axis for axis in range(len(slot.shape)) if source.random() < 0.4]
            part = self._by_any_route(slot._replace(shape=tuple(slot.shape[axis] for axis in axes)))
            return self.apply("broadcast", part, shape=slot.shape, axes=axes)
        is_small = math.prod(slot.shape) <= _MOST_IN_A_CONSTANT
        may_be_constant = is_small and not (self.is_fused and slot.shape)
        if may_be_constant and source.random() < self.studio.share_constant:
            return self.constant(inputs.fill(source, slot, "exact"))
        return self.argument(slot)

    def apply(self, op: str, *args: Value, **fields: Any) -> Value:
        return self.add(op, drawn(*args, **fields))[0]

    def add(self, op: str, parts: Operands, callees: Sequence[Instance] = ()) -> list[Value]:
        """Its results. Raises BadInput if it has no meaning, or says little of a result."""
        ids = tuple(map(self.id_of, parts.args))
        node = Node("", op, ids, tuple(callee.id for callee in callees), **parts.fields)
        results = leaves(self.studio.evaluated(self, node, callees))
        for result in results:
            need(2 * np.count_nonzero(result.known) >= result.lo.size, "most of it is open")
            need(result.lo.size <= self.studio.most_elements, "it is too large")
        whole = self._keep("t", results[0], is_traced=len(results) == 1)
        id_ = self.id_of(whole)
        self.nodes.append(Node(id_, op, ids, node.callees, **parts.fields))
        if len(results) == 1:
            return [whole]
        items = [self._keep("t", result) for result in results]
        self.nodes += [Node(self.id_of(v), "item", (id_,), ints=(n,)) for n, v in enumerate(items)]
        return items

    def function(self, results: Sequence[Value], kind: Kind) -> Function:
        ids = tuple(map(self.id_of, results))
        live = self._behind(ids)
        body = tuple(node for node in self.nodes if node.id in live)
        self.passed = {id_: value for id_, value in self.passed.items() if id_ in live}
        self.slots = {id_: slot for id_, slot in self.slots.items() if id_ in live}
        params = [*map(self.id_of, self.given), *self.passed, *self.slots]
        name, id_ = self.studio.names.function(), self.studio.draft.choose.new_id("f")
        return Function(id_, name, tuple(params), body, ids, kind=kind)
