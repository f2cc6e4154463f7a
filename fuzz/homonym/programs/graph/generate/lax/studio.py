"""One program of `jax.lax` ops: the few ops, dtypes and sizes that it uses, and its functions."""

import math
import random
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from homonym.case.checks import need
from homonym.case.model import DType, Factory, Function, Kind, Node, Tensor
from homonym.errors import BadInput
from homonym.history.surroundings import Surroundings
from homonym.programs.graph.generate import inputs, pools
from homonym.programs.graph.generate.draft import GraphDraft, Recipe
from homonym.programs.graph.generate.lax.sketch import INDEX_DTYPES, Sketch
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.calls import Result, leaves
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.meaning.reference import Evaluator, Instance, Meaning
from homonym.programs.graph.ops import SECTIONS, Op

_DTYPES: dict[DType, float] = {
    **dict.fromkeys(legal.INTEGERS, 1),
    "float32": 9,
    "float64": 2,
    "bfloat16": 2,
    "float16": 1.5,
    "int32": 3,
    "bool": 0.7,
}
_IN_A_FUSION: tuple[DType, ...] = ("float32", "bfloat16", "float16", "float64", "int32", "int8")
_SMALL, _MEDIUM = (1, 2, 2, 3, 3, 4, 5, 7, 8), (3, 8, 16, 17, 32, 33, 48, 64, 100, 128, 129)
# What the reference may spend on one node. A loop over a large array would take it seconds.
_MOST_OPERATIONS, _MOST_WORK = 1500, 1 << 22
_NODES_IN_A_CALL = 8  # It may spend as much on a call as on so many of those.


