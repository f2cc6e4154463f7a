"""The minimizer, with stand-in tests in place of a compiler."""

import pytest

from homonym.case.describe import features
from homonym.case.files import digest
from homonym.case.model import Call
from homonym.case.validate import validate
from homonym.generate.cases import Stream
from homonym.targets.registry import TARGETS
from homonym.triage.minimize import Minimizer
from homonym_oracles.verdict import Verdict


def needing(target, op, tried):
    """Fails at the first call that can reach `op`."""

    def test(case):
        validate(case)
        meaning = target.interpret(case)
        tried.append(digest(case))
        for number, step in enumerate(case.steps):
            if isinstance(step, Call):
                functions = (i.function for i in meaning.instances[step.callee].reachable())
                if any(node.op == op for function in functions for node in function.body):
                    return Verdict("wrong-result", 0, number, "", "")
        return None

    return test


def with_feature(target, feature, count):
    stream = Stream(target, seed=3)
    cases = (stream.case(index) for index in range(10_000))
    matching = (case for case in cases if feature in features(case))
    return [next(matching) for _ in range(count)]


@pytest.mark.parametrize("op", ["sub", "xor", "neg"])
def test_any_case_shrinks_to_the_one_op_that_matters(op):
    target = TARGETS["numba"]
    for case in with_feature(target, op, 10):
        tried = []
        test = needing(target, op, tried)
        minimizer = Minimizer(case, test(case), test)
        minimizer.run()
        assert len(tried) == len(set(tried)) <= 100
        assert features(minimizer.case) == {op}
        assert len(minimizer.case.steps) <= 3


@pytest.mark.parametrize("op", ["matmul", "pad", "convert"])
def test_a_tensor_graph_shrinks_to_the_one_op_that_matters(op):
    target = TARGETS["jax-cudnn"]
    for case in with_feature(target, op, 4):
        tried = []
        test = needing(target, op, tried)
        minimizer = Minimizer(case, test(case), test)
        minimizer.run()
        assert len(tried) <= 100
        assert features(minimizer.case) == {op}


def test_it_stops_when_told_and_keeps_a_failing_case():
    target, tried = TARGETS["numba"], []
    (case,) = with_feature(target, "loop", 1)
    test = needing(target, "loop", tried)
    minimizer = Minimizer(case, test(case), test, may_go_on=lambda: len(tried) < 4)
    minimizer.run()
    assert len(tried) <= 6
    assert test(minimizer.case) == minimizer.verdict
