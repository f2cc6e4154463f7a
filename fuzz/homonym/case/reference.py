"""The reference evaluator: what each call of a history must return, and the types on the way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from homonym.case import legal, limits, ops
from homonym.case.gradient import Entry, gradient
from homonym.case.legal import Licence, Value
from homonym.case.model import Call, Capture, Case, DType, Function, Make, Node, Ref, Tensor
from homonym.errors import BadInput

# The ops that call functions, and how many callees each takes.
CALLS = {"call": 1, "call_symbol": 1, "loop": 1, "cond": 2, "vmap": 1, "grad": 1}

Result = Value | tuple[Value, ...]


class Type(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Instance:
    """A function with its captures filled in."""

    id: str
    function: Function
    captures: Mapping[str, Capture]
    callees: Mapping[str, "Instance"]

    def reachable(self) -> Iterator["Instance"]:
        """Itself and all that it can call, once each."""
        seen = [self]
        for instance in seen:
            yield instance
            seen.extend(c for c in dict.fromkeys(instance.callees.values()) if c not in seen)


class Invocation(NamedTuple):
    """One evaluation of a function, direct or from inside another."""

    step: int
    instance: Instance
    args: tuple[Value, ...]


@dataclass
class Meaning:
    instances: dict[str, Instance] = field(default_factory=dict)
    results: dict[int, Result] = field(default_factory=dict)  # By step number.
    invocations: list[Invocation] = field(default_factory=list)
    # By function id and local id: each type that it had, the first one first.
    types: dict[tuple[str, str], list[Type]] = field(default_factory=dict)

    def type_of(self, function: Function, local: str) -> Type:
        """Enough to render by: other uses differ only in sizes or among `ops.PROMOTED`."""
        return self.types[function.id, local][0]


Licences = Callable[[Instance], Licence]


def evaluate(case: Case, licences: Licences = lambda entry: Licence.NONE) -> Meaning:
    """The meaning of a well-formed case. Raises BadInput if it is ill-typed or undefined."""
    meaning = Meaning(instantiate(case))
    evaluator = _Evaluator(meaning)
    with np.errstate(all="ignore"):
        for number, step in enumerate(case.steps):
            if isinstance(step, Call):
                entry = meaning.instances[step.callee]
                evaluator.step, evaluator.licence = number, licences(entry)
                args = [evaluator.load(arg) for arg in step.args]
                result = evaluator.invoke(entry, args, depth=0)
                meaning.results[number] = _map(legal.stored, result)
    called = {invocation.instance.function.id for invocation in meaning.invocations}
    for function in case.functions:
        if function not in called:
            raise BadInput(f"function {function} is never called")
    return meaning


def leaves(result: Result) -> tuple[Value, ...]:
    return result if isinstance(result, tuple) else (result,)


def instantiate(case: Case) -> dict[str, Instance]:
    functions = case.functions
    instances: dict[str, Instance] = {}
    for item in (*(item for module in case.program for item in module.items), *case.steps):
        if isinstance(item, Make):
            function = functions[item.function]
            captures = dict(zip(function.captures, item.captures, strict=True))
        elif isinstance(item, Function) and not item.factories:
            function, captures = item, {}
        else:
            continue
        callees = {}
        for local in (callee for node in function.body for callee in node.callees):
            capture = captures.get(local, Ref(local))
            if not isinstance(capture, Ref):
                raise BadInput(f"{item.id} captures a value as {local}, which is called")
            callees[local] = instances[capture.id]
        instances[item.id] = Instance(item.id, function, captures, callees)
    return instances


def _map(change: Callable[[Value], Value], result: Result) -> Result:
    return tuple(map(change, result)) if isinstance(result, tuple) else change(result)


def _tensor(result: Result | None) -> Value:
    if not isinstance(result, Value):
        raise BadInput("a tuple or a function is used where a tensor is needed")
    return result


def _same_type(a: Value, b: Value, what: str) -> None:
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        raise BadInput(f"{what} differ in type: {a.dtype}{a.shape} and {b.dtype}{b.shape}")


class _Evaluator:
    def __init__(self, meaning: Meaning) -> None:
        self.meaning = meaning
        self.step = 0
        self.licence = Licence.NONE
        self.operations = 0
        self.work = 0
        self.mapping = False
        self.tape: list[Entry] | None = None  # Under `grad`.

    def spend(self, work: int) -> None:
        self.operations += 1
        self.work += work
        if self.operations > limits.OPERATIONS:
            raise BadInput(f"the case takes more than {limits.OPERATIONS} operations")
        if self.work > limits.WORK:
            raise BadInput(f"the case computes more than {limits.WORK} elements")

    def load(self, tensor: Tensor) -> Value:
        value = legal.load(tensor, self.licence)
        self.spend(value.lo.size)
        return value

    def invoke(self, instance: Instance, args: Sequence[Value], depth: int) -> Result:
        function = instance.function
        if depth >= limits.CALL_DEPTH:
            raise BadInput(f"calls nest more than {limits.CALL_DEPTH} deep")
        if len(args) != len(function.params):
            raise BadInput(f"{function.id} takes {len(function.params)} arguments, not {len(args)}")
        self.spend(0)
        self.meaning.invocations.append(Invocation(self.step, instance, tuple(args)))
        scope: dict[str, Result] = dict(zip(function.params, args, strict=True))
        for local, capture in instance.captures.items():
            if isinstance(capture, Tensor):
                scope[local] = self.load(capture)
            elif not isinstance(capture, Ref):
                scope[local] = tuple(map(self.load, capture.items))
        for node in function.body:
            try:
                scope[node.id] = self.apply(node, instance, scope, depth)
            except BadInput as error:
                raise BadInput(f"{function.id}, {node.id} ({node.op}): {error}") from None
        for local, value in scope.items():
            if isinstance(value, Value):
                self.note_type(function, local, Type(value.dtype, value.shape))
        results = tuple(_tensor(scope.get(local)) for local in function.results)
        return results if len(results) > 1 else results[0]

    def note_type(self, function: Function, local: str, new: Type) -> None:
        seen = self.meaning.types.setdefault((function.id, local), [new])
        if new in seen:
            return
        first = seen[0]
        promoted = first.dtype in ops.PROMOTED and new.dtype in ops.PROMOTED
        if len(first.shape) != len(new.shape) or not (promoted or first.dtype == new.dtype):
            raise BadInput(
                f"{function.id}, {local}: is {first.dtype}{first.shape} in one call "
                f"and {new.dtype}{new.shape} in another"
            )
        seen.append(new)

    def apply(self, node: Node, instance: Instance, scope: dict[str, Result], depth: int) -> Result:
        if node.op == "item":
            items = scope.get(node.args[0])
            (n,) = node.ints
            if isinstance(items, tuple) and n < len(items):
                return items[n]
            if isinstance(items, Value) and len(items.shape) == 1 and n < items.shape[0]:
                if self.tape is not None:
                    raise BadInput("an item of a vector cannot be differentiated")
                return ops.moved(items, lambda x: x[:, n])
            raise BadInput(f"{node.args[0]} is no tuple or vector with an item {n}")
        args = [_tensor(scope.get(arg)) for arg in node.args]
        if node.op in CALLS:
            callees = [instance.callees[callee] for callee in node.callees]
            return self.call(node, callees, args, depth + 1)
        if node.op == "matmul":
            self.spend(args[0].lo.size * max(args[1].shape[-1:], default=1) // 16)
        value = ops.OPS[node.op].rule(node, args, self.licence)
        self.spend(value.lo.size)
        if self.tape is not None:
            self.tape.append(Entry(node, args, value))
        return value

    def call(self, node: Node, callees: list[Instance], args: list[Value], depth: int) -> Result:
        if self.tape is not None and node.op in ("cond", "vmap", "grad"):
            raise BadInput(f"{node.op} cannot be differentiated")
        if node.op == "grad":
            return self.grad(callees[0], args, node.ints[0], depth)
        if node.op == "loop":
            carry, *rest = args
            for _ in range(node.ints[0]):
                result = _tensor(self.invoke(callees[0], [carry, *rest], depth))
                _same_type(carry, result, "a loop's argument and result")
                carry = result
            return carry
        if node.op == "cond":
            test, *rest = args
            if test.shape:
                raise BadInput("the condition must be a scalar")
            yes, no = (_tensor(self.invoke(callee, rest, depth)) for callee in callees)
            _same_type(yes, no, "the branches")
            return ops.select(node, [test, yes, no], self.licence)
        if node.op == "vmap":
            return self.vmap(callees[0], args, depth)
        return self.invoke(callees[0], args, depth)

    def grad(self, callee: Instance, args: list[Value], n: int, depth: int) -> Value:
        if self.mapping or n >= len(args):
            raise BadInput("grad needs the position of an argument, and cannot be mapped")
        args = [replace(arg) for arg in args]  # One value passed twice is two arguments.
        tape = self.tape = []
        result = _tensor(self.invoke(callee, args, depth))
        self.tape = None
        self.spend(sum(entry.result.lo.size for entry in tape))
        return gradient(tape, args[n], result, self.licence)

    def vmap(self, callee: Instance, args: list[Value], depth: int) -> Value:
        """Map over the first axis of the first argument, by making it the hidden leading axis."""
        rows, *rest = args
        if self.mapping or not rows.shape:
            raise BadInput("vmap needs an array, and does not nest")
        self.mapping = True
        result = _tensor(self.invoke(callee, [ops.moved(rows, lambda x: x[0]), *rest], depth))
        self.mapping = False
        shape = (1, rows.shape[0], *result.shape)
        ops.check_size(shape)
        return ops.moved(result, lambda x: np.broadcast_to(x, shape))
