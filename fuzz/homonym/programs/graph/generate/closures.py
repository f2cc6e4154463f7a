"""Programs of small functions that close over values and call one another.

All the functions of a case take and return one type, so any can stand in for any other. That is
also what lets a compiler confuse them without noticing.
"""

from msgspec.structs import replace

from homonym.case.model import DType, ElementType, Function, Kind, Record, Tensor, Tuple
from homonym.programs.graph.generate import pools
from homonym.programs.graph.generate.bodies import VECTOR_LENGTH, BodyWriter, Captured
from homonym.programs.graph.generate.draft import Body, GraphDraft, Recipe
from homonym.programs.graph.generate.traits import Traits
from homonym.programs.graph.meaning import forms
from homonym.programs.graph.ops import PROMOTED

_INPUTS = 3
_UFUNC_WEIGHTS: dict[Kind, int] = {"jit": 1, "ufunc": 1, "gufunc": 2}


def closures(draft: GraphDraft) -> None:
    draft.plan_disruptions()
    family = _Family(draft)
    choose, traits = draft.choose, family.traits
    for _ in range(2 if choose.chance(0.35) else 1):
        family.define(callees=0)
    if not family.callable:
        return
    for _ in range(choose.pick([1, 1, 2, 3]) if choose.feature("callers", 0.65) else 0):
        family.define(callees=choose.pick([1, 2, 2, 3]))
    for _ in range(choose.between(1, 2) if traits.rewraps else 0):
        family.rewrap()
    if traits.records:
        family.take_records()
    if traits.parallel and not traits.shape:
        family.map_rows()


