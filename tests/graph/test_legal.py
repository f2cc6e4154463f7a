"""Legal intervals against a simulated compiler that computes in exact rationals.

An expression is a nested tuple. The compiler regroups it, orders its sums and picks its roundings
at random, within a licence. Whatever it gets must lie in the interval of the original expression.
"""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from homonym.case.model import Node, Tensor
from homonym.programs.graph import ops
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Licence
from homonym.programs.graph.meaning.machine import Machine
from homonym.programs.graph.meaning.shapes import moved

FORMATS = {"bfloat16": (8, -126, 128), "float32": (24, -126, 128), "float64": (53, -1022, 1024)}
LICENCES = [Licence.NONE, *Licence, Licence.REASSOCIATE | Licence.FMA, ~Licence.GPU, ~Licence.NONE]
TERMS = 5


def rounded(x, precision, lowest, highest, truncate=False):
    if x == 0:
        return x
    exponent = x.numerator.bit_length() - x.denominator.bit_length()
    exponent -= abs(x) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, lowest) - precision + 1)
    result = (math.trunc if truncate else round)(x / unit) * unit
    if abs(result) >= 2**highest:
        raise OverflowError
    return result


def leaf(source, dtype, count, spread):
    def number():
        if spread == 0:
            return Fraction(source.choice([-3, -2, -1, 1, 2, 3, 4, 100, 257]))
        scale = Fraction(2) ** source.randint(-spread, spread)
        return Fraction(source.choice([-1, 1]) * source.randint(2**52, 2**53), 2**53) * scale

    return ("leaf", dtype, [rounded(number(), *FORMATS[dtype]) for _ in range(count)])


def expression(source, dtype, count, depth, spread):
    """(op, dtype, operands...), of `count` elements."""
    if depth == 0 or source.random() < 0.1:
        return leaf(source, dtype, count, spread)
    op = source.choice(
        ["add", "add", "sub", "mul", "mul", "div", "max", "convert", "matmul", "sum"]
    )

    def operand(dtype=dtype, count=count):
        return expression(source, dtype, count, source.randint(0, depth - 1), spread)

    if op == "convert":
        return (op, dtype, operand(source.choice(list(FORMATS))))
    if op in ("matmul", "sum") and count == 1:
        return (op, dtype, *(operand(count=TERMS) for _ in range(1 + (op == "matmul"))))
    return ("add" if op in ("matmul", "sum") else op, dtype, operand(), operand())


def interval(tree, licence):
    op, dtype, *operands = tree
    if op == "leaf":
        data = tuple(map(float, operands[0]))
        return legal.load(Tensor(dtype, data, (1, len(data))), licence)
    args = [interval(operand, licence) for operand in operands]
    if op == "matmul":
        args[1] = moved(args[1], lambda x: x.swapaxes(1, 2))
    value = ops.OPS[op].rule(Machine(licence), Node("t", op, ints=(1,), dtype=dtype), *args)
    return moved(value, lambda x: x.reshape(1, 1, -1))


def regroup(source, tree):
    op, dtype, *operands = tree
    if op == "leaf":
        return tree
    operands = [regroup(source, operand) for operand in operands]
    if len(operands) == 2 and op != "matmul" and source.random() < 0.8:
        if op in ("add", "mul") and source.random() < 0.5:
            operands.reverse()
        (inner, _, *parts), c = operands
        if (op, inner) in (("add", "add"), ("mul", "mul")):
            return (op, dtype, parts[0], (op, dtype, parts[1], c))
        if (op, inner) == ("sub", "add"):
            return ("add", dtype, parts[0], ("sub", dtype, parts[1], c))
        if (op, inner) == ("div", "div"):
            return ("div", dtype, parts[0], ("mul", dtype, parts[1], c))
        if (op, inner) == ("mul", "add"):
            return ("add", dtype, *(("mul", dtype, part, c) for part in parts))
        if (op, inner) == ("mul", "matmul"):
            return ("matmul", dtype, ("mul", dtype, parts[0], c), parts[1])
    return (op, dtype, *operands)


