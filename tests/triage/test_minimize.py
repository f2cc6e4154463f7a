"""The minimizer, with stand-in tests in place of a compiler."""

import pytest

from homonym.case.files import digest
from homonym.case.model import Call, Tensor
from homonym.programs.graph.meaning.describe import features
from homonym.programs.graph.validate import validate
from homonym.programs.needs import Needs, parts
from homonym.programs.stream import Stream
from homonym.targets.registry import TARGETS
from homonym.triage.minimize import Minimizer
from homonym_oracles.verdict import Verdict
from support import case_of, define, drawing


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


def with_feature(target, feature, count, *families):
    stream = Stream(drawing(target.name, *families), seed=3)
    cases = (stream.case(index) for index in range(10_000))
    matching = (case for case in cases if feature in features(case))
    return [next(matching) for _ in range(count)]


@pytest.mark.parametrize("op", ["sub", "xor", "neg"])
def test_any_case_shrinks_to_the_one_op_that_matters(op):
    target = TARGETS["numba"]
    for case in with_feature(target, op, 10, "closures"):
        tried = []
        test = needing(target, op, tried)
        minimizer = Minimizer(case, test(case), test)
        minimizer.run()
        assert len(tried) == len(set(tried)) <= 60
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
        assert len(tried) <= 60
        assert features(minimizer.case) == {op}


def chain(*ops):
    lines = [(op, f"t{n}" if n else "x") for n, op in enumerate(ops)]
    return case_of([define("f1", "x", *lines)], Call("f1", (Tensor("float64", (1.5,)),)))


def shrunk(case, fails):
    """The ops that are left, and those of each candidate that ran."""
    tried = []

    def test(case):
        TARGETS["numba"].interpret(case)
        tried.append([node.op for node in case.functions["f1"].body])
        return Verdict("crash", 0, 1, "", "") if fails(tried[-1]) else None

    minimizer = Minimizer(case, Verdict("crash", 0, 1, "", ""), test)
    minimizer.run()
    return [node.op for node in minimizer.case.functions["f1"].body], tried


def test_a_node_that_was_needed_is_not_dropped_again_until_the_end():
    left, tried = shrunk(chain(*["neg", "abs"] * 6, "tanh"), lambda ops: "tanh" in ops)
    assert left == ["tanh"]
    assert len(tried) <= 14
    assert tried.count([]) <= 1


def test_a_node_that_was_needed_only_beside_another_goes_too():
    def fails(ops):
        return "tanh" in ops and ("abs" in ops or "neg" not in ops)

    assert shrunk(chain("neg", "tanh", "abs"), fails)[0] == ["tanh"]


def test_a_failure_rules_out_only_what_loses_as_much_and_gains_the_same():
    whole = chain("neg", "abs", "tanh")
    needs = Needs(parts(whole))
    needs.failed(parts(chain("neg", "abs")))
    assert needs.rule_out(parts(chain("neg")))
    assert not needs.rule_out(parts(chain("neg", "abs", "exp")))
    needs.succeeded(parts(chain("neg", "abs", "exp")))
    assert not needs.rule_out(parts(chain("neg")))


def test_it_stops_when_told_and_keeps_a_failing_case():
    target, tried = TARGETS["numba"], []
    (case,) = with_feature(target, "loop", 1)
    test = needing(target, "loop", tried)
    minimizer = Minimizer(case, test(case), test, may_go_on=lambda: len(tried) < 4)
    minimizer.run()
    assert len(tried) <= 6
    assert test(minimizer.case) == minimizer.verdict
