"""Elementwise ops with exact definitions. Those that are spelled with an operator broadcast."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from homonym.case.checks import need
from homonym.case.model import DType, Node
from homonym.programs.graph.meaning import integers, legal
from homonym.programs.graph.meaning.legal import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED,
    Array,
    Licence,
    Value,
)
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import aligned
from homonym.programs.graph.ops.table import Dealer, Operands, OpSection, Role, alone, chance, drawn

# The dtypes that mix, narrowest first. Python, NumPy, Numba and JAX all promote them alike.
PROMOTED: tuple[DType, ...] = ("bool", "int64", "float64")
_BITS: tuple[DType, ...] = (*INTEGERS, "bool")


def one_dtype(*args: Value) -> None:
    dtypes = {arg.dtype for arg in args}
    need(len(dtypes) == 1, f"operands mix {' and '.join(sorted(dtypes))}")


def one_shape(*args: Value) -> None:
    """As `jax.lax` has it."""
    one_dtype(*args)
    need(len({arg.shape for arg in args} - {()}) < 2, "operands must have one shape, or be scalars")


def _promoted(m: Machine, a: Value, b: Value) -> Sequence[Value]:
    if a.dtype != b.dtype and a.dtype in PROMOTED and b.dtype in PROMOTED:
        dtype = max(a.dtype, b.dtype, key=PROMOTED.index)
        return [x if x.dtype == dtype else m.convert(x, dtype) for x in (a, b)]
    one_dtype(a, b)
    need(a.dtype != "bool", "operands must be numbers, not bool")
    return a, b


def beside(d: Dealer, a: Value, role: Role = "data", broadcasts: bool = True) -> Operands:
    """With the value itself, or one of its shape, or a scalar, or one that broadcasts to it."""
    shape = d.source.choice([a.shape, a.shape, ()])
    if broadcasts and chance(d, 0.25):
        shape = tuple(d.source.choice([n, 1]) for n in a.shape[d.source.randint(0, len(a.shape)) :])
    b = a if chance(d, 0.15) else d.operand(a.dtype, shape, role)
    return drawn(b, a) if chance(d, 0.1 if role == "divisor" else 0.3) else drawn(a, b)


ARITHMETIC = OpSection("arithmetic", 1)
op = ARITHMETIC.op


@op("const", "", arity=0)
def _const(m: Machine, node: Node) -> Value:
    assert node.value is not None
    return legal.load(node.value, m.licence)


_SPECIAL = 'lax.full((), float("{mode}"), {dtype})'


@op("special", _SPECIAL, arity=0, modes=("inf", "-inf", "nan"), takes_dtype=True)
def _special(m: Machine, node: Node) -> Value:
    """As an operand it admits anything, unless it is a mask."""
    need(node.dtype in FLOATS, "only a float can be infinite or NaN")
    assert node.dtype is not None
    return legal.opened(legal.of_array(node.dtype, np.zeros(())), np.True_)


@op("add", "{0} + {1}", beside, 2, weight=3)
def _add(m: Machine, node: Node, a: Value, b: Value) -> Value:
    return m.add(*_promoted(m, a, b))


@op("sub", "{0} - {1}", beside, 2, weight=2)
def _sub(m: Machine, node: Node, a: Value, b: Value) -> Value:
    return m.sub(*_promoted(m, a, b))


@op("mul", "{0} * {1}", functools.partial(beside, role="factor"), 2, weight=3)
def _mul(m: Machine, node: Node, a: Value, b: Value) -> Value:
    return m.mul(*_promoted(m, a, b))


@op("div", "{0} / {1}", functools.partial(beside, role="divisor"), 2, FLOATS)
def _div(m: Machine, node: Node, a: Value, b: Value) -> Value:
    one_dtype(a, b)
    return m.div(a, b)


@op("max", "jnp.maximum({0}, {1})", beside, 2, NUMBERS)
@op("min", "jnp.minimum({0}, {1})", beside, 2, NUMBERS)
def _extreme(m: Machine, node: Node, a: Value, b: Value) -> Value:
    one_dtype(a, b)
    return m.extreme(np.maximum if node.op == "max" else np.minimum, a, b, halves_ties=True)


@op("neg", "-{0}", alone, on=NUMBERS)
def _neg(m: Machine, node: Node, a: Value) -> Value:
    return m.neg(a)


@op("abs", "jnp.abs({0})", alone, on=NUMBERS)
def _abs(m: Machine, node: Node, a: Value) -> Value:
    if not a.is_float:
        return integers.exactly(np.abs, a.dtype, a)
    lo = np.abs(np.maximum(np.maximum(a.lo, -a.hi), 0.0))
    slope = Value(a.dtype, np.where(a.lo >= 0, 1.0, -1.0), np.where(a.hi >= 0, 1.0, -1.0))
    return m.noted(m.between(a, a, lo, a.magnitude, True), (a, lambda g: m.mul(g, slope)))


def _exponent(d: Dealer, a: Value) -> Operands:
    return drawn(a, exponent=d.source.choice([2, 2, 3, 4, 0, 1, *([-1, -2] if a.is_float else [])]))


@op("integer_pow", "lax.integer_pow({0}, {exponent[0]})", _exponent, on=NUMBERS, attrs="exponent")
def _power(m: Machine, node: Node, a: Value) -> Value:
    (exponent,) = node["exponent"]
    need(abs(exponent) <= 64 and (a.is_float or exponent >= 0), "the exponent is out of range")
    product = functools.reduce(m.mul, [a] * abs(exponent), m.full(a, 1))
    return product if exponent >= 0 else m.div(m.number(a, 1), product)


CHOOSING = OpSection("comparisons", 0.3)
op = CHOOSING.op


def _at_most(a: Value, b: Value) -> Value:
    return integers.truth(a.hi <= b.lo, a.lo <= b.hi)


def _equal(a: Value, b: Value) -> Value:
    return integers.truth((a.hi <= b.lo) & (b.hi <= a.lo), (a.lo <= b.hi) & (b.lo <= a.hi))


@op("lt", "{0} < {1}", beside, 2, NUMBERS)
@op("le", "{0} <= {1}", beside, 2, NUMBERS, weight=0.5)
@op("gt", "{0} > {1}", beside, 2, NUMBERS, weight=0.5)
@op("ge", "{0} >= {1}", beside, 2, NUMBERS, weight=0.5)
@op("eq", "{0} == {1}", beside, 2, weight=0.5)
@op("ne", "{0} != {1}", beside, 2, weight=0.5)
def _compare(m: Machine, node: Node, a: Value, b: Value) -> Value:
    one_dtype(a, b)
    x, y = aligned(b, a) if node.op in ("gt", "ge") else aligned(a, b)
    if node.op in ("eq", "ne"):
        same = _equal(x, y)
        return same if node.op == "eq" else integers.truth(same.hi == 0, same.lo == 0)
    return m.less(x, y) if node.op in ("lt", "gt") else _at_most(x, y)


def _choices(d: Dealer, a: Value) -> Operands:
    if a.dtype == "bool" and chance(d, 0.8):
        dtype = d.dtype(NUMBERS)
        return drawn(a, d.operand(dtype, a.shape), d.operand(dtype, d.source.choice([a.shape, ()])))
    first, second = beside(d, a).args
    if a.dtype == "bool" or chance(d, 0.3):
        return drawn(d.operand("bool", d.source.choice([a.shape, ()])), first, second)
    compared = (first, second) if chance(d, 0.5) else beside(d, a).args
    return drawn(d.apply(d.source.choice(["lt", "gt", "ge", "eq"]), *compared), first, second)


@op("select", "jnp.where({0}, {1}, {2})", _choices, 3, weight=3)
def _select(m: Machine, node: Node, test: Value, a: Value, b: Value) -> Value:
    return m.select(test, a, b)


def _bounds(d: Dealer, a: Value) -> Operands:
    low, high = (d.operand(a.dtype, d.source.choice([a.shape, (), ()])) for _ in range(2))
    return drawn(low, a, high)


@op("clamp", "lax.clamp({0}, {1}, {2})", _bounds, 3, NUMBERS)
def _clamp(m: Machine, node: Node, low: Value, a: Value, high: Value) -> Value:
    one_shape(low, a, high)
    need(a.shape or not (low.shape or high.shape), "the bounds of a scalar must be scalars")
    result = m.extreme(np.minimum, m.extreme(np.maximum, a, low), high)
    # JAX's derivative takes the lower bound to be the lower one.
    return m.opened(result, _crossed(*aligned(low, high, a)[:2]) if m.tapes else False)


def _crossed(low: Value, high: Value) -> Array:
    return np.asarray(low.hi > high.lo)


CONVERTING = OpSection("conversions", 0.3)
op = CONVERTING.op


def _other_dtype(d: Dealer, a: Value) -> Operands:
    return drawn(a, dtype=d.dtype([dtype for dtype in legal.DTYPES if dtype != a.dtype]))


@op("convert", "{0}.astype({dtype})", _other_dtype, takes_dtype=True, weight=5)
def _convert(m: Machine, node: Node, a: Value) -> Value:
    assert node.dtype is not None
    if Licence.WRAP not in m.licence:
        need(node.dtype != "bool", "nothing converts to bool")
        need(node.dtype in FLOATS or not a.is_float, "floats do not convert to integers")
    return m.convert(a, node.dtype)


def _same_width(d: Dealer, a: Value) -> Operands:
    alike = [t for t in NUMBERS if legal.bits(t) == legal.bits(a.dtype) and t != a.dtype]
    return drawn(a, dtype=d.source.choice(alike))


@op("bitcast", "lax.bitcast_convert_type({0}, {dtype})", _same_width, on=NUMBERS, takes_dtype=True)
def _bitcast(m: Machine, node: Node, a: Value) -> Value:
    dtype = node.dtype
    assert dtype is not None
    need(dtype != "bool" and legal.bits(dtype) == legal.bits(a.dtype), "the widths must be equal")
    raw: Array
    unsure = a.lo != a.hi
    if a.is_float:
        unsure |= a.lo == 0  # Of either sign.
    if a.dtype == "bfloat16":
        raw = (a.lo.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    else:
        raw = np.ascontiguousarray(integers.native(a))
    if dtype not in FLOATS:
        return legal.opened(integers.wrapped(dtype, raw.view(dtype)), unsure)
    if dtype == "bfloat16":
        raw = raw.view(np.uint16).astype(np.uint32) << 16
    floats = raw.view("float32" if dtype == "bfloat16" else dtype).astype(np.float64)
    return legal.opened(legal.rounded(Value(dtype, floats, floats), m.licence), unsure)


def _away(x: Array) -> Any:
    return np.trunc(x) + np.where(abs(x - np.trunc(x)) >= 0.5, np.sign(x), 0)


_STEPS: dict[str, Callable[[Array], Any]] = {
    "sign": np.sign,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": _away,
    "rint": np.rint,
}


@op("sign", "lax.sign({0})", alone, on=(*FLOATS, *SIGNED))
@op("floor", "lax.floor({0})", alone, on=FLOATS)
@op("ceil", "lax.ceil({0})", alone, on=FLOATS)
@op("round", "lax.round({0})", alone, on=FLOATS)
@op("rint", "jnp.rint({0})", alone, on=FLOATS)
def _step(m: Machine, node: Node, a: Value) -> Value:
    result = Value(a.dtype, _STEPS[node.op](a.lo), _STEPS[node.op](a.hi), signed_zeros=False)
    return m.noted(legal.opened(result, ~a.known)) if a.is_float else result


@op("stop_gradient", "lax.stop_gradient({0})", alone, on=FLOATS, weight=0.3)
def _stop(m: Machine, node: Node, a: Value) -> Value:
    return replace(a)


@op("barrier", "lax.optimization_barrier({0})", alone, weight=0.3)
def _barrier(m: Machine, node: Node, a: Value) -> Value:
    return m.noted(replace(a), (a, lambda g: g))


WHOLE = OpSection("integers", 0.25)
op = WHOLE.op
_BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


@op("and", "{0} & {1}", beside, 2, _BITS)
@op("or", "{0} | {1}", beside, 2, _BITS)
@op("xor", "{0} ^ {1}", beside, 2, _BITS)
def _bitwise(m: Machine, node: Node, a: Value, b: Value) -> Value:
    one_dtype(a, b)
    if Licence.WRAP not in m.licence:
        need(a.dtype != "bool" and a.pinned and b.pinned, "operands must be sure integers")
    return integers.exactly(_BITWISE[node.op], a.dtype, *aligned(a, b))


@op("not", "~{0}", alone, on=_BITS)
def _not(m: Machine, node: Node, a: Value) -> Value:
    return integers.exactly(np.invert, a.dtype, a)


def _unsigned(x: Array) -> Array:
    return x.astype(f"uint{8 * x.itemsize}")


def _amount(d: Dealer, a: Value) -> Operands:
    return drawn(a, d.within(a.dtype, d.source.choice([a.shape, ()]), 0, legal.bits(a.dtype) - 1))


_SHIFTS: dict[str, Callable[[Array, Array], Any]] = {
    "shl": np.left_shift,
    "shr": np.right_shift,
    "shr_logical": lambda x, y: _unsigned(x) >> _unsigned(y),
}


@op("shl", "{0} << {1}", _amount, 2, INTEGERS)
@op("shr", "{0} >> {1}", _amount, 2, INTEGERS)
@op("shr_logical", "lax.shift_right_logical({0}, {1})", _amount, 2, INTEGERS)
def _shift(m: Machine, node: Node, a: Value, b: Value) -> Value:
    one_shape(a, b) if node.op == "shr_logical" else one_dtype(a, b)
    x, y = aligned(a, b)
    if Licence.WRAP not in m.licence:
        fits = a.pinned and b.pinned and y.lo.min(initial=0) >= 0 and y.hi.max(initial=0) < 32
        need(fits, "a shift must be from 0 to 31")
    result = integers.exactly(_SHIFTS[node.op], a.dtype, x, y)
    return legal.opened(result, (y.lo < 0) | (y.hi >= legal.bits(a.dtype)))


@op("popcount", "lax.population_count({0})", alone, on=INTEGERS, weight=0.4)
@op("clz", "lax.clz({0})", alone, on=INTEGERS, weight=0.4)
def _count_bits(m: Machine, node: Node, a: Value) -> Value:
    def count(x: Array) -> Any:
        shifted = (_unsigned(x) >> _unsigned(np.array(n, x.dtype)) for n in range(8 * x.itemsize))
        return sum(bits & 1 if node.op == "popcount" else bits == 0 for bits in shifted)

    return integers.exactly(count, a.dtype, a)


_divisor = functools.partial(beside, role="divisor", broadcasts=False)


@op("idiv", "lax.div({0}, {1})", _divisor, 2, INTEGERS, weight=2)
@op("rem", "lax.rem({0}, {1})", _divisor, 2, NUMBERS, weight=2)
def _truncating(m: Machine, node: Node, a: Value, b: Value) -> Value:
    one_shape(a, b)
    x, y = aligned(a, b)
    if a.is_float:
        left = np.fmod(x.lo, y.lo)
        result = legal.rounded(Value(a.dtype, left, left, False), m.licence)
        result = legal.opened(result, (x.lo != x.hi) | (y.lo != y.hi))
        return m.noted(result, (a, lambda g: g), (b, None))
    undefined = y.lo == 0
    if a.dtype in SIGNED:
        undefined = undefined | ((x.lo == legal.extremes(a.dtype)[0]) & (y.lo == -1))

    def divide(p: Array, q: Array) -> Any:
        q = np.where(undefined, np.ones_like(q), q)
        return np.fmod(p, q) if node.op == "rem" else (p - np.fmod(p, q)) // q

    return legal.opened(integers.exactly(divide, a.dtype, x, y), undefined)
