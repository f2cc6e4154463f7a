"""Unfolding a gradient, against the reference's own differentiation."""

import numpy as np
from msgspec.structs import replace

from homonym.case.edit import prune, splice
from homonym.case.model import Call, Tensor
from homonym.programs.graph.meaning.describe import features
from homonym.programs.graph.passes.gradients import unfold_gradients
from homonym.programs.graph.validate import validate
from homonym.targets.registry import TARGETS
from support import case_of, define, matrix

TARGET = TARGETS["jax"]
LAYERS = (
    *(("matmul", "x y"), ("sub", "z t1"), ("mul", "t2 t1"), ("neg", "t3")),
    *(("transpose", "t4", {"ints": (2, 0, 1)}), ("matmul", "t5 y"), ("add", "t6 z")),
)


def slope(lines, n):
    entry = define("f2", "xyz", ("grad", "x y z", {"callees": ("f1",), "ints": (n,)}))
    args = matrix(2, 3, 3), matrix(3, 4), matrix(4)
    return case_of([define("f1", "xyz", *lines), entry], Call("f2", args), target="jax")


def test_a_cotangent_of_ones_gives_the_gradient():
    for n in range(3):
        case = slope(LAYERS, n)
        (unfolded,) = map(prune, unfold_gradients(case, 1))
        validate(unfolded)
        *args, seed = unfolded.steps[1].args
        call = replace(unfolded.steps[1], args=(*args, Tensor(seed.dtype, (1.0,), seed.shape)))
        meant, got = (TARGET.interpret(c).results[1] for c in (case, splice(unfolded, {1: [call]})))
        assert "grad" not in features(unfolded)
        assert meant.lo.any()
        assert np.array_equal(meant.lo, got.lo)


def test_an_op_with_no_rule_is_left_to_other_passes():
    assert not list(unfold_gradients(slope([("matmul", "x y"), ("max", "t1 z")], 0), 1))