class Studio:
    def __init__(self, draft: GraphDraft) -> None:
        self.draft, self.profile = draft, draft.profile
        choose = draft.choose
        self.source = source = random.Random(
            f"{choose.random().random()} {choose.random().random()}"
        )
        # Of the outermost function. They decide what the compiler may do to numbers.
        self.options = draft.function_options()
        self.options += tuple(
            option
            for option, share in self.profile.entry_options.items()
            if share and source.random() < share and option not in self.options
        )
        entry = Function("", "", (), (Node("", "matmul"),), (), options=self.options)
        self.licence = draft.licences(Instance("", entry, {}, {}))
        self.names = pools.Names(choose)
        self.instances: dict[str, Instance] = {}
        self.first_inputs: dict[str, Tensor] = {}  # By the outermost function's parameter.
        self.ops = self._some_ops()
        self.dtypes = source.choices(
            list(_DTYPES), list(_DTYPES.values()), k=source.choice([1, 2, 3])
        )
        self.share_constant = source.choice([0.05, 0.3, 0.6, 0.9])
        self.share_of_siblings = source.choice([0, 0.2, 0.5])
        self.share_of_splits = source.choice([0, 0, 0.1, 0.25])
        self.index_dtype = source.choice(INDEX_DTYPES)
        self.share_captured = source.choice([0, 0, 0.7])
        # Compilers change their strategy with size, so a fair share of programs is large.
        self.scale = source.choices(["small", "medium", "large"], [55, 27, 18])[0]
        self.most_operations = _MOST_OPERATIONS
        if self.profile.is_core:
            self.scale, self.most_operations = "small", _MOST_OPERATIONS // 5
        self.most_elements = {"small": 1 << 12, "medium": 1 << 16, "large": 1 << 21}[self.scale]
        self.sizes = source.choices(_MEDIUM if self.scale == "medium" else _SMALL, k=3)
        if self.scale == "large":
            self.sizes.append(self._long_size(source.randint(7, 11)))
        elif source.random() < 0.04:
            self.sizes.append(0)

    def _some_ops(self) -> list[Op]:
        """Leaving most out lets the rest follow each other, and themselves."""
        source, found = self.source, []
        scale, count = source.choice([0.5, 0.5, 1]), source.choice([2, 3, 5, 9])
        for section in SECTIONS:
            if section.share == 1 or source.random() < scale * section.share:
                ops = [op for op in section.ops if op.draw and op.name in self.profile.ops]
                found += sorted(ops, key=lambda op: source.expovariate(op.weight))[:count]
        return found

    def fewer_ops(self) -> list[Op]:
        """For one chain, in which an op then often comes back after another."""
        order = sorted(self.ops, key=lambda op: self.source.expovariate(op.weight))
        return order[: self.source.choice([2, 3, 4, len(order), len(order)])]

    def _long_size(self, power: int) -> int:
        return int(2**power + self.source.choice([0, 0, 1, 1, -1, 2 ** (power - 1)]))

    def shape(self) -> tuple[int, ...]:
        source = self.source
        if self.scale == "large" and source.random() < 0.6:
            shape = source.choices(self.sizes[:3], k=source.choice([0, 1, 1, 1, 2]))
            shape.insert(source.randint(0, len(shape)), self._long_size(source.randint(10, 16)))
        else:
            shape = source.choices(
                self.sizes, k=source.choices(range(9), [2, 8, 14, 8, 4, 1, 0.5, 0.3, 0.3])[0]
            )
        while math.prod(shape) > self.most_elements // 4:
            shape[shape.index(max(shape))] //= 2
        return tuple(shape)

    def allowed_dtypes(self, sketch: Sketch) -> tuple[DType, ...]:
        return (*_IN_A_FUSION, "bool") if sketch.is_fused else self.profile.dtypes

    def _evaluator(self, nodes: int) -> Evaluator:
        evaluator = Evaluator(Meaning(), {})
        evaluator.machine.licence = self.licence
        evaluator.machine.most_operations = nodes * self.most_operations
        evaluator.machine.most_work = nodes * _MOST_WORK
        return evaluator

    def evaluated(self, sketch: Sketch, node: Node, callees: Sequence[Instance]) -> Result:
        need(not sketch.is_fused or node.op in self.profile.fusible, "a fusion cannot hold it")
        evaluator = self._evaluator(nodes=1)
        evaluator.transforms = sketch.transforms
        caller = Instance("", Function("", "", (), (), ()), {}, {c.id: c for c in callees})
        with np.errstate(all="ignore"):
            result = evaluator.apply(node, caller, dict(sketch.values), 0)
        need(not evaluator.machine.is_undefined, "its result is not defined")
        return result

    def define(
        self, sketch: Sketch, results: Sequence[Value], kind: Kind | None = None
    ) -> Instance:
        """A callee."""
        if kind is None:
            kind = "plain" if self.source.random() < 2 / 3 else "jit"
        function = sketch.function(results, kind)
        if (
            function.kind == "jit"
            and ("inline",) in self.profile.options
            and self.source.random() < 0.2
        ):
            function = replace(function, options=("inline",))
        return self.register(function)

    def taking(self, callee: Instance, count: int) -> Instance:
        """With so many more parameters, which it ignores."""
        self.draft.items.remove(callee.function)
        params = (*callee.function.params, *(f"y{n}" for n in range(count)))
        return self.register(replace(callee.function, params=params))

    def register(self, function: Function, captures: dict[str, Tensor] | None = None) -> Instance:
        self.instances[function.id] = self.instance_of(function, captures)
        self.draft.items.append(function)
        return self.instances[function.id]

    def instance_of(
        self, function: Function, captures: dict[str, Tensor] | None = None
    ) -> Instance:
        callees = {id_: self.instances[id_] for node in function.body for id_ in node.callees}
        return Instance(function.id, function, captures or {}, callees)

    def entry(self, sketch: Sketch, results: Sequence[Value]) -> Recipe:
        """The outermost function, with those inputs on which the reference says something."""
        function = sketch.function(results, "jit")
        need(function.params, "it takes nothing")
        used = {arg for node in function.body for arg in node.args}
        captures = {id_: tensor for id_, tensor in sketch.captures.items() if id_ in used}
        factories = (Factory("make", tuple(captures)),) if captures else ()
        function = replace(function, factories=factories, options=self.options)
        instance = self.register(function, captures)
        calls = [tuple(self.first_inputs[id_] for id_ in function.params)]
        modes = (
            inputs.MODES[1:] if self.scale != "large" else [self.source.choice(inputs.MODES[2:])]
        )
        if sum(value.lo.size for value in sketch.values.values()) >= 1 << 20:
            modes = []
        for mode in modes:
            args = tuple(inputs.fill(self.source, slot, mode) for slot in sketch.slots.values())
            if self.results(instance, args):
                calls.append(args)
        return Recipe(function, tuple(captures.values()), calls, None if factories else function.id)

    def results(self, instance: Instance, args: Sequence[Tensor]) -> tuple[Value, ...]:
        """None, unless the call is defined, and the reference bounds some of what it gives."""
        evaluator = self._evaluator(_NODES_IN_A_CALL)
        try:
            with np.errstate(all="ignore"):
                found = leaves(evaluator.enter(instance, args, Surroundings()))
        except BadInput:
            return ()
        is_bounded = any(value.known.any() or not value.lo.size for value in found)
        return found if is_bounded and not evaluator.meaning.undefined else ()
