"""Programs of small functions that close over values and call one another.

All the functions of a case take and return one type, so any can stand in for any other. That is
also what lets a compiler confuse them without noticing.
"""

from homonym.case.model import Function, Tuple
from homonym.programs.graph.generate import pools
from homonym.programs.graph.generate.bodies import BodyWriter, Captured, SharedType
from homonym.programs.graph.generate.draft import GraphDraft, Recipe
from homonym.programs.graph.ops import PROMOTED

_INPUTS = 3


def closures(draft: GraphDraft) -> None:
    family, choose = _Family(draft), draft.choose
    for _ in range(2 if choose.chance(0.35) else 1):
        family.define(callees=0)
    for _ in range(choose.pick([1, 1, 2, 3]) if choose.feature("callers", 0.65) else 0):
        family.define(callees=choose.pick([1, 2, 2, 3]))


class _Family:
    def __init__(self, draft: GraphDraft) -> None:
        self.draft, self.choose = draft, draft.choose
        self.names = pools.Names(self.choose)
        self.type = type_ = SharedType(draft)
        self.inputs = [
            tuple(pools.numbers(self.choose, type_.dtype, type_.shape) for _ in type_.params)
            for _ in range(_INPUTS)
        ]
        self.callable: list[Recipe] = []  # Those with one result.

    def define(self, callees: int) -> None:
        choose, draft = self.choose, self.draft
        in_factory = not choose.uses("module-level functions", 0.4)
        count = choose.between(0 if callees else 1, 1 if callees else 2) if in_factory else 0
        values = {f"k{n + 1}": self.value() for n in range(count)}
        slots: dict[str, Recipe] = {}
        called = []
        for n in range(callees):
            recipe = choose.pick(self.callable)
            if in_factory and not choose.uses("global callees", 0.3):
                slots[f"g{n + 1}"] = recipe
                called.append(f"g{n + 1}")
            else:
                called.append(draft.make_global(recipe))
        writer = BodyWriter(draft, self.type)
        results = writer.write(values, called)
        function = Function(
            choose.new_id("f"),
            self.names.function(),
            self.type.params,
            tuple(writer.body.nodes),
            results,
            self.names.factories([*values, *slots]) if in_factory else (),
            cached=draft.cached(),
            options=draft.function_options(),
        )
        draft.items.append(function)
        first = Recipe(function, (*values.values(), *slots.values()), self.inputs)
        first.global_id = None if in_factory else function.id
        recipes = [first]
        for _ in range(choose.between(0 if callees else 1, 2) if first.captures else 0):
            recipes.append(self.variant(choose.pick(recipes)))
        draft.entries += recipes
        if len(results) == 1:
            self.callable += recipes

    def value(self) -> Captured:
        choose, type_ = self.choose, self.type
        if choose.uses("captured tuples", 0.35, here=0.7):
            count = choose.between(1, 3)
            return Tuple(tuple(pools.numbers(choose, type_.dtype) for _ in range(count)))
        if choose.uses("captured arrays", 0.2):
            return pools.numbers(choose, type_.dtype, type_.shape or (choose.between(1, 3),))
        return pools.numbers(choose, type_.dtype)

    def variant(self, recipe: Recipe) -> Recipe:
        """The same factory, with one capture changed."""
        captures = list(recipe.captures)
        at = self.choose.between(0, len(captures) - 1)
        old = captures[at]
        if isinstance(old, Recipe):
            captures[at] = self.choose.pick(self.callable)
        else:
            captures[at] = pools.lookalike(self.choose, old, PROMOTED if self.type.mixed else ())
        return Recipe(recipe.function, tuple(captures), recipe.inputs)
