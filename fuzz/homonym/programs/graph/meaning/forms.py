"""The ops that stand for a feature of Python, and not for arithmetic on tensors.

They are apart from `ops.OPS`, so a target has them only if its profile names them.
"""

from collections import Counter
from dataclasses import dataclass

from homonym.case.model import DType, Function
from homonym.errors import BadInput
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Licence, Value
from homonym.programs.graph.meaning.machine import Machine


@dataclass(frozen=True)
class Form:
    arity: int
    variadic: bool = False  # It may have more args than that.
    ints: int = 0
    callees: int = 0


FORMS = {
    "rewrap": Form(0, variadic=True, callees=1),
    "call_closed": Form(1, variadic=True, callees=1),
    "call_nonlocal": Form(1, variadic=True, callees=1),
    "recur": Form(1, variadic=True),
    "through": Form(2),
    "field": Form(1),
    "quot": Form(2),
    "index": Form(2, ints=1),
    "raise_if": Form(2, variadic=True),
    "store": Form(2, ints=1),
    "store_view": Form(2, ints=1),
    "store_each": Form(2, variadic=True, ints=1),
}
RAISING = frozenset(["quot", "index", "raise_if"])
STORES = frozenset(["store", "store_view", "store_each"])
# These give back their first arg. That keeps them live, and says where in a body they belong.
PASSING = STORES | {"raise_if"}
_STATEMENTS = PASSING | {"loop", "cond", "vmap", "call_symbol", "recur", "rewrap"}


def uses(function: Function, ops: frozenset[str]) -> bool:
    return any(node.op in ops for node in function.body)


def recurs(function: Function) -> bool:
    return any(node.op == "recur" for node in function.body)


def is_one_expression(function: Function) -> bool:
    counts = Counter([*function.results, *(arg for node in function.body for arg in node.args)])
    shared = any(counts[node.id] > 1 and node.op != "const" for node in function.body)
    return not (shared or uses(function, _STATEMENTS) or function.kind == "gufunc")


def count(function: Function, value: Value) -> int:
    """How many more times a function recurs: its last parameter, which is for nothing else."""
    used = {*function.results, *(arg for node in function.body for arg in node.args)}
    if function.params[-1] in used or len(function.results) > 1:
        raise BadInput("a recursive function has one result, and leaves its last parameter alone")
    if value.dtype not in ("int32", "int64") or value.lo.size > 1 or not value.pinned:
        raise BadInput("the last argument of a recursive function must be one integer")
    return int(value.lo.item())


def through(a: Value, dtype: DType, licence: Licence) -> Value:
    """Convert a scalar to `dtype`, and back."""
    if a.shape or {a.dtype, dtype} & {"bool", "bfloat16"}:
        raise BadInput("it takes a scalar and a dtype, neither bool nor bfloat16")
    if a.is_float and dtype not in legal.PRECISION:
        raise BadInput("floats do not convert to integers")
    there = Machine(licence if a.is_float else Licence.NONE).convert(a, dtype)
    return Machine(licence).convert(there, a.dtype)
