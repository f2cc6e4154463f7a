"""Programs of layers, each an elementwise chain around a matmul, and of models that apply them."""

from dataclasses import dataclass

from msgspec.structs import replace

from homonym.case.model import DType, Function, Kind, Node, Tensor
from homonym.programs.graph.generate import inputs, pools
from homonym.programs.graph.generate.draft import GraphDraft, Recipe
from homonym.programs.graph.generate.graph import Graph, Local, scale
from homonym.programs.graph.generate.inputs import Slot

_SIZES = (2, 3, 4, 8, 16, 16, 32)
_ODD_SIZES = (1, 3, 5, 7, 17, 33)
_LARGE_SIZES = (3, 48, 64, 65, 100, 128, 200)  # Here libraries and tiles take over from loops.
# Those that keep the gradient of whole numbers exact.
_DIFFERENTIATED = frozenset(
    [
        "add",
        "sub",
        "mul",
        "neg",
        "max",
        "min",
        "matmul",
        "sum",
        "transpose",
        "expand",
        "slice",
        "pad",
    ]
)
_INTERCHANGEABLE = ("add", "sub", "mul")  # Any of them takes the operands of any other.


@dataclass
class _Layer:
    """A function, with one recipe for each closure of it so far."""

    recipes: list[Recipe]
    slots: list[Slot]
    result: Local


def tensors(draft: GraphDraft) -> None:
    family = _Family(draft)
    # These programs are slow to compile, and each process of a history compiles them again.
    draft.choose.feature("processes", min(draft.profile.share_with_processes, 0.15))
    model = family.training_step() if family.differentiates else family.model(family.first, 0)
    if draft.choose.feature("lookalike models", 0.35):
        family.vary(model)
    source = draft.choose.random()
    calls = [
        tuple(inputs.fill(source, slot, mode) for slot in model.slots) for mode in inputs.MODES
    ]
    for recipe in model.recipes:
        recipe.inputs = calls
    draft.entries += model.recipes


