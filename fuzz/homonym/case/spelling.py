"""Values and expressions as Python source."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from homonym.case.model import DType, Tensor, plain_number

ATOM, UNARY, PRODUCT, SUM, OTHER = range(5)
_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<"}
_INFIX |= {"xor": "^", "and": "&", "shr": ">>"}


class Code(NamedTuple):
    """An expression, and how loosely its outermost operator binds."""

    text: str
    looseness: int = ATOM

    def __str__(self) -> str:
        return self.text

    def within(self, looseness: int) -> str:
        return self.text if self.looseness <= looseness else f"({self.text})"


def infix(a: Code, operator: str, b: Code) -> Code:
    """Keeps the grouping, on which rounding depends. Bit operations are always bracketed."""
    level = {"*": PRODUCT, "/": PRODUCT, "@": PRODUCT, "+": SUM, "-": SUM}.get(operator, OTHER)
    left, right = (UNARY, UNARY) if level == OTHER else (level, level - 1)
    return Code(f"{a.within(left)} {operator} {b.within(right)}", level)


def call(function: str, *args: object) -> Code:
    return Code(f"{function}({', '.join(map(str, args))})")


def block(header: str, body: Sequence[str]) -> list[str]:
    return [f"{header}:", *(f"    {line}" for line in body or ["pass"])]


def lambda_(params: Sequence[str], result: str) -> str:
    return f"lambda {', '.join(params)}: {result}" if params else f"lambda: {result}"


def elementwise(op: str, args: list[Code], module: str) -> Code:
    if op in _INFIX:
        return infix(args[0], _INFIX[op], args[1])
    if op == "neg":
        return Code(f"-{args[0].within(ATOM)}", UNARY)
    name = {"max": "maximum", "min": "minimum", "select": "where"}.get(op, op)
    return call(f"{module}.{name}", *args)


def numpy_dtype(dtype: DType) -> str:
    return "np.bool_" if dtype == "bool" else f"np.{dtype}"


def tuple_of(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)


def number(value: float, dtype: DType) -> Code:
    text = repr(plain_number(value, dtype))
    return Code(text, UNARY if text.startswith("-") else ATOM)


def tensor(value: Tensor, dtype: str) -> Code:
    """`value` as a Python number where that has its type, and else through NumPy as `dtype`."""
    items = [number(item, value.dtype) for item in value.data]
    if not value.shape:
        return items[0] if value.dtype in ("bool", "int64", "float64") else call(dtype, items[0])
    if len(items) == 1:
        return call("np.full", value.shape, items[0], dtype)
    data = call("np.array", f"[{', '.join(map(str, items))}]", dtype)
    return data if value.shape == (len(items),) else call("np.resize", data, value.shape)


def subscript(a: Code, axis: int, item: str) -> Code:
    return Code(f"{a.within(ATOM)}[{', '.join([':'] * axis + [item])}]")


def sliced(a: Code, axis: int, front: int, back: int, stride: int) -> Code:
    step = f":{stride}" if stride > 1 else ""
    return subscript(a, axis, f"{front or ''}:{-back or ''}{step}")
