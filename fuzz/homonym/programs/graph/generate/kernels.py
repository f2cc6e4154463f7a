"""Programs of host functions that launch kernels, which call functions and read constants.

Every function changes its operand in a way of its own, so the result tells which bodies ran. All
of one kind have one type, so a compiler can confuse them without noticing.
"""

from dataclasses import dataclass, field

from homonym.case.model import DType, Function, Kind, Tensor
from homonym.programs.graph.generate import pools
from homonym.programs.graph.generate.draft import Body, GraphDraft, Recipe
from homonym.programs.graph.meaning.legal import PRECISION

_DTYPE_WEIGHTS: dict[DType, int] = {"int32": 3, "int64": 1, "float32": 3, "float64": 1}


@dataclass
class _Scope:
    """Names are unique within a scope, and only there."""

    name: str = ""
    names: set[str] = field(default_factory=set)
    helpers: list[Function] = field(default_factory=list)
    kernels: list[Function] = field(default_factory=list)
    hosts: list[Function] = field(default_factory=list)
    inner: list["_Scope"] = field(default_factory=list)  # The kernel modules that it starts with.


def kernels(draft: GraphDraft) -> None:
    family, outer = _Family(draft), _Scope()
    nested = None
    for _ in range(draft.choose.pick([1, 1, 2, 2, 3])):
        if family.options("nested", 0.15, here=0.7):
            nested = nested or _Scope(family.new_name(outer))
            family.host(nested)
        else:
            family.host(outer)


