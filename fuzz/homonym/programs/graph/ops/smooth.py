"""Transcendental functions. Each derivative has the form that JAX gives it, and so its errors."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from homonym.case.model import Node
from homonym.programs.graph.meaning import arithmetic
from homonym.programs.graph.meaning.legal import FLOATS, Array, Value
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.ops.elementwise import one_shape
from homonym.programs.graph.ops.table import Dealer, Draw, Operands, OpSection, alone, chance, drawn

SMOOTH = OpSection("transcendentals", 0.2)
Function = Callable[[Machine, Value], Value]
Slope = Callable[[Machine, Value, Value], Value]  # Takes the operand and the result.


def _positive(d: Dealer, a: Value) -> Operands:
    if (a.lo > 0).all():
        return drawn(a)
    size = d.apply("abs", a) if chance(d, 0.6) else d.apply("mul", a, a)
    return drawn(d.apply("add", size, d.within(a.dtype, (), 1, 3)))


def _define(
    name: str, value: Function, slope: Slope, draw: Draw = alone, by: str = "lax"
) -> Function:
    def function(m: Machine, a: Value) -> Value:
        with m.taping([]):
            result = replace(value(m, a), trail=None)
        if m.tapes and name == "sqrt":  # Its slope is infinite at zero.
            m.is_undefined |= bool((result.lo <= 0).any())
        return m.noted(result, (a, lambda g: m.mul(g, slope(m, a, result))))

    SMOOTH.op(name, f"{by}.{name}({{0}})", draw, on=FLOATS)(lambda m, _, a: function(m, a))
    return function


def _monotone(function: Callable[[Array], Any], about: float = 0) -> Function:
    return lambda m, a: arithmetic.monotone(function, a, m.licence, about)


def _periodic(function: Callable[[Array], Any]) -> Function:
    return lambda m, a: arithmetic.periodic(function, a, m.licence)


def _or_directly(expanded: Function) -> Function:
    """Where the steps cancel their own errors, a direct approximation still has its own."""
    return lambda m, a: arithmetic.approximate(expanded(m, a), 0, m.licence)


def _plus_one(m: Machine, a: Value) -> Value:
    return m.add(a, m.number(a, 1))


def _from_one(m: Machine, a: Value) -> Value:
    return m.sub(m.number(a, 1), a)


def _inverse(m: Machine, a: Value) -> Value:
    return m.div(m.number(a, 1), a)


def _times(m: Machine, factor: float, a: Value) -> Value:
    return m.mul(m.number(a, factor), a)


def _root(m: Machine, a: Value) -> Value:
    return arithmetic.monotone(np.sqrt, a, m.licence)


def _erf(x: Array) -> Any:
    return np.vectorize(math.erf, otypes=[np.float64])(x)


exp = _define("exp", _monotone(np.exp), lambda m, x, y: y, by="jnp")
_define(
    "tanh", _monotone(np.tanh), lambda m, x, y: m.mul(_plus_one(m, y), _from_one(m, y)), by="jnp"
)
log = _define("log", _monotone(np.log, about=1), lambda m, x, y: _inverse(m, x), _positive)
_define("sqrt", _root, lambda m, x, y: m.div(m.number(y, 0.5), y), _positive)
_define(
    "rsqrt",
    lambda m, x: _inverse(m, _root(m, x)),
    lambda m, x, y: _times(m, -0.5, m.div(y, x)),
    _positive,
)
_define(
    "erf",
    _monotone(_erf),
    lambda m, x, y: _times(m, 2 / math.sqrt(math.pi), exp(m, m.neg(m.mul(x, x)))),
)
sin: Function = _define("sin", _periodic(np.sin), lambda m, x, y: cos(m, x))
cos: Function = _define("cos", _periodic(np.cos), lambda m, x, y: m.neg(sin(m, x)))
# A compiler may expand each of these, and round every step.
_define("tan", lambda m, x: m.div(sin(m, x), cos(m, x)), lambda m, x, y: _plus_one(m, m.mul(y, y)))
_define(
    "expm1",
    _or_directly(lambda m, x: m.sub(exp(m, x), m.number(x, 1))),
    lambda m, x, y: _plus_one(m, y),
)
_define(
    "log1p",
    lambda m, x: log(m, _plus_one(m, x)),
    lambda m, x, y: _inverse(m, _plus_one(m, x)),
    _positive,
)
_define(
    "logistic",
    _or_directly(lambda m, x: _inverse(m, _plus_one(m, exp(m, m.neg(x))))),
    lambda m, x, y: m.mul(y, _from_one(m, y)),
)


def _base_and_exponent(d: Dealer, a: Value) -> Operands:
    return drawn(
        *_positive(d, a).args, d.operand(a.dtype, d.source.choice([a.shape, ()]), "factor")
    )


def _power(m: Machine, a: Value, b: Value) -> Value:
    with m.taping([]):
        result = exp(m, m.mul(b, log(m, a)))
    return m.noted(
        result,
        (a, lambda g: m.mul(g, m.mul(b, _power(m, a, m.sub(b, m.number(b, 1)))))),
        (b, lambda g: m.mul(g, m.mul(log(m, a), result))),
    )


@SMOOTH.op("pow", "lax.pow({0}, {1})", _base_and_exponent, 2, FLOATS)
def _pow(m: Machine, node: Node, a: Value, b: Value) -> Value:
    """It says nothing of a base that is not positive."""
    one_shape(a, b)
    return _power(m, a, b)
