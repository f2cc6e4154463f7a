"""The inside of one function, as lines of Python."""

from collections import Counter
from collections.abc import Callable, Mapping

from homonym.case import spelling as values
from homonym.case.model import Case, Function, Node
from homonym.case.spelling import ATOM, Code, block
from homonym.programs.graph.meaning import forms
from homonym.programs.graph.meaning.reference import Meaning, Type
from homonym.targets.script.dialect import Dialect

_INLINE_WIDTH = 44


class Bodies:
    def __init__(
        self, case: Case, meaning: Meaning, dialect: Dialect, handle: Callable[[str], str]
    ) -> None:
        self.functions, self.meaning, self.dialect = case.functions, meaning, dialect
        self.handle = handle
        # Where the order of evaluation shows, a call or a read is not moved to where it is used.
        effects = forms.RAISING | forms.STORES
        self.ordered = any(forms.uses(function, effects) for function in self.functions.values())

    def parameters(self, function: Function, suffix: str = "") -> list[str]:
        defaults = [f"={self.dialect.literal(default)}" for default in function.defaults]
        defaults = [""] * (len(function.params) - len(defaults)) + defaults
        return [f"{p}{suffix}{d}" for p, d in zip(function.params, defaults, strict=True)]

    def write(self, function: Function, revision: int) -> tuple[list[str], list[str]]:
        """The statements, and an expression for each result."""
        names = {local: Code(local) for local in (*function.captures, *function.params)}
        return _Body(self, function, revision, names).write()


