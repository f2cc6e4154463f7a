"""A licence permits and never obliges: under any set of them, plain NumPy's result is legal."""

import functools
import itertools
import operator
import random

import ml_dtypes
import numpy as np
import pytest

from homonym.case.model import Node, Tensor
from homonym.programs.graph import ops
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Licence
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import moved
from homonym_oracles.evidence import Output, Returned
from homonym_oracles.results import Expectation, Interval, wrong_results

DTYPES = {"bfloat16": ml_dtypes.bfloat16, "float32": np.float32, "float64": np.float64}
# These two say nothing of small matrices of floats.
RELEVANT = [each for each in Licence if each not in Licence.WRAP | Licence.NARROW_SPLITS]
EVERY_SET = [
    functools.reduce(operator.or_, chosen, Licence.NONE)
    for count in range(len(RELEVANT) + 1)
    for chosen in itertools.combinations(RELEVANT, count)
]
SIZE = 3


def accumulated(function):
    """Sums are legal in float32 or wider, and NumPy would keep them in bfloat16."""

    def wide(*args):
        dtype = np.float64 if args[0].dtype == np.float64 else np.float32
        return function(*(arg.astype(dtype) for arg in args)).astype(args[0].dtype)

    return wide


PLAIN = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "neg": np.negative,
    "abs": np.abs,
    "tanh": np.tanh,
    "exp": np.exp,
    "lt": np.less,
    "select": np.where,
    "matmul": accumulated(np.matmul),
    "sum": accumulated(lambda x: x.sum(0)),
    "amax": lambda x: x.max(0),
}
CHOICES = [*PLAIN.keys() - {"lt"}, "convert", "cancel", "cancel", "add", "sub", "mul"]


def numbers(source, dtype):
    info = ml_dtypes.finfo(DTYPES[dtype])
    extremes = [info.max, info.tiny, info.smallest_subnormal, info.eps, 1e-30, 1e30, 1e-20]
    pool = source.choice([[0, 1, 2, 3], [0, 2, 1e8, 0.1, 1e-10, 2**24], [0, 1, 2, 0.1, *extremes]])
    return [source.choice([1.0, -1.0]) * float(source.choice(pool)) for _ in range(SIZE**2)]


def leaf(dtype, data, shape, licence):
    array = np.array(data).astype(DTYPES[dtype]).reshape(shape)
    return array, legal.load(Tensor(dtype, tuple(map(float, array.flat)), shape), licence)


def apply(op, args, licence, dtype=None):
    """Each arg, like the result, is NumPy's array and the reference's value."""
    arrays, values = zip(*args, strict=True)
    array = arrays[0].astype(DTYPES[dtype]) if op == "convert" else PLAIN[op](*arrays)
    value = ops.OPS[op].rule(Machine(licence), Node("t", op, ints=(0,), dtype=dtype), *values)
    if op in ("sum", "amax"):  # Back to a matrix, so that any two results fit together.
        array = np.tile(array, (SIZE, 1))
        value = moved(value, lambda x: np.tile(x, (1, SIZE, 1)))
    return np.asarray(array), value


def expression(source, dtype, depth, licence):
    if depth == 0:
        return leaf(dtype, numbers(source, dtype), (SIZE, SIZE), licence)

    def operand(dtype=dtype):
        return expression(source, dtype, source.randrange(depth), licence)

    op = source.choice(sorted(CHOICES))
    if op == "convert":
        return apply(op, [operand(source.choice(list(DTYPES)))], licence, dtype)
    if op == "cancel":
        x = operand()
        return apply("add", [x, apply("sub", [operand(), x], licence)], licence)
    if op == "select":
        test = apply("lt", [operand(), operand()], licence)
        return apply(op, [test, operand(), operand()], licence)
    return apply(op, [operand() for _ in range(ops.OPS[op].arity[0])], licence)


def complaints(array, value):
    value = legal.stored(value)
    interval = Interval(value.dtype, value.dtype, value.lo[0], value.hi[0], value.signed_zeros)
    returned = Returned((Output(value.dtype, array.shape, array.tobytes()),), process=0, step=1)
    verdicts = wrong_results([returned], {1: Expectation("it", (interval,), "it")})
    return [f"{verdict.expected}, not {verdict.actual}" for verdict in verdicts]


@pytest.mark.parametrize("dtype", DTYPES)
def test_under_every_set_of_licences(dtype):
    bounded = signed = 0
    for licence, attempt in itertools.product(EVERY_SET, range(2)):
        source = random.Random(f"{dtype} {licence.value} {attempt}")
        with np.errstate(all="ignore"):
            array, value = expression(source, dtype, source.randint(1, 3), licence)
            assert complaints(array, value) == [], (licence, attempt)
        bounded += np.isfinite(value.hi).sum()
        signed += value.signed_zeros and not value.lo.all()
    assert bounded > 0.7 * 2 * len(EVERY_SET) * SIZE**2
    assert signed > 10


def test_a_cancellation_under_contract_gives_a_positive_zero():
    x = leaf("float32", [1e8, 1e-10], (2,), Licence.FMA)
    k = leaf("float32", [2.0], (1,), Licence.FMA)
    array, value = apply("add", [x, apply("sub", [k, x], Licence.FMA)], Licence.FMA)
    assert array.tobytes() == np.float32([0.0, 2.0]).tobytes()
    assert complaints(array, value) == []
    assert len(complaints(np.float32([-0.0, 2.0]), value)) == 1