class _Family:
    def __init__(self, draft: GraphDraft) -> None:
        self.draft, self.choose = draft, draft.choose
        self.names = pools.Names(self.choose)
        self.traits = traits = Traits(draft)
        self.inputs = [self.arguments(traits.dtype) for _ in range(_INPUTS)]
        if traits.mixed and draft.offered("signatures", 0.4):
            self.inputs[-1] = self.arguments("int64" if traits.is_float else "float64")
        if traits.defaults:
            self.inputs[0] = self.inputs[0][:-1]
        self.callable: list[Recipe] = []  # Those with one result.

    def arguments(self, dtype: DType) -> tuple[Tensor, ...]:
        traits = self.traits
        shapes = ((VECTOR_LENGTH,) if p in traits.vectors else traits.shape for p in traits.params)
        return tuple(pools.numbers(self.choose, dtype, shape) for shape in shapes)

    def vector(self) -> Tensor:
        return pools.numbers(self.choose, self.traits.dtype, (VECTOR_LENGTH,))

    def define(self, callees: int) -> None:
        choose, draft, traits = self.choose, self.draft, self.traits
        recurs = traits.recursion and choose.chance(0.6)
        in_factory = not recurs and not choose.uses("module-level functions", 0.4)
        count = choose.between(0 if callees else 1, 1 if callees else 2) if in_factory else 0
        values = {f"k{n + 1}": self.value() for n in range(count)}
        slots: dict[str, Recipe] = {}
        called = []
        for n in range(callees):
            recipe = choose.pick(self.callable)
            if in_factory and not choose.uses("global callees", 0.3):
                slots[f"g{n + 1}"] = recipe
                called.append(f"g{n + 1}")
            elif recipe.portable:
                called.append(draft.make_global(recipe))
        writer = BodyWriter(draft, traits, self.inputs)
        results = writer.write(values, called, set(slots), recurs)
        function = Function(
            choose.new_id("f"),
            self.names.function(),
            traits.params,
            tuple(writer.body.nodes),
            results,
            self.names.factories([*values, *slots]) if in_factory else (),
            cached=draft.cached(),
            options=draft.function_options(),
            defaults=writer.defaults(),
        )
        inputs = self.inputs
        if recurs:
            function, inputs = self.counting(function)
        else:
            function = self.decorated(function, nests=bool(writer.inner))
        if function.kind != "jit":
            inputs = [*inputs[1:], (self.vector(), *inputs[0][1:])]
        draft.items += [*writer.inner, function]
        first = Recipe(function, (*values.values(), *slots.values()), inputs)
        first.global_id = None if in_factory else function.id
        recipes = [first]
        for _ in range(choose.between(0 if callees else 1, 2) if first.captures else 0):
            recipes.append(self.variant(choose.pick(recipes)))
        draft.entries += recipes
        if len(results) == 1 and function.kind != "gufunc":
            self.callable += recipes

    def counting(self, function: Function) -> tuple[Function, list[tuple[Tensor, ...]]]:
        """Add the parameter that ends a recursion. Other functions leave it to its default."""
        choose = self.choose
        inputs = [
            (*args, Tensor(choose.pick(["int64", "int32"]), (choose.between(1, 2),)))
            if len(args) == len(function.params) and choose.chance(0.7)
            else args
            for args in self.inputs
        ]
        options = tuple(option for option in function.options if option != "inline")
        defaults = (*function.defaults, Tensor("int64", (choose.between(1, 2),)))
        params = (*function.params, "n")
        return replace(function, params=params, defaults=defaults, options=options), inputs

    def decorated(self, function: Function, nests: bool) -> Function:
        choose, traits = self.choose, self.traits
        calls = any(node.callees for node in function.body)
        if traits.ufuncs and len(function.results) == 1:
            function = self.of_kind(function, choose.weighted(_UFUNC_WEIGHTS))
        if traits.eager and function.kind != "gufunc" and not (calls and traits.mixed):
            function = replace(function, eager=choose.chance(0.6))
        if traits.parallel and traits.shape and not calls:
            function = replace(function, parallel=choose.chance(0.7))
        if traits.lambdas and not nests and forms.is_one_expression(function):
            function = replace(function, anonymous=choose.chance(0.8))
        return function

    def of_kind(self, function: Function, kind: Kind) -> Function:
        allowed = self.draft.profile.ufunc_options
        options = tuple(o for o in function.options if kind == "jit" or o in allowed)
        return replace(function, kind=kind, options=options)

    def value(self) -> Captured:
        choose, traits = self.choose, self.traits
        if traits.dtypes and choose.chance(0.6):
            return pools.element_type(choose, traits.dtype)
        if choose.uses("captured tuples", 0.35, here=0.7):
            count = choose.between(1, 3)
            return Tuple(tuple(pools.numbers(choose, traits.dtype) for _ in range(count)))
        if choose.uses("captured arrays", 0.2):
            return pools.numbers(choose, traits.dtype, traits.shape or (choose.between(1, 3),))
        return pools.numbers(choose, traits.dtype)

    def variant(self, recipe: Recipe) -> Recipe:
        """The same factory, with one capture changed."""
        captures = list(recipe.captures)
        at = self.choose.between(0, len(captures) - 1)
        old = captures[at]
        if isinstance(old, Recipe):
            captures[at] = self.choose.pick(self.callable)
        elif isinstance(old, ElementType):
            captures[at] = pools.element_type(self.choose, self.traits.dtype, but=old)
        else:
            captures[at] = pools.lookalike(self.choose, old, PROMOTED if self.traits.mixed else ())
        return Recipe(recipe.function, tuple(captures), recipe.inputs)

    def rewrap(self) -> None:
        """Decorate the Python function behind an earlier one again, in another way."""
        choose, draft = self.choose, self.draft
        plain = [
            recipe
            for recipe in self.callable
            if recipe.function.kind == "jit" and not forms.recurs(recipe.function)
        ]
        if not plain:
            return
        original = choose.pick(plain)
        group = choose.pick(draft.profile.options)
        options = [option for option in draft.function_options() if option not in group]
        options.append(choose.pick(group))
        body = Body()
        result = body.add("rewrap", *self.traits.params, callees=(self.callee(original),))
        function = replace(self.around(body, (result,)), options=tuple(options))
        if self.traits.ufuncs and choose.chance(0.5):
            function = self.of_kind(function, "ufunc")
        self.add(function, original, self.whole_inputs())

    def take_records(self) -> None:
        """A function of a record, to call with classes that differ in little but identity."""
        choose, body, callee = self.choose, Body(), self.choose.pick(self.callable)
        field = body.add("field", "x")
        result = body.add("call", field, *self.traits.params[1:], callees=(self.callee(callee),))
        results = (result, "x") if choose.chance(0.75) else (result,)
        classes = [
            Record(
                serial,
                "Pair" if choose.chance(0.2) else "Point",
                "struct" if self.draft.offered("struct", 0.35) else "namedtuple",
                imported=choose.uses("imported classes", 0.5, here=0.8),
            )
            for serial in range(choose.pick([1, 2, 2]))
        ]
        inputs = [
            (replace(x, record=classes[n % len(classes)]), *rest)
            for n, (x, *rest) in enumerate(self.whole_inputs())
        ]
        self.add(self.around(body, results), callee, inputs)

    def map_rows(self) -> None:
        """A parallel loop over a vector."""
        body, callee = Body(), self.choose.pick(self.callable)
        result = body.add("vmap", *self.traits.params, callees=(self.callee(callee),))
        function = replace(self.around(body, (result,)), parallel=True)
        self.add(function, callee, [(self.vector(), *args[1:]) for args in self.whole_inputs()])

    def whole_inputs(self) -> list[tuple[Tensor, ...]]:
        return [args for args in self.inputs if len(args) == len(self.traits.params)]

    def callee(self, recipe: Recipe) -> str:
        by_name = recipe.portable and self.choose.chance(0.7 if recipe.global_id else 0.3)
        return self.draft.make_global(recipe) if by_name else "g1"

    def around(self, body: Body, results: tuple[str, ...]) -> Function:
        """A function whose last node calls another."""
        captures = body.nodes[-1].callees == ("g1",)
        return Function(
            self.choose.new_id("f"),
            self.names.function(),
            self.traits.params,
            tuple(body.nodes),
            results,
            self.names.factories(["g1"]) if captures else (),
            cached=self.draft.cached(),
        )

    def add(self, function: Function, callee: Recipe, inputs: list[tuple[Tensor, ...]]) -> None:
        self.draft.items.append(function)
        if function.factories:
            self.draft.entries.append(Recipe(function, (callee,), inputs))
        else:
            self.draft.entries.append(Recipe(function, (), inputs, function.id, (callee,)))