class _Family:
    def __init__(self, draft: GraphDraft) -> None:
        self.draft, self.choose, self.profile = draft, draft.choose, draft.profile
        choose, ops = draft.choose, draft.profile.ops
        self.names = pools.Names(choose)
        self.layers: list[_Layer] = []
        self.differentiates = (
            "grad" in ops and not self.profile.fusible and choose.feature("gradients", 0.15)
        )
        self.ops = ops & {*_DIFFERENTIATED, "loop"} if self.differentiates else ops
        self.may_break_rule = bool(self.profile.fusible) and choose.feature("a broken rule", 0.08)
        self.may_be_large = self.profile.most_layers > 10  # The target compiles quickly enough.
        is_late = not self.profile.is_core
        self.many = is_late and self.may_be_large and choose.feature("many layers", 0.02)
        huge = is_late and not self.many and choose.feature("one huge size", 0.12)
        pool: tuple[int, ...] = _SIZES[:3] if huge else _SIZES
        if not huge and choose.feature("odd sizes", 0.3):
            pool = _SIZES + _ODD_SIZES
        is_open = is_late and self.may_be_large and not (huge or self.many)
        if is_open and choose.feature("large sizes", 0.15):
            pool = _LARGE_SIZES
        self.sizes = [choose.pick(pool) for _ in range(choose.between(1, 3))]
        batch_rank = choose.pick([0, 0, 0, 1, 1, 2])
        shape = [] if huge else [choose.between(1, 3) for _ in range(batch_rank)]
        shape += [choose.pick(self.sizes), choose.pick(self.sizes)]
        if huge:  # Past a power of two, where tiles leave a remainder. A larger one passes more.
            shape[choose.between(0, 1)] = 2 ** max(choose.between(6, 16), choose.between(6, 16)) + 1
        dtype: DType = "float32" if self.differentiates else choose.pick(["float32", "bfloat16"])
        self.first = Slot(dtype, tuple(shape), "data")

    def layer(self, first: Slot, may_fuse: bool) -> _Layer:
        choose = self.choose
        kind: Kind = choose.pick([kind for kind in self.profile.kinds if kind != "fused"])
        if may_fuse and self.profile.fusible and len(first.shape) > 1 and choose.chance(0.9):
            kind = "fused"
        breaks_rule = kind == "fused" and self.may_break_rule
        self.may_break_rule &= not breaks_rule
        bound = kind == "fused" and not breaks_rule
        graph = Graph(
            choose, self.ops & self.profile.fusible if bound else self.ops, self.sizes, first
        )
        graph.stacks_broadcast = not bound and not self.differentiates
        current = graph.input
        if choose.uses("prologues", 0.4):
            current = graph.step(current)
        current = graph.matmul(self.matrix(graph, current))
        # As in most networks, where a bias, a scale or a residual follows each product.
        biased = choose.uses("epilogues", 0.6, here=0.9)
        if biased:
            current = graph.binary(current)
        for _ in range(choose.pick([0, 1, 1, 2, 2, 3]) - biased):
            again = not bound and choose.chance(0.4 if breaks_rule else 0.15)
            current = graph.matmul(self.matrix(graph, current)) if again else graph.step(current)
        # And as in pooling, norms and losses, where a layer ends in a reduction.
        reducible = not bound and "sum" in self.ops and len(current.shape) > 1
        if self.may_be_large and reducible and choose.uses("pooling", 0.2, here=0.7):
            current = graph.reduce(current)
        return self.define(graph, [current], {}, kind)

    def matrix(self, graph: Graph, a: Local) -> Local:
        """The reference differentiates no product of vectors."""
        if len(a.shape) > 1 or not self.differentiates:
            return a
        return graph.note(graph.body.add("expand", a.id, ints=(0,)), a.dtype, (1, *a.shape))

    def model(self, first: Slot, depth: int) -> _Layer:
        choose = self.choose
        graph = Graph(choose, self.ops, self.sizes, first)
        graph.stacks_broadcast = not self.differentiates
        most = self.profile.most_layers
        count = (
            choose.between(10, most)
            if self.many and not depth
            else min(choose.pick([1, 2, 2, 3, 4]), most)
        )
        callees: dict[Recipe, str] = {}
        current, tips = graph.input, []
        for n in range(count):
            # A long chain leaves little that is exact, so a large model is a wide one.
            if n and not depth and (self.many or choose.uses("branches", 0.25)) and n % 2 == 0:
                tips.append(current)
                current = graph.input
            if choose.uses("ops between layers", 0.6):
                current = graph.step(current)
            current = self.apply(graph, current, callees, depth)
        for _ in range(choose.between(0, 2) if choose.feature("ops between layers", 0.6) else 0):
            current = graph.step(current)
        return self.define(graph, [*tips, current], callees, "jit")

    def apply(self, graph: Graph, a: Local, callees: dict[Recipe, str], depth: int) -> Local:
        choose = self.choose

        def name(recipe: Recipe) -> str:
            return recipe.global_id or callees.setdefault(recipe, f"g{len(callees) + 1}")

        mapped = "vmap" in self.ops and 1 < len(a.shape) < 4 and choose.uses("vmap", 0.25)
        first = Slot(a.dtype, a.shape[1:] if mapped else a.shape, "data")
        fitting = [layer for layer in self.layers if layer.slots[0] == first]
        if (
            fitting
            and not mapped
            and choose.uses("reused layers", 0.6, here=0.3 if self.many else 0.8)
        ):
            layer = choose.pick(fitting)
        elif not (depth or mapped) and choose.uses("nested models", 0.2):
            layer = self.model(first, depth + 1)
        else:
            layer = self.layer(first, may_fuse=not mapped and not self.differentiates)
            self.layers.append(layer)
        if choose.uses("lookalike layers", 0.6):
            self.vary(layer)
        args = [a.id, *(graph.parameter(slot).id for slot in layer.slots[1:])]
        callee, (_, dtype, shape) = (name(layer.recipes[-1]),), layer.result
        add = graph.body.add
        if mapped:
            return graph.note(add("vmap", *args, callees=callee), dtype, (a.shape[0], *shape))
        if "loop" in self.ops and (dtype, shape) == a[1:] and choose.uses("loops", 0.25):
            id_ = add("loop", *args, callees=callee, ints=(choose.pick([2, 3, 5, 12]),))
        elif "cond" in self.ops and choose.uses("cond", 0.15):
            switch = graph.parameter(Slot("float32", (), "factor")).id
            test = add("lt", switch, graph.body.constant("float32", 0.0))
            id_ = add("cond", test, *args, callees=(*callee, name(layer.recipes[0])))
        else:
            id_ = add("call", *args, callees=callee)
        result = graph.note(id_, dtype, shape)
        if self.may_be_large and not (self.many or mapped) and choose.uses("heads", 0.5, here=0.6):
            for _ in range(choose.pick([1, 1, 2, 3])):
                head = add("call", *args, callees=(name(self.lookalike(layer.recipes[-1])),))
                result = graph.note(add("sub", result.id, head), dtype, shape)
        if choose.uses("repeats", 0.3) and (dtype, shape) == a[1:]:
            for _ in range(choose.pick([1, 1, 2, 7])):
                result = graph.note(add("call", result.id, *args[1:], callees=callee), dtype, shape)
        return result

    def training_step(self) -> _Layer:
        """Each of a few parameters, less a multiple of its gradient."""
        model = self.model(self.first, depth=1)
        graph = Graph(self.choose, self.ops, self.sizes, self.first)
        args = [graph.input, *(graph.parameter(slot, new=True) for slot in model.slots[1:])]
        recipe = model.recipes[0]
        callee, updated = recipe.global_id or "g1", []
        for n in self.choose.shuffled(range(len(args)))[:3]:
            add = graph.body.add
            slope = add("grad", *(arg.id for arg in args), callees=(callee,), ints=(n,))
            step = add("mul", slope, graph.number("float32").id)
            updated.append(graph.note(add("sub", args[n].id, step), "float32", args[n].shape))
        return self.define(graph, updated, {} if recipe.global_id else {recipe: callee}, "jit")

    def define(
        self, graph: Graph, results: list[Local], callees: dict[Recipe, str], kind: Kind
    ) -> _Layer:
        draft, captures = self.draft, [*graph.captures, *callees.values()]
        function = Function(
            self.choose.new_id("f"),
            self.names.function(),
            tuple(graph.params),
            tuple(graph.body.nodes),
            tuple(result.id for result in results),
            self.names.factories(captures) if captures else (),
            kind,
            cached=kind == "jit" and draft.cached(),
            options=draft.function_options() if kind == "jit" else (),
        )
        draft.items.append(function)
        recipe = Recipe(function, (*graph.captures.values(), *callees))
        recipe.global_id = None if captures else function.id
        return _Layer([recipe], list(graph.params.values()), results[-1])

    def vary(self, layer: _Layer) -> None:
        """Add another closure from the same factory."""
        if layer.recipes[-1].captures:
            layer.recipes.append(self.variant(layer.recipes[-1]))

    def lookalike(self, recipe: Recipe) -> Recipe:
        """A function of the same type, often of the same name, that computes something else."""
        choose, old = self.choose, recipe.function
        if recipe.captures and choose.chance(0.3):
            return self.variant(recipe)
        body, results = list(old.body), old.results
        if places := [n for n, node in enumerate(body) if node.op in _INTERCHANGEABLE]:
            at = choose.pick(places)
            op = choose.pick([op for op in _INTERCHANGEABLE if op != body[at].op])
            body[at] = replace(body[at], op=op)
        else:
            body.append(Node(f"t{len(body) + 1}", "neg", results))
            results = (body[-1].id,)
        name = self.names.function() if choose.chance(0.5) else old.name
        new = replace(old, id=choose.new_id("f"), name=name, body=tuple(body), results=results)
        self.draft.items.append(new)
        return Recipe(new, recipe.captures, global_id=None if new.factories else new.id)

    def variant(self, recipe: Recipe) -> Recipe:
        captures = list(recipe.captures)
        at = self.choose.between(0, len(captures) - 1)
        old = captures[at]
        if isinstance(old, Recipe):
            captures[at] = self.variant(old)
        elif isinstance(old, Tensor) and old.shape:
            captures[at] = Tensor(old.dtype, (*old.data[:-1], -old.data[-1]), old.shape)
        elif isinstance(old, Tensor):
            captures[at] = scale(self.choose, old.dtype)
        return Recipe(recipe.function, tuple(captures))
