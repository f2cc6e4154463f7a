"""Trees as Python source."""

import ast
import functools

from homonym.case.model import Tree
from homonym.programs.tree import literals, types
from homonym.programs.tree.check import Part, Path, bindings_of
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.table import BLOCKS, EXPRESSIONS, LISTS, Hole


@functools.lru_cache(maxsize=512)
def statement_source(statement: Tree) -> str:
    text = ast.unparse(_Tidier().visit(ast.parse(Writer().node(statement, "", ()))))
    return "\n".join(line for line in text.split("\n") if line.strip())


@functools.lru_cache(maxsize=4096)
def call_source(callee: str, args: Tree) -> str:
    return ast.unparse(ast.parse(f"{callee}({Writer().node(args, 'args', ())})"))


class _Tidier(ast.NodeTransformer):
    """As a person would write it: with no idle `pass`, and no `()` after a bare decorator."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list) and block:
                block[:] = [each for each in block if not isinstance(each, ast.Pass)] or block[:1]
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = list(map(_bare, node.decorator_list))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Call):
            node.func = _bare(node.func) if ast.unparse(node.func) == "njit()" else node.func
        return node


def _bare(call: ast.expr) -> ast.expr:
    return call.func if isinstance(call, ast.Call) and not (call.args or call.keywords) else call


class Writer:
    """Brackets every expression. The reference overrides it, to watch each value."""

    def node(self, part: Part, type_: str, path: Path) -> str:
        if isinstance(part, str):
            return part
        bindings, text = bindings_of(part), ""
        for piece in RULES[part.rule].pieces:
            if isinstance(piece, Hole):
                line = text.rpartition("\n")[2]
                indent = line[: len(line) - len(line.lstrip())]
                filled = self.hole(part, piece, types.filled(piece.pattern, bindings), path)
                text += filled.replace("\n", f"\n{indent}")
            else:
                text += piece
        return text if not type_ or types.head(type_) in types.PIECES else f"({text})"

    def hole(self, tree: Tree, hole: Hole, type_: str, path: Path) -> str:
        if hole.kind == "dtype":
            return "np.bool_" if type_ == "bool" else f"np.{types.dtype_name(type_)}"
        if hole.kind == "numba":
            return types.numba_name(type_)
        part, path = tree.parts[hole.position], (*path, hole.position)
        if isinstance(part, str):
            if hole.kind == "literal":
                return f"({literals.spelled(part, type_)})"
            return self.node(part, type_, path) if hole.kind in EXPRESSIONS else part
        if hole.kind in BLOCKS | LISTS:
            items = [self.node(item, type_, (*path, n)) for n, item in enumerate(part.parts)]
            return self.block(items, hole) if hole.kind in BLOCKS else ", ".join(items)
        return self.node(part, "params" if hole.kind == "params" else type_, path)

    def block(self, statements: list[str], hole: Hole) -> str:
        return "\n".join(statements) or "pass"