class _Family:
    def __init__(self, draft: GraphDraft) -> None:
        self.draft, self.choose = draft, draft.choose
        choose, profile = draft.choose, draft.profile
        self.pool = pools.Names(choose)
        self.names: list[str] = []  # Of all scopes.
        self.dtype = choose.weighted(
            {d: w for d, w in _DTYPE_WEIGHTS.items() if d in profile.dtypes}
        )
        self.size = choose.between(2, 4)
        self.inputs = [(self.numbers(self.size),) for _ in range(2)]

    def options(self, option: str, probability: float, here: float = 0.5) -> tuple[str, ...]:
        offered = any(option in group for group in self.draft.profile.options)
        return (option,) if offered and self.choose.uses(option, probability, here) else ()

    def any_name(self) -> str:
        choose = self.choose
        if self.names and choose.chance(0.25):
            return choose.pick(self.names)
        if self.names and choose.uses("joined names", 0.25):
            return f"{choose.pick(self.names)[:24]}_{self.pool.function()}"
        return self.pool.function()

    def new_name(self, scope: _Scope, kind: Kind | None = None) -> str:
        """Often that of a thing of the same kind in another scope."""
        defined = (item for item in self.draft.items if isinstance(item, Function))
        alike = [f.name for f in defined if f.kind == kind and f.name not in scope.names]
        name = self.choose.pick(alike) if alike and self.choose.chance(0.6) else self.any_name()
        while name in scope.names:
            name = self.choose.new_id("n")
        scope.names.add(name)
        self.names.append(name)
        return name

    def numbers(self, *shape: int) -> Tensor:
        """Small and never zero, so that a long chain neither overflows nor forgets its start."""
        data = [self.choose.between(1, 29) for _ in range(max(shape, default=1))]
        is_float = self.dtype in PRECISION
        return Tensor(self.dtype, tuple(n / 4 if is_float else n for n in data), shape)

    def define(
        self,
        kind: Kind,
        name: str,
        params: tuple[str, ...],
        body: Body,
        options: tuple[str, ...] = (),
        scope: str = "",
    ) -> Function:
        nodes, id_ = tuple(body.nodes), self.choose.new_id("f")
        function = Function(
            id_, name, params, nodes, (nodes[-1].id,), kind=kind, options=options, scope=scope
        )
        self.draft.items.append(function)
        return function

    def host(self, scope: _Scope) -> None:
        choose, body, current = self.choose, Body(), "x"
        name = self.new_name(scope, "jit")
        for _ in range(choose.pick([1, 1, 2, 2, 3])):
            if scope.hosts and choose.uses("host calls", 0.4, here=0.3):
                current = body.add("call", current, callees=(choose.pick(scope.hosts).id,))
            reuse = scope.kernels and choose.uses("launching again", 0.3)
            kernel = choose.pick(scope.kernels) if reuse else self.kernel(scope)
            operands = [self.host_scalar(body, scope) for _ in kernel.params[1:]]
            current = body.add("vmap", current, *operands, callees=(kernel.id,))
        options = ("nested",) if scope.name else ()
        function = self.define("jit", name, ("x",), body, options, scope.name)
        scope.hosts.append(function)
        self.draft.entries.append(Recipe(function, (), list(self.inputs), function.id))

    def host_scalar(self, body: Body, scope: _Scope) -> str:
        value = body.add("const", value=self.numbers())
        return self.use(body, value, scope, depth=1) if self.choose.chance(0.5) else value

    def kernel(self, scope: _Scope) -> Function:
        choose = self.choose
        options = self.options("workgroup", 0.3) + self.options("blocks", 0.3)
        home, module = scope, ""
        if existing := self.options("existing-module", 0.4, here=0.4 if scope.inner else 0.8):
            if not scope.inner or choose.chance(0.2):
                scope.inner.append(_Scope(self.new_name(scope)))
            home = choose.pick(scope.inner)
            options, module, name = options + existing, home.name, self.new_name(home, "kernel")
        else:
            name = self.any_name()
            options += self.options("named", 0.25, here=0.7)
            if chosen := self.options("chosen-module", 0.45, here=0.8):
                modules = [kernel.scope for kernel in scope.kernels if kernel.scope]
                module = choose.pick(modules) if modules and choose.chance(0.8) else self.any_name()
                options += chosen
        params = ("x", "k") if choose.uses("scalar operands", 0.3) else ("x",)
        body = self.chain(params, home, depth=0)
        scope.kernels.append(self.define("kernel", name, params, body, options, module))
        return scope.kernels[-1]

    def chain(self, params: tuple[str, ...], scope: _Scope, depth: int) -> Body:
        choose, body = self.choose, Body()
        current = params[0]
        for operand in (*params[1:], body.add("const", value=self.numbers())):
            current = self.combine(body, current, operand)
        for _ in range(choose.pick([(0, 1, 1, 2), (0, 0, 1), (0,)][depth])):
            current = self.use(body, current, scope, depth + 1)
        if choose.uses("choices", 0.15):
            limit = body.add("const", value=self.numbers())
            other = self.combine(body, limit, current)
            body.add("select", body.add("lt", current, limit), other, current)
        return body

    def combine(self, body: Body, current: str, operand: str) -> str:
        ops = ["add", "add", "sub", "mul" if self.dtype in PRECISION else "xor"]
        return body.add(self.choose.pick(ops), current, operand)

    def use(self, body: Body, current: str, scope: _Scope, depth: int) -> str:
        """`current` after a call of a function, or combined with an item of a constant."""
        choose = self.choose
        if scope.helpers and choose.chance(0.35):
            helper = choose.pick(scope.helpers)
        else:
            kind: Kind = "constant" if choose.uses("constants", 0.7, here=0.6) else "plain"
            name, options = self.new_name(scope, kind), self.options("private", 0.4)
            if kind == "constant":
                table = Body()
                table.add("const", value=self.numbers(self.size))
                helper = self.define("constant", name, (), table, options)
            else:
                helper = self.define(
                    "plain", name, ("x",), self.chain(("x",), scope, depth), options
                )
            scope.helpers.append(helper)
        if helper.kind == "plain":
            return body.add("call", current, callees=(helper.id,))
        at = (choose.between(0, self.size - 1),)
        item = body.add("item", body.add("call", callees=(helper.id,)), ints=at)
        return self.combine(body, current, item)
