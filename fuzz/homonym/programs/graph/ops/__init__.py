"""Every operation on tensors, each defined once: its meaning, its spelling and how it is drawn."""

from homonym.programs.graph.ops import (
    elementwise,
    indexing,
    moving,
    products,
    reducing,
    smooth,
    sorting,
)
from homonym.programs.graph.ops.elementwise import PROMOTED
from homonym.programs.graph.ops.table import Op, OpSection, apply, attributes_checked

_MODULES = (elementwise, smooth, moving, indexing, reducing, sorting, products)
SECTIONS = tuple(
    s for module in _MODULES for s in vars(module).values() if isinstance(s, OpSection)
)
OPS: dict[str, Op] = {op.name: op for section in SECTIONS for op in section.ops}
# Those of format 1, which compilers other than JAX have too.
BASIC = frozenset(
    [
        *("const", "add", "sub", "mul", "div", "max", "min", "neg", "abs", "tanh", "exp"),
        *("xor", "and", "shr", "lt", "select", "convert", "matmul", "sum", "amax"),
        *("transpose", "expand", "slice", "pad"),
    ]
)
PRODUCTS = frozenset(["matmul", "dot"])


def first_like(name: str) -> str:
    """The first op of its section that takes what this one takes."""
    own = OPS[name]
    section = next(section for section in SECTIONS if own in section.ops)
    alike = (op for op in section.ops if op.draw and op.takes == own.takes)
    return next(alike, own).name


__all__ = [
    "BASIC",
    "OPS",
    "PRODUCTS",
    "PROMOTED",
    "SECTIONS",
    "Op",
    "Section",
    "apply",
    "attributes_checked",
    "first_like",
]
