"""How a program is spelled for Numba."""

from pathlib import Path

from homonym.case.model import DType, Function, Node, Tensor
from homonym.case.reference import Meaning, Type
from homonym.targets.script import values
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.program import HELPERS, Dialect, block
from homonym.targets.script.values import ATOM, OTHER, UNARY, Code, call, infix

# Each group is one keyword of `njit`, with its values by the name that a case uses.
OPTIONS: dict[str, dict[str, str]] = {
    "fastmath": {
        "fastmath": "True",
        "no-fastmath": "False",
        "fastmath-contract": '{"contract"}',
        "fastmath-reassoc": '{"reassoc", "nsz"}',
        "fastmath-approximate": '{"arcp", "afn", "contract", "nsz"}',
        "fastmath-finite": '{"nnan", "ninf"}',
    },
    "error_model": {"numpy-errors": '"numpy"', "python-errors": '"python"'},
    "inline": {"inline": '"always"', "no-inline": '"never"'},
    "forceinline": {"forceinline": "True"},
    "boundscheck": {"boundscheck": "True"},
    "nogil": {"nogil": "True"},
    "no_rewrites": {"no-rewrites": "True"},
}
_KEYWORDS = {name: f"{key}={v}" for key, group in OPTIONS.items() for name, v in group.items()}
_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<"}
_INFIX |= {"xor": "^", "and": "&", "shr": ">>"}


class NumbaDialect(Dialect):
    excerpts = Excerpts(HELPERS, Path(__file__).with_name("helpers.py"))
    returns_python_numbers = True

    def decorators(self, function: Function) -> list[str]:
        keywords = ["cache=True"] * function.cached + [_KEYWORDS[o] for o in function.options]
        return [call("njit", *keywords).text if keywords else "njit"]

    def literal(self, tensor: Tensor) -> Code:
        return values.tensor(tensor, _numpy(tensor.dtype))

    def factory_prologue(self, function: Function, meaning: Meaning) -> list[str]:
        lines = {}
        for node in function.body:
            if node.op == "call_symbol":
                (callee,) = node.callees
                dtypes = (f"types.{meaning.type_of(function, arg).dtype}" for arg in node.args)
                lines[callee] = f"{_bound(callee)} = {call('by_symbol', callee, *dtypes)}"
        return list(lines.values())

    def statements(self, node: Node, args: list[Code], callees: list[str]) -> list[str] | None:
        if node.op == "call_symbol":
            return [f"{node.id} = {call(_bound(callees[0]), *args)}"]
        if node.op == "loop":
            step = f"{node.id} = {call(callees[0], node.id, *args[1:])}"
            return [f"{node.id} = {args[0]}", *block(f"for _ in range({node.ints[0]})", [step])]
        if node.op == "cond":
            yes, no = ([f"{node.id} = {call(callee, *args[1:])}"] for callee in callees)
            return block(f"if {args[0]}", yes) + block("else", no)
        return None

    def expression(self, node: Node, args: list[Code], types: list[Type], result: DType) -> Code:
        if node.value:
            return self.literal(node.value)
        arrays = any(type_.shape for type_ in types)
        code = self._array(node, args, result) if arrays else self._scalar(node, args, result)
        # Numba widens int32 scalars as it computes.
        widened = result == "int32" and not arrays and node.op != "convert"
        return call("np.int32", code) if widened else code

    def _scalar(self, node: Node, args: list[Code], result: DType) -> Code:
        if node.op == "convert":
            return call(_numpy(result), *args)
        if node.op == "select":
            test, yes, no = (arg.within(OTHER - 1) for arg in args)
            return Code(f"{yes} if {test} else {no}", OTHER)
        return call(node.op, *args) if node.op in ("max", "min", "abs") else _ufunc(node, args)

    def _array(self, node: Node, args: list[Code], result: DType) -> Code:
        if node.op == "convert":
            return call(f"{args[0].within(ATOM)}.astype", _numpy(result))
        return _ufunc(node, args)


def _ufunc(node: Node, args: list[Code]) -> Code:
    if node.op in _INFIX:
        return infix(args[0], _INFIX[node.op], args[1])
    if node.op == "neg":
        return Code(f"-{args[0].within(ATOM)}", UNARY)
    name = {"max": "maximum", "min": "minimum", "select": "where"}.get(node.op, node.op)
    return call(f"np.{name}", *args)


def _numpy(dtype: DType) -> str:
    return "np.bool_" if dtype == "bool" else f"np.{dtype}"


def _bound(callee: str) -> str:
    return f"c_{callee}"