class Compiler:
    def __init__(self, source, licence):
        self.source, self.licence = source, licence

    def may(self, licence):
        return licence in self.licence and self.source.random() < 0.6

    def round(self, x, dtype):
        if self.may(Licence.WIDER):
            dtype = self.source.choice([d for d in FORMATS if FORMATS[d] >= FORMATS[dtype]])
        if dtype == "bfloat16" and self.source.random() < 0.5:
            x = rounded(x, *FORMATS["float32"])
        return self.flush(rounded(x, *FORMATS[dtype]), dtype)

    def flush(self, x, dtype):
        subnormal = abs(x) < Fraction(2) ** FORMATS[dtype][1]
        return Fraction(0) if subnormal and self.may(Licence.FLUSH_TO_ZERO) else x

    def total(self, terms, dtype):
        accumulator = "float32" if dtype == "bfloat16" else dtype
        terms = [self.source.choice([term, self.round(term, accumulator)]) for term in terms]
        while len(terms) > 1:
            self.source.shuffle(terms)
            terms.append(self.round(terms.pop() + terms.pop(), accumulator))
        return [self.round(terms[0], dtype)]

    def run(self, tree, fused=False):
        op, dtype, *operands = tree
        if op == "leaf":
            return [self.flush(x, dtype) for x in operands[0]]
        args = [self.run(o, op in ("add", "sub") and self.may(Licence.FMA)) for o in operands]
        if op == "convert":
            return [self.round(x, dtype) for x in args[0]]
        if op == "sum":
            return self.total(args[0], dtype)
        if op == "matmul" and dtype == "float32" and self.may(Licence.TF32):
            truncate = self.source.random() < 0.5
            args = [[rounded(x, 11, -126, 128, truncate) for x in arg] for arg in args]
        count = max(map(len, args))
        pairs = list(zip(*(arg * (count // len(arg)) for arg in args), strict=True))
        if op == "matmul" and dtype == "bfloat16" and self.may(Licence.NARROW_PRODUCTS):
            return self.total([self.round(a * b, dtype) for a, b in pairs], dtype)
        if op == "matmul":
            return self.total([a * b for a, b in pairs], dtype)
        if op == "max":
            return [max(pair) for pair in pairs]
        if op == "div" and self.may(Licence.RECIPROCAL):
            return [self.round(a * self.round(1 / b, dtype), dtype) for a, b in pairs]
        compute = getattr(Fraction, "__truediv__" if op == "div" else f"__{op}__")
        exact = [compute(a, b) for a, b in pairs]
        return exact if fused and op == "mul" else [self.round(x, dtype) for x in exact]


@pytest.mark.parametrize("licence", LICENCES, ids=str)
def test_no_legal_result_is_outside_the_interval(licence):
    source, bounded, pinned = random.Random(str(licence)), 0, 0
    for _ in range(400):
        dtype = source.choice(list(FORMATS))
        tree = expression(source, dtype, 1, 3, spread=source.choice([0, 0, 1, 8, 70, 126]))
        with np.errstate(all="ignore"):
            value = legal.stored(interval(tree, licence))
        lo, hi = value.lo.item(), value.hi.item()
        if math.isinf(hi):
            continue
        bounded, pinned = bounded + 1, pinned + (lo == hi)
        for _ in range(4):
            changed = regroup(source, tree) if Licence.REASSOCIATE in licence else tree
            (result,) = Compiler(source, licence).run(changed)  # An overflow here fails the test.
            assert lo <= rounded(result, *FORMATS[dtype]) <= hi, (tree, changed)
    assert bounded > 300
    assert pinned > 100


def legal_values(op, *tensors, dtype=None, licence=~Licence.NONE):
    args = [legal.load(tensor) for tensor in tensors]
    value = legal.stored(ops.OPS[op].rule(Machine(licence), Node("t", op, dtype=dtype), *args))
    return value.lo.item(), value.hi.item()


def test_small_integers_leave_one_value_under_every_licence():
    row = Tensor("bfloat16", (1.0, -2.0, 3.0), (3,))
    assert legal_values("matmul", row, row) == (14, 14)


def test_narrowing_must_round_to_nearest_even():
    for before, after in ((259.0, 260), (257.0, 256), (257.5, 258)):
        assert (
            legal_values("convert", Tensor("float32", (before,)), dtype="bfloat16") == (after,) * 2
        )


def test_the_tanh_that_cudnn_computes_is_legal_only_on_a_gpu():
    four, from_an_h200 = Tensor("float32", (4.0,)), 0.9993314743041992
    assert legal_values("tanh", four, licence=~Licence.GPU)[1] < from_an_h200
    assert from_an_h200 < legal_values("tanh", four)[1] < 1


@pytest.mark.parametrize(("op", "x", "limit"), [("expm1", -16.0, -1), ("logistic", 15.0, 1)])
def test_a_function_may_reach_its_limit_a_few_ulps_early(op, x, limit):
    lo, hi = legal_values(op, Tensor("float32", (x,)), licence=Licence.NONE)
    assert lo <= limit <= hi
    assert hi - lo < 1e-5


def test_a_sum_that_could_overflow_in_some_order_admits_anything():
    terms = Tensor("float32", (3e38, -3e38, 3e38, -3e38), (4,))
    with np.errstate(all="ignore"):
        assert legal_values("matmul", terms, Tensor("float32", (1.0,), (4,))) == (-np.inf, np.inf)


def test_a_split_product_with_narrow_partial_sums_is_legal_only_on_a_gpu():
    """cuBLASLt may store each part in the result's dtype, since XLA does not forbid it."""
    rng, shape = np.random.default_rng(1), (64, 4096)
    a, b = (legal.nearest(rng.uniform(-2, 2, s), "bfloat16") for s in (shape, shape[1:]))
    got = np.zeros(64)
    for part in np.split(a * b, 16, axis=1):
        got = legal.nearest(got + legal.nearest(part.sum(1), "bfloat16"), "bfloat16")

    def outside(licence):
        args = (legal.of_array("bfloat16", x) for x in (a, b))
        value = legal.stored(ops.OPS["matmul"].rule(Machine(licence), Node("t", "matmul"), *args))
        return np.count_nonzero((got < value.lo[0]) | (got > value.hi[0]))

    assert outside(~Licence.GPU) > 0
    assert outside(~Licence.GPU | Licence.NARROW_SPLITS) == 0


def test_repeated_squaring_has_an_interval():
    machine, x = Machine(~Licence.NONE), legal.load(Tensor("float32", (1.0,)))
    with np.errstate(all="ignore"):
        for _ in range(1100):
            x = machine.mul(x, x)
    assert x.lo <= 1 <= x.hi
