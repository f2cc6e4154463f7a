import numpy as np
import pytest

from homonym.case.model import Call, Function, Node, Tensor
from homonym.errors import BadInput
from homonym.programs.graph.meaning.reference import evaluate
from homonym.targets.registry import TARGETS
from support import case_of, closure, number, use


def result(case):
    return list(evaluate(case).results.values())[-1]


def test_captures_that_are_equal_keep_their_types_and_signs():
    values = [result(case_of([closure()], *use("a", k, 2))) for k in (True, 1, 1.0, -0.0)]
    assert [value.dtype for value in values] == ["int64", "int64", "float64", "float64"]
    assert values[3].signed_zeros
    assert np.signbit(values[3].lo[0])


def test_float32_rounds_at_each_step():
    body = (Node("t1", "add", ("x", "y")), Node("t2", "sub", ("t1", "y")))
    function = Function("f1", "f", ("x", "y"), body, ("t2",))
    args = (Tensor("float32", (1.0,)), Tensor("float32", (1e8,)))
    value = result(case_of([function], Call("f1", args)))
    assert (value.lo[0], value.hi[0]) == (0, 0)


def test_a_scalar_division_by_zero_is_undefined():
    with pytest.raises(BadInput, match="divisor may be zero"):
        evaluate(case_of([closure("div")], *use("a", 0.0, 1.0)), TARGETS["numba"].licences)


def test_runaway_work_is_cut_off():
    inner = Function("f1", "f", ("x",), (), ("x",))
    outer = Function("f2", "g", ("x",), (Node("t", "loop", ("x",), ("f1",), (10**6,)),), ("t",))
    with pytest.raises(BadInput, match="operations"):
        evaluate(case_of([inner, outer], Call("f2", (number(1),))))