class _Body:
    def __init__(
        self,
        bodies: Bodies,
        function: Function,
        revision: int,
        names: Mapping[str, Code],
        suffix: str = "",  # Keeps the locals of an inner function apart from those around it.
        accumulator: str = "",  # A nonlocal variable that starts as the first parameter.
    ) -> None:
        self.bodies, self.dialect, self.function = bodies, bodies.dialect, function
        self.revision, self.suffix, self.accumulator = revision, suffix, accumulator
        self.code = dict(names)
        self.lines: list[str] = []
        self.uses = Counter([*function.results, *(a for node in function.body for a in node.args)])
        self.uses.update(node.args[0] for node in function.body if node.op in forms.PASSING)

    def type_of(self, local: str) -> Type:
        return self.bodies.meaning.type_of(self.function, local)

    def write(self) -> tuple[list[str], list[str]]:
        function, left = self.function, self.uses.copy()
        held = function.params[0] if self.accumulator else ""
        for node in function.body:
            name = node.id + self.suffix
            left.subtract(node.args)
            if held in node.args and not left[held] and self.type_of(held) == self.type_of(node.id):
                name, held = self.accumulator, node.id
            self.code[node.id] = self.node(node.at(self.revision), name)
        results = [self.code[result].text for result in function.results]
        assignment = f"{', '.join(results)} = "
        if self.lines and self.lines[-1].startswith(assignment) and not self.accumulator:
            return self.lines[:-1], [self.lines[-1].removeprefix(assignment)]
        return self.lines, results

    def node(self, node: Node, name: str) -> Code:
        args = [self.code[arg] for arg in node.args]
        callees = [self.bodies.handle(callee) for callee in node.callees]
        if node.op in forms.PASSING:
            self.lines += _effect(node, args)
            return args[0]
        if statements := self.statements(node, name, args, callees):
            self.lines += statements
            return Code(name)
        value = self.expression(node, args, callees)
        last = self.function.results == (node.id,) and node.id == self.function.body[-1].id
        short = self.uses[node.id] == 1 and (last or len(value.text) <= _INLINE_WIDTH)
        fixed = self.accumulator or (self.bodies.ordered and not last and self.is_ordered(node))
        if node.op == "const" or self.function.anonymous or (short and not fixed):
            return value
        self.lines.append(f"{name} = {value}")
        return Code(name)

    def is_ordered(self, node: Node) -> bool:
        if node.callees or node.op in ("item", *forms.RAISING):
            return True
        return node.op != "through" and any(self.type_of(arg).shape for arg in node.args)

    def statements(
        self, node: Node, name: str, args: list[Code], callees: list[str]
    ) -> list[str] | None:
        callee = self.bodies.functions.get(node.callees[0]) if node.callees else None
        if callee and callee.kind == "inner":
            return self.inner(node, callee, args)
        if node.op == "recur":
            count = self.function.params[-1]
            again = values.call(self.bodies.handle(self.function.id), *args[1:], f"{count} - 1")
            return [*block(f"if {count} <= 0", [f"return {args[0]}"]), f"{name} = {again}"]
        return self.dialect.statements(node, args, callees)

    def inner(self, node: Node, callee: Function, args: list[Code]) -> list[str]:
        """Define a function here and call it. It may read variables in place of parameters."""
        name, lines, accumulator = f"inner_{node.id}", [], ""
        names = {param: Code(f"{param}_") for param in callee.params}
        params = self.bodies.parameters(callee, "_")
        if not self.dialect.gives_inner_defaults:
            omitted = callee.defaults[len(callee.defaults) - len(params) + len(args) :]
            args = [*args, *map(self.dialect.literal, omitted)]
            params = [name.text for name in names.values()]
        if node.op != "call" and self.dialect.encloses_variables:
            for n, (param, arg) in enumerate(zip(callee.params, args, strict=False)):
                if n == 0 and node.op == "call_nonlocal":
                    accumulator = node.id
                names[param] = arg
                if (n == 0 and accumulator) or not arg.text.isidentifier():
                    names[param] = Code(accumulator if n == 0 and accumulator else f"{node.id}_{n}")
                    lines.append(f"{names[param]} = {arg}")
            params, args = params[len(args) :], []
        stepwise = accumulator if self.dialect.updates_nonlocals_stepwise else ""
        body, (result,) = _Body(self.bodies, callee, self.revision, names, "_", stepwise).write()
        header, call = f"def {name}({', '.join(params)})", values.call(name, *args)
        if accumulator:
            if result != accumulator:
                body.append(f"{accumulator} = {result}")
            return [*lines, *block(header, [f"nonlocal {accumulator}", *body]), call.text]
        if callee.anonymous and not body:
            lines.append(f"{name} = {values.lambda_(params, result)}")
        else:
            lines += block(header, [*body, f"return {result}"])
        return [*lines, f"{node.id} = {call}"]

    def expression(self, node: Node, args: list[Code], callees: list[str]) -> Code:
        match node.op:
            case "item":
                return values.subscript(args[0], 0, str(node.ints[0]))
            case "call":
                return values.call(callees[0], *args)
            case "field":
                return Code(f"{args[0].within(ATOM)}.value")
            case "quot":
                return values.infix(args[0], "/", args[1])
            case "index":
                seen = values.sliced(args[0], 0, 0, node.ints[0], 1) if node.ints[0] else args[0]
                return values.subscript(seen, 0, args[1].text)
            case "through":
                back = values.numpy_dtype(self.type_of(node.id).dtype)
                return values.call(back, values.call(f"{args[1]}.type", args[0]))
        if code := self.dialect.calling(node, callees, args):
            return code
        types = [self.type_of(arg) for arg in node.args]
        operands = [*map(Code, callees), *args]
        return self.dialect.expression(node, operands, types, self.type_of(node.id))


def _effect(node: Node, args: list[Code]) -> list[str]:
    value, first, *rest = args
    if node.op == "raise_if":
        return block(f"if {first}", [f"raise {values.call('ValueError', *rest)}"])
    (at,) = node.ints
    if node.op == "store":
        return [f"{first}[{at}] = {value}"]
    if node.op == "store_view":
        return [f"view = {first}[{at}:]", f"view[0] = {value}"]
    arrays = values.tuple_of([array.text for array in (first, *rest)])
    return block(f"for each in {arrays}", [f"each[{at}] = {value}"])
