"""What one call does beyond computing: it stores into arguments, raises, and unwraps records.

Values are immutable, so an argument is known by its identity, and what it now holds is kept here.
Evaluation goes on after an exception, since rendering needs the type of every node.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from homonym.case.model import Function, Node, Tensor, plain_number
from homonym.errors import BadInput
from homonym.programs.graph.meaning import arithmetic, legal
from homonym.programs.graph.meaning.forms import STORES
from homonym.programs.graph.meaning.legal import Licence, Value
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import moved

# Whether an op checks its operand, given the calls under way and the process's settings. None
# where that is left to the compiler.
Guards = Callable[[str, Sequence[Function], tuple[str, ...]], bool | None]


def unguarded(op: str, stack: Sequence[Function], settings: tuple[str, ...]) -> None:
    return None


class Thrown(NamedTuple):
    error: str
    args: tuple[bool | int | float, ...] | None = None  # None where the compiler words them.

    def __str__(self) -> str:
        if self.args is None:
            return self.error
        return f"{self.error}({', '.join(map(repr, self.args))})"


class Effects:
    def __init__(self, arguments: Iterable[tuple[Value, Tensor]] = ()) -> None:
        self.thrown: Thrown | None = None
        self.undefined = False
        self._arguments = {id(value): (value, tensor) for value, tensor in arguments}
        self._stored: dict[int, Value] = {}
        self._forbidden = False

    def read(self, value: Value) -> Value:
        if self._serial(value) is not None:
            raise BadInput("a record is used where a tensor is needed")
        return self._stored.get(id(value), value)

    def was_stored_into(self, value: Value) -> bool:
        return id(value) in self._stored

    def seen_by_caller(self, value: Value) -> Value:
        """Of a record that is returned, the caller checks the class, by its serial."""
        serial = self._serial(value)
        return self.read(value) if serial is None else legal.load(Tensor("int64", (serial,)))

    @contextlib.contextmanager
    def forbidden(self) -> Iterator[None]:
        """Around code that is evaluated whether or not it runs."""
        before, self._forbidden = self._forbidden, True
        yield
        self._forbidden = before

    def apply(self, node: Node, args: list[Value], guarded: bool | None, licence: Licence) -> Value:
        if node.op == "field":
            if self._serial(args[0]) is None:
                raise BadInput(f"{node.args[0]} is no record")
            return replace(args[0])
        if self._forbidden:
            raise BadInput("a branch can neither store nor raise")
        values = [self.read(arg) for arg in args]
        if node.op in STORES:
            for array in args[1:]:
                self._store(array, node.ints[0], values[0], args[1])
            return args[0]
        if node.op == "raise_if":
            self._raise_if(values[1], values[2:])
            return args[0]
        if node.op == "index":
            return self._index(values[0], values[1], node.ints[0], guarded)
        return self._quotient(values[0], values[1], guarded, licence)

    def _serial(self, value: Value) -> int | None:
        record = self._arguments[id(value)][1].record if id(value) in self._arguments else None
        return record.serial if record else None

    def _end(self, thrown: Thrown | None) -> None:
        """The first of these decides. None stands for behaviour that is not defined."""
        if not (self.thrown or self.undefined):
            self.thrown, self.undefined = thrown, thrown is None

    def _store(self, array: Value, at: int, value: Value, first: Value) -> None:
        if id(array) not in self._arguments or len(array.shape) != 1 or at >= array.shape[0]:
            raise BadInput(f"it needs a vector with an item {at}, passed in by the history")
        if value.shape or {value.dtype, first.dtype} != {array.dtype}:
            raise BadInput("it stores a scalar of the vector's dtype")
        old = self.read(array)
        mask = legal.of_array("bool", np.arange(array.shape[0]) == at)
        self._stored[id(array)] = Machine(Licence.REASSOCIATE).select(mask, value, old)

    def _raise_if(self, test: Value, payload: list[Value]) -> None:
        if test.dtype != "bool" or any(v.shape or v.dtype == "bfloat16" for v in (test, *payload)):
            raise BadInput("it takes a scalar condition, and scalars other than bfloat16 to raise")
        if not test.hi.item():
            return
        known = (v.pinned and (v.signed_zeros or v.lo.item() != 0) for v in (test, *payload))
        if not all(known):
            self._end(None)
            return
        self._end(Thrown("ValueError", tuple(plain_number(v.lo.item(), v.dtype) for v in payload)))

    def _index(self, vector: Value, index: Value, hidden: int, guarded: bool | None) -> Value:
        """An item of a vector less its last `hidden`, so that a bad index stays in its memory."""
        if index.dtype != "int64" or index.shape or not index.pinned or len(vector.shape) != 1:
            raise BadInput("it takes a vector, and an int64 scalar of one legal value")
        at = int(index.lo.item())
        if not (0 <= at < vector.shape[0] and hidden < vector.shape[0]):
            raise BadInput("the index is outside the vector's memory")
        if at >= vector.shape[0] - hidden:
            self._end(Thrown("IndexError") if guarded else None)
        return moved(vector, lambda x: x[:, at])

    def _quotient(self, a: Value, b: Value, guarded: bool | None, licence: Licence) -> Value:
        if a.shape or b.shape or a.dtype != b.dtype or a.dtype not in ("float32", "float64"):
            raise BadInput("it takes two scalars, both float32 or both float64")
        if not b.lo.item() <= 0 <= b.hi.item():
            return arithmetic.divide(a, b, licence)
        if guarded is not False:
            self._end(Thrown("ZeroDivisionError") if guarded and b.pinned else None)
        return Value(a.dtype, np.full(1, -np.inf), np.full(1, np.inf), signed_zeros=False)
