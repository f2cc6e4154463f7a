"""The reference evaluator: what each call of a history must return, and the types on the way."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from homonym.case import limits
from homonym.case.model import (
    UFUNCS,
    Call,
    Capture,
    Case,
    DType,
    ElementType,
    Function,
    Make,
    Node,
    Ref,
    Tensor,
    Tuple,
)
from homonym.errors import BadInput
from homonym.history.surroundings import Surroundings, surroundings
from homonym.programs.graph import ops
from homonym.programs.graph.meaning import forms, legal
from homonym.programs.graph.meaning.calls import CALLS, Callee, Result
from homonym.programs.graph.meaning.calls import leaves as leaves
from homonym.programs.graph.meaning.effects import Effects, Guards, Thrown, unguarded
from homonym.programs.graph.meaning.legal import Licence, Value
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.masks import Masks
from homonym.programs.graph.meaning.shapes import moved, same_type

SAMPLED = 256  # Elements of a value that is kept.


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

    @property
    def ops(self) -> set[str]:
        """Its own, and those of all that it can call."""
        return {node.op for instance in self.reachable() for node in instance.function.body}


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
    # By step number. A call that raises, or is undefined, has a result all the same, for its types.
    thrown: dict[int, Thrown] = field(default_factory=dict)
    undefined: set[int] = field(default_factory=set)
    unordered: set[int] = field(default_factory=set)  # Calls that may scatter in any order.
    # By function id and local id: the last value that it had, if that is small.
    samples: dict[tuple[str, str], Value] = field(default_factory=dict)
    # By step number: the positions of arguments whose final values follow the function's results.
    mutated: dict[int, tuple[int, ...]] = field(default_factory=dict)
    work: float = 0  # The share of the limits on elements or operations that it took.

    def type_of(self, function: Function, local: str) -> Type:
        """Enough to render by: other uses differ only in sizes or among `ops.PROMOTED`."""
        return self.types[function.id, local][0]


Licences = Callable[[Instance], Licence]


def evaluate(
    case: Case, licences: Licences = lambda entry: Licence.WRAP, guards: Guards = unguarded
) -> Meaning:
    """The meaning of a well-formed case. Raises BadInput if it is ill-typed or undefined."""
    meaning = Meaning(instantiate(case))
    modules = {item.id: module.name for module in case.program for item in module.items}
    evaluator, places = Evaluator(meaning, modules, guards), surroundings(case)
    with np.errstate(all="ignore"):
        for number, step in enumerate(case.steps):
            if isinstance(step, Call):
                entry = meaning.instances[step.callee]
                evaluator.step, evaluator.machine.licence = number, licences(entry)
                result = evaluator.enter(entry, step.args, places[number])
                meaning.results[number] = _map(legal.stored, result)
    machine = evaluator.machine
    meaning.work = max(machine.work / limits.WORK, machine.operations / limits.OPERATIONS)
    called = {invocation.instance.function.id for invocation in meaning.invocations}
    for function in case.functions:
        if function not in called:
            raise BadInput(f"function {function} is never called")
    if never := evaluator.skipped - evaluator.passed:
        function_id, node = never.pop()
        raise BadInput(f"{function_id}, {node}: the function never recurs")
    return meaning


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


class Evaluator:
    def __init__(
        self, meaning: Meaning, modules: Mapping[str, str], guards: Guards = unguarded
    ) -> None:
        self.meaning, self.modules, self.guards = meaning, modules, guards
        self.place = Surroundings()
        self.effects = Effects()
        self.stack: list[Function] = []  # Those that decide how the running code was compiled.
        # The `recur` nodes that have ended a recursion, and those that have gone on with one.
        self.skipped: set[tuple[str, str]] = set()
        self.passed: set[tuple[str, str]] = set()
        self.step = 0
        self.machine, self.masks = Machine(), Masks()
        self.mapping = False
        self.transforms: list[str] = []

    def spend(self, work: int) -> None:
        self.machine.spend(work, operations=1)

    def load(self, tensor: Tensor) -> Value:
        value = legal.load(tensor, self.machine.licence)
        self.spend(value.lo.size)
        return value

    def speculating(self) -> AbstractContextManager[None]:
        return self.effects.forbidden()

    def plain(self, result: Result | None) -> Value:
        """What a tensor holds now. Refuses a tuple or a record."""
        return self.effects.read(_tensor(result))

    def enter(self, entry: Instance, tensors: Sequence[Tensor], place: Surroundings) -> Result:
        """A call from the history: its results, and then each argument that it stored into."""
        args = [self.load(tensor) for tensor in tensors]
        self.place, self.effects = place, Effects(zip(args, tensors, strict=True))
        self.machine.is_undefined = self.machine.is_unordered = False
        if entry.function.kind in UFUNCS and any(arg.shape for arg in args):
            result: Result = self.each_element(entry, args)
        else:
            result = self.invoke(entry, args, depth=0)
        effects, meaning = self.effects, self.meaning
        if self.machine.is_unordered:
            meaning.unordered.add(self.step)
        if effects.undefined or self.machine.is_undefined:
            meaning.undefined.add(self.step)
        elif effects.thrown:
            meaning.thrown[self.step] = effects.thrown
        result = _map(effects.seen_by_caller, result)
        if mutated := tuple(n for n, arg in enumerate(args) if effects.was_stored_into(arg)):
            meaning.mutated[self.step] = mutated
            return (*leaves(result), *(effects.read(args[n]) for n in mutated))
        return result

    def each_element(self, entry: Instance, args: list[Value]) -> Value:
        shapes = {arg.shape for arg in args} - {()}
        if len(shapes) > 1 or len(min(shapes)) > 1:
            raise BadInput("a ufunc takes scalars, and vectors of one length")
        self.mapping = True
        rows = [moved(arg, lambda x: x[0]) if arg.shape else arg for arg in args]
        result = _tensor(self.invoke(entry, rows, depth=0))
        self.mapping = False
        if result.shape:
            raise BadInput("a ufunc returns a scalar for each element")
        return moved(result, lambda x: np.broadcast_to(x, (1, *min(shapes))))

    def invoke(
        self, instance: Instance, args: Sequence[Value], depth: int, rewrapped: bool = False
    ) -> Result:
        function = instance.function
        if depth >= limits.CALL_DEPTH:
            raise BadInput(f"calls nest more than {limits.CALL_DEPTH} deep")
        omitted = len(function.params) - len(args)
        if not 0 <= omitted <= len(function.defaults):
            raise BadInput(f"{function.id} takes {len(function.params)} arguments, not {len(args)}")
        self.spend(0)
        self.meaning.invocations.append(Invocation(self.step, instance, tuple(args)))
        defaults = map(self.load, function.defaults[len(function.defaults) - omitted :])
        scope: dict[str, Result] = dict(zip(function.params, (*args, *defaults), strict=True))
        for local, capture in instance.captures.items():
            if isinstance(capture, Tensor):
                scope[local] = self.load(capture)
            elif isinstance(capture, Tuple):
                scope[local] = tuple(map(self.load, capture.items))
        outer = self.stack
        self.stack = outer if rewrapped or function.kind == "inner" else [*outer, function]
        returned = self.run(instance, scope, depth)
        self.stack = outer
        for local, value in scope.items():
            counts = local in function.params[-1:] and forms.recurs(function)
            if isinstance(value, Value) and not counts:
                self.note_type(function, local, Type(value.dtype, value.shape))
                if value.lo.size <= SAMPLED:
                    self.meaning.samples[function.id, local] = value
        if function.body and function.body[0].op == "rewrap":
            return scope[function.body[0].id]
        results = tuple(_tensor(scope.get(local)) for local in returned)
        return results if len(results) > 1 else results[0]

    def run(self, instance: Instance, scope: dict[str, Result], depth: int) -> tuple[str, ...]:
        """Evaluate a body into `scope`. Gives the locals that it returns."""
        function = instance.function
        revision = self.place.revisions.get(self.modules.get(function.id, ""), 0)
        for node in function.body:
            try:
                if node.op == "recur":
                    count = forms.count(function, self.plain(scope[function.params[-1]]))
                    (self.passed if count > 0 else self.skipped).add((function.id, node.id))
                    if count <= 0:
                        return node.args[:1]
                    base, *args = (_tensor(scope.get(arg)) for arg in node.args)
                    args.append(self.load(Tensor("int64", (count - 1,))))
                    scope[node.id] = result = _tensor(self.invoke(instance, args, depth + 1))
                    same_type(
                        self.plain(base),
                        self.plain(result),
                        "the first and a later result of a recursion",
                    )
                else:
                    scope[node.id] = self.apply(node.at(revision), instance, scope, depth)
            except BadInput as error:
                raise type(error)(f"{function.id}, {node.id} ({node.op}): {error}") from None
        return function.results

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
            items = self.effects.read(items) if isinstance(items, Value) else items
            (n,) = node.ints
            if isinstance(items, tuple) and n < len(items):
                return items[n]
            if isinstance(items, Value) and len(items.shape) == 1 and n < items.shape[0]:
                return self.machine.rearranged(lambda x: x[n], items)
            raise BadInput(f"{node.args[0]} is no tuple or vector with an item {n}")
        if node.op == "through":
            dtype = instance.captures.get(node.args[1])
            if not isinstance(dtype, ElementType):
                raise BadInput(f"{node.args[1]} is no captured dtype")
            value = self.plain(scope.get(node.args[0]))
            return forms.through(value, dtype.dtype, self.machine.licence)
        args = [_tensor(scope.get(arg)) for arg in node.args]
        if node.callees:
            callees = [instance.callees[callee] for callee in node.callees]
            return self.call(node, callees, args, depth + 1)
        if node.op in forms.FORMS:
            if self.mapping or self.machine.tapes:
                raise BadInput("it cannot be mapped or differentiated")
            guarded = self.guards(node.op, self.stack, self.place.settings)
            self.spend(sum(arg.lo.size for arg in args))
            return self.effects.apply(node, args, guarded, self.machine.licence)
        args = [self.effects.read(arg) for arg in args]
        op = functools.partial(ops.apply, ops.OPS[node.op], self.machine, node)
        value = op(args) if self.machine.tapes else self.masks.apply(node, args, op)
        self.spend(value.lo.size)
        return value

    def call(self, node: Node, callees: list[Instance], args: list[Value], depth: int) -> Result:
        def callable_(callee: Instance) -> Callee:
            return lambda *given: self.invoke(callee, given, depth, node.op == "rewrap")

        control, outer = CALLS.get(node.op, CALLS["call"]), self.transforms
        if control.is_transform:
            self.transforms = [*outer, node.op]
        try:
            with ops.attributes_checked():
                return control.rule(self, node, list(map(callable_, callees)), args)
        finally:
            self.transforms = outer
