"""The body of one function in a program of closures."""

from collections.abc import Callable

from msgspec.structs import replace

from homonym.case.model import DType, ElementType, Function, Tensor, Tuple
from homonym.generate.draft import REVISIONS
from homonym.programs.graph.generate import pools
from homonym.programs.graph.generate.draft import Body, GraphDraft
from homonym.programs.graph.generate.traits import Traits
from homonym.programs.graph.meaning.forms import STORES, is_one_expression

Captured = Tensor | Tuple | ElementType
VECTOR_LENGTH = 3


class BodyWriter:
    """Writes one body as a chain that folds in each ingredient, so that every one matters."""

    def __init__(self, draft: GraphDraft, traits: Traits, inputs: list[tuple[Tensor, ...]]) -> None:
        self.draft, self.choose, self.traits, self.inputs = draft, draft.choose, traits, inputs
        self.dtype, self.is_float = traits.dtype, traits.is_float
        self.body = Body()
        self.earlier = ["x", *traits.second]
        self.inner: list[Function] = []  # Those that the body defines.

    def write(
        self, values: dict[str, Captured], callees: list[str], captured: set[str], recurs: bool
    ) -> tuple[str, ...]:
        choose, traits = self.choose, self.traits
        ingredients = [*traits.second]
        for id_, value in values.items():
            ingredients += [] if isinstance(value, ElementType) else self.parts(id_, value)
        calls = [self.call(callee, callees, callee in captured) for callee in callees]
        if len(calls) > 1 and not (values or recurs) and choose.chance(0.5):
            return tuple(calls)
        current = calls[0] if calls else "x"
        ingredients += calls[1:]
        if "edit" in self.draft.disruptions and choose.chance(0.7):
            ingredients.append(self.editable())
        for ingredient in choose.shuffled(ingredients or [self.number()]):
            current = self.combine(current, ingredient)
        for id_, value in values.items():
            if isinstance(value, ElementType):
                current = self.body.add("through", current, id_)
        if traits.inner and choose.chance(0.7):
            current = self.nest(current)
        if recurs:
            again = self.body.add("recur", current, choose.pick(self.earlier), *traits.params[1:])
            current = self.combine(again, current)
        current = self.with_effects(current)
        if choose.feature("more ops", 0.5):
            for _ in range(choose.between(0, 3)):
                current = self.embellish(current)
        if not (traits.mixed or traits.shape) and choose.uses("large bodies", 0.15):
            for _ in range(choose.between(16, 32)):
                current = self.stir(current, choose.pick(ingredients or ["x"]))
        return (current,)

    def defaults(self) -> tuple[Tensor, ...]:
        return (pools.numbers(self.choose, self.dtype),) if self.traits.defaults else ()

    def editable(self) -> str:
        values = [pools.numbers(self.choose, self.dtype)]
        for _ in range(REVISIONS):
            changed = pools.lookalike(self.choose, values[-1])
            assert isinstance(changed, Tensor)
            values.append(changed)
        return self.body.add("const", value=values[0], edits=tuple(values[1:]))

    def nest(self, current: str) -> str:
        """Define an inner function, and call it."""
        choose, traits = self.choose, self.traits
        inner = BodyWriter(self.draft, traits, self.inputs)
        result = "x"
        for _ in range(choose.pick([1, 1, 2])):
            other = choose.pick(traits.second) if traits.second else inner.number()
            result = inner.combine(result, other)
        if traits.effects and choose.chance(0.3):
            result = inner.with_effects(result)
        nodes = tuple(inner.body.nodes)
        function = Function(choose.new_id("f"), "inner", traits.params, nodes, (result,))
        function = replace(function, kind="inner", defaults=inner.defaults())
        op = choose.pick(["call", "call_closed"])
        if not traits.mixed and self.draft.offered("call_nonlocal", 0.15):
            op = "call_nonlocal"
        elif traits.lambdas and is_one_expression(function):
            function = replace(function, anonymous=True)
        self.inner.append(function)
        return self.body.add(op, *self.passed(current), callees=(function.id,))

    def passed(self, first: str) -> list[str]:
        omits = self.traits.defaults and self.choose.chance(0.5)
        return [first, *(self.traits.params[1:-1] if omits else self.traits.params[1:])]

    def with_effects(self, current: str) -> str:
        choose, traits = self.choose, self.traits
        for _ in range(choose.between(1, 2) if traits.stores else 0):
            op = choose.pick(sorted(STORES))
            count = choose.between(1, len(traits.vectors)) if op == "store_each" else 1
            arrays, at = choose.shuffled(traits.vectors)[:count], choose.between(0, 1)
            current = self.body.add(op, current, *arrays, ints=(at,))
            if choose.chance(0.3):
                item = self.body.add("item", choose.pick(traits.vectors), ints=(at,))
                current = self.combine(current, item)
        return self.may_raise(current) if traits.raises and choose.chance(0.7) else current

    def may_raise(self, current: str) -> str:
        """Each test is against one of the inputs, so that some calls raise and others do not."""
        choose, add, vectors = self.choose, self.body.add, self.traits.vectors
        pivot = self.body.constant(self.dtype, choose.pick(self.inputs)[0].data[0])
        possible = {"raise_if": True, "quot": self.is_float, "index": bool(vectors)}
        op = choose.pick([op for op, is_possible in possible.items() if is_possible])
        if op == "quot":
            return add("quot", current, add("sub", "x", pivot))
        test = add("lt", "x", pivot)
        if op == "index":
            ends = (self.body.constant("int64", at) for at in (0, VECTOR_LENGTH - 1))
            item = add("index", choose.pick(vectors), add("select", test, *ends), ints=(1,))
            return self.combine(current, item)
        payload = [
            choose.pick(self.earlier) if choose.chance(0.5) else self.number()
            for _ in range(choose.between(0, 2))
        ]
        return add("raise_if", current, test, *payload)

    def parts(self, id_: str, value: Tensor | Tuple) -> list[str]:
        if isinstance(value, Tuple):
            return [self.body.add("item", id_, ints=(n,)) for n in range(len(value.items))]
        if value.shape and not self.traits.shape:
            return [self.body.add("item", id_, ints=(n,)) for n in range(value.shape[0])]
        return [id_]

    def number(self) -> str:
        return self.body.constant(self.dtype, pools.numbers(self.choose, self.dtype).data[0])

    def small(self, *options: int) -> str:
        number = self.choose.pick(options)
        return self.body.constant(self.dtype, float(number) if self.is_float else number)

    def call(self, callee: str, all_callees: list[str], is_captured: bool) -> str:
        choose, traits, add = self.choose, self.traits, self.body.add
        args, ops = self.passed("x"), self.draft.profile.ops
        if choose.chance(0.3):
            args[0] = choose.pick(self.earlier)
        binds = traits.symbols and is_captured and "call_symbol" in ops
        if binds and choose.uses("symbols", 0.25, 0.8):
            result = add("call_symbol", *args, callees=(callee,))
        elif not traits.mixed and "loop" in ops and choose.uses("loops", 0.15):
            result = add("loop", *args, callees=(callee,), ints=(choose.between(1, 3),))
        elif traits.branches and "cond" in ops and choose.uses("branches", 0.15):
            test = add("lt", "x", self.number())
            result = add("cond", test, *args, callees=(callee, choose.pick(all_callees)))
        else:
            result = add("call", *args, callees=(callee,))
        self.earlier.append(result)
        return result

    def combine(self, current: str, other: str) -> str:
        ops = ["mul", "add", "sub"]
        if not (self.is_float or self.traits.mixed):
            ops.append("xor")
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
        if not self.traits.mixed:
            menu += [
                lambda: add(choose.pick(["max", "min"]), current, other),
                lambda: add("abs", current),
                lambda: add("select", add("lt", current, other), add("neg", current), current),
            ]
        if not self.traits.mixed and self.is_float:
            menu += [
                lambda: add("div", current, self.small(2, 3, 7)),
                lambda: add("div", current, add("add", add("abs", other), self.small(1))),
                lambda: add("tanh", current),
                lambda: add("exp", add("neg", add("abs", current))),
            ]
        if not self.traits.mixed and not self.is_float:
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
