"""The body of one function in a program of closures."""

from collections.abc import Callable

from homonym.case.model import DType, Tensor, Tuple
from homonym.programs.graph.generate import pools
from homonym.programs.graph.generate.draft import Body, GraphDraft
from homonym.programs.graph.meaning.legal import PRECISION
from homonym.programs.graph.ops import PROMOTED

Captured = Tensor | Tuple
_DTYPE_WEIGHTS: dict[DType, int] = {"int64": 4, "float64": 3, "float32": 2, "int32": 1}


class SharedType:
    """What every function of the program takes and returns."""

    def __init__(self, draft: GraphDraft) -> None:
        choose, dtypes = draft.choose, draft.profile.dtypes
        self.dtype = choose.weighted({d: w for d, w in _DTYPE_WEIGHTS.items() if d in dtypes})
        self.shape: tuple[int, ...] = ()
        if choose.feature("arrays", 0.08):
            self.shape = choose.pick([(2,), (3,), (2, 2)])
        # Where captures vary in dtype, so does everything, and only +, - and * accept that.
        self.mixed = self.dtype in PROMOTED and choose.feature("mixed dtypes", 0.35)
        self.params = ("x", "y") if choose.feature("two arguments", 0.3) else ("x",)

    @property
    def is_scalar(self) -> bool:
        return not (self.mixed or self.shape)


class BodyWriter:
    """Writes one body as a chain that folds in each ingredient, so that every one matters."""

    def __init__(self, draft: GraphDraft, type_: SharedType) -> None:
        self.draft, self.choose, self.type = draft, draft.choose, type_
        self.dtype, self.is_float = type_.dtype, type_.dtype in PRECISION
        self.body = Body()
        self.earlier = list(type_.params)

    def write(self, values: dict[str, Captured], callees: list[str]) -> tuple[str, ...]:
        choose = self.choose
        ingredients = list(self.type.params[1:])
        for id_, value in values.items():
            ingredients += self.parts(id_, value)
        calls = [self.call(callee, callees) for callee in callees]
        if len(calls) > 1 and not values and choose.chance(0.5):
            return tuple(calls)
        current = calls[0] if calls else "x"
        ingredients += calls[1:]
        for ingredient in choose.shuffled(ingredients or [self.number()]):
            current = self.combine(current, ingredient)
        if choose.feature("more ops", 0.5):
            for _ in range(choose.between(0, 3)):
                current = self.embellish(current)
        if self.type.is_scalar and choose.uses("large bodies", 0.15):
            for _ in range(choose.between(16, 32)):
                current = self.stir(current, choose.pick(ingredients or ["x"]))
        return (current,)

    def parts(self, id_: str, value: Tensor | Tuple) -> list[str]:
        if isinstance(value, Tuple):
            return [self.body.add("item", id_, ints=(n,)) for n in range(len(value.items))]
        if value.shape and not self.type.shape:
            return [self.body.add("item", id_, ints=(n,)) for n in range(value.shape[0])]
        return [id_]

    def number(self) -> str:
        return self.body.constant(self.dtype, pools.numbers(self.choose, self.dtype).data[0])

    def small(self, *options: int) -> str:
        number = self.choose.pick(options)
        return self.body.constant(self.dtype, float(number) if self.is_float else number)

    def call(self, callee: str, all_callees: list[str]) -> str:
        choose, add = self.choose, self.body.add
        args, ops = list(self.type.params), self.draft.profile.ops
        if choose.chance(0.3):
            args[0] = choose.pick(self.earlier)
        if not self.type.mixed and "loop" in ops and choose.uses("loops", 0.15):
            result = add("loop", *args, callees=(callee,), ints=(choose.between(1, 3),))
        elif self.type.is_scalar and "cond" in ops and choose.uses("branches", 0.15):
            test = add("lt", "x", self.number())
            result = add("cond", test, *args, callees=(callee, choose.pick(all_callees)))
        else:
            result = add("call", *args, callees=(callee,))
        self.earlier.append(result)
        return result

    def combine(self, current: str, other: str) -> str:
        ops = ["mul", "add", "sub"]
        if not (self.is_float or self.type.mixed):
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
        if not self.type.mixed:
            menu += [
                lambda: add(choose.pick(["max", "min"]), current, other),
                lambda: add("abs", current),
                lambda: add("select", add("lt", current, other), add("neg", current), current),
            ]
        if not self.type.mixed and self.is_float:
            menu += [
                lambda: add("div", current, self.small(2, 3, 7)),
                lambda: add("div", current, add("add", add("abs", other), self.small(1))),
                lambda: add("tanh", current),
                lambda: add("exp", add("neg", add("abs", current))),
            ]
        if not self.type.mixed and not self.is_float:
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
