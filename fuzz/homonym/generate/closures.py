"""Programs of small functions that close over values and call one another.

All the functions of a case take and return one type, so any can stand in for any other. That is
also what lets a compiler confuse them without noticing.
"""

from collections.abc import Callable

from homonym.case.legal import PRECISION
from homonym.case.model import DType, Function, Tensor, Tuple
from homonym.case.ops import PROMOTED
from homonym.generate import pools
from homonym.generate.draft import Body, Draft, Recipe

_DTYPE_WEIGHTS: dict[DType, int] = {"int64": 4, "float64": 3, "float32": 2, "int32": 1}


def closures(draft: Draft) -> None:
    family = _Family(draft)
    choose = draft.choose
    for _ in range(1 + choose.chance(0.35)):
        family.define(callees=0)
    for _ in range(choose.pick([1, 1, 2, 3]) if choose.feature("callers", 0.65) else 0):
        family.define(callees=choose.pick([1, 2, 2, 3]))


class _Family:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.choose = draft, draft.choose
        choose, profile = draft.choose, draft.profile
        self.names = pools.Names(choose)
        self.dtype = choose.weighted(
            {d: w for d, w in _DTYPE_WEIGHTS.items() if d in profile.dtypes}
        )
        self.shape = choose.pick([(2,), (3,), (2, 2)]) if choose.feature("arrays", 0.08) else ()
        # Where captures vary in dtype, so does everything, and only +, - and * accept that.
        self.mixed = self.dtype in PROMOTED and choose.feature("mixed dtypes", 0.35)
        self.params = ("x", "y")[: 1 + choose.feature("two arguments", 0.3)]
        self.inputs = [
            tuple(pools.numbers(choose, self.dtype, self.shape) for _ in self.params)
            for _ in range(3)
        ]
        self.callable: list[Recipe] = []  # Those with one result.

    def has(self, op: str) -> bool:
        return op in self.draft.profile.ops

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
            elif recipe.portable:
                called.append(draft.make_global(recipe))
        writer = _Writer(self)
        results = writer.write(values, called, set(slots))
        function = Function(
            choose.new_id("f"),
            self.names.function(),
            self.params,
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

    def value(self) -> Tensor | Tuple:
        choose = self.choose
        if choose.uses("captured tuples", 0.35, here=0.7):
            return Tuple(
                tuple(pools.numbers(choose, self.dtype) for _ in range(choose.between(1, 3)))
            )
        if choose.uses("captured arrays", 0.2):
            return pools.numbers(choose, self.dtype, self.shape or (choose.between(1, 3),))
        return pools.numbers(choose, self.dtype)

    def variant(self, recipe: Recipe) -> Recipe:
        """The same factory, with one capture changed."""
        captures = list(recipe.captures)
        at = self.choose.between(0, len(captures) - 1)
        old = captures[at]
        if isinstance(old, Recipe):
            captures[at] = self.choose.pick(self.callable)
        else:
            captures[at] = pools.lookalike(self.choose, old, PROMOTED if self.mixed else ())
        return Recipe(recipe.function, tuple(captures), self.inputs)


class _Writer:
    """Writes one body as a chain that folds in each ingredient, so that every one matters."""

    def __init__(self, family: _Family) -> None:
        self.family, self.choose, self.dtype = family, family.choose, family.dtype
        self.is_float = family.dtype in PRECISION
        self.body = Body()
        self.earlier = list(family.params)

    def write(
        self, values: dict[str, Tensor | Tuple], callees: list[str], captured: set[str]
    ) -> tuple[str, ...]:
        choose, family = self.choose, self.family
        ingredients = [*family.params[1:]]
        for id_, value in values.items():
            ingredients += self.parts(id_, value)
        calls = [self.call(callee, callees, callee in captured) for callee in callees]
        if len(calls) > 1 and not values and choose.chance(0.5):
            return tuple(calls)
        current = calls[0] if calls else "x"
        ingredients += calls[1:]
        for ingredient in choose.shuffled(ingredients or [self.number()]):
            current = self.combine(current, ingredient)
        if choose.feature("more ops", 0.5):
            for _ in range(choose.between(0, 3)):
                current = self.embellish(current)
        if not (family.mixed or family.shape) and choose.uses("large bodies", 0.15):
            for _ in range(choose.between(16, 32)):
                current = self.stir(current, choose.pick(ingredients or ["x"]))
        return (current,)

    def parts(self, id_: str, value: Tensor | Tuple) -> list[str]:
        if isinstance(value, Tuple):
            return [self.body.add("item", id_, ints=(n,)) for n in range(len(value.items))]
        if value.shape and not self.family.shape:
            return [self.body.add("item", id_, ints=(n,)) for n in range(value.shape[0])]
        return [id_]

    def number(self) -> str:
        return self.body.constant(self.dtype, pools.numbers(self.choose, self.dtype).data[0])

    def small(self, *options: int) -> str:
        number = self.choose.pick(options)
        return self.body.constant(self.dtype, float(number) if self.is_float else number)

    def call(self, callee: str, all_callees: list[str], is_captured: bool) -> str:
        choose, family, add = self.choose, self.family, self.body.add
        args = list(family.params)
        if choose.chance(0.3):
            args[0] = choose.pick(self.earlier)
        typed, scalar = not family.mixed, not family.mixed and not family.shape
        if (
            scalar
            and is_captured
            and family.has("call_symbol")
            and choose.uses("symbols", 0.25, 0.8)
        ):
            result = add("call_symbol", *args, callees=(callee,))
        elif typed and family.has("loop") and choose.uses("loops", 0.15):
            result = add("loop", *args, callees=(callee,), ints=(choose.between(1, 3),))
        elif scalar and family.has("cond") and choose.uses("branches", 0.15):
            test = add("lt", "x", self.number())
            result = add("cond", test, *args, callees=(callee, choose.pick(all_callees)))
        else:
            result = add("call", *args, callees=(callee,))
        self.earlier.append(result)
        return result

    def combine(self, current: str, other: str) -> str:
        ops = ["mul", "add", "sub"] + ["xor"] * (not self.is_float and not self.family.mixed)
        operands = (other, current) if self.choose.chance(0.25) else (current, other)
        self.earlier.append(self.body.add(self.choose.pick(ops), *operands))
        return self.earlier[-1]

    def embellish(self, current: str) -> str:
        choose, add = self.choose, self.body.add
        other = choose.pick(self.earlier) if choose.chance(0.5) else self.number()
        wider: DType = "float64" if self.is_float else "int64"
        menu: list[Callable[[], str]] = [
            lambda: self.combine(current, other),
            lambda: self.combine(self.combine(current, other), other),
            lambda: add("neg", current),
        ]
        if not self.family.mixed:
            menu += [
                lambda: add(choose.pick(["max", "min"]), current, other),
                lambda: add("abs", current),
                lambda: add("select", add("lt", current, other), add("neg", current), current),
            ]
        if not self.family.mixed and self.is_float:
            menu += [
                lambda: add("div", current, self.small(2, 3, 7)),
                lambda: add("div", current, add("add", add("abs", other), self.small(1))),
                lambda: add("tanh", current),
                lambda: add("exp", add("neg", add("abs", current))),
            ]
        if not self.family.mixed and not self.is_float:
            menu += [lambda: add(choose.pick(["shr", "and"]), current, self.small(1, 3, 7))]
        if wider != self.dtype:
            wide = self.body.constant(wider, 3.0 if self.is_float else 3)
            menu += [
                lambda: add(
                    "convert",
                    add("mul", add("convert", current, dtype=wider), wide),
                    dtype=self.dtype,
                )
            ]
        return choose.pick(menu)()

    def stir(self, current: str, ingredient: str) -> str:
        """A step that neither grows the value much nor lets a compiler fold it away."""
        add = self.body.add
        if self.is_float:
            scale = self.body.constant(self.dtype, self.choose.pick([0.75, 0.875, 1.125]))
            return add("abs", add("sub", add("mul", current, scale), ingredient))
        mixed = add("add", add("mul", current, self.small(3, 5, 7, 11)), ingredient)
        return add(
            "and", add("xor", mixed, add("shr", current, self.small(1, 2, 5))), self.small(65535)
        )
