"""The causes that an experiment can tell apart in JAX on the CPU."""

import itertools

from homonym.case.edit import find
from homonym.case.model import Case, Tensor
from homonym.targets.causes import stale_entry
from homonym.targets.interface import Cause
from homonym_oracles.evidence import Evidence
from homonym_oracles.verdict import Verdict


def _equal_statics(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """Two closures of one static function capture numbers that are equal and not the same."""
    functions = case.functions
    makes = [make for make in case.makes if "static" in functions[make.function].options]
    for a, b in itertools.combinations(makes, 2):
        left, right = ([t.data for t in find(make.captures, Tensor)] for make in (a, b))
        if a.function == b.function and left == right and repr(left) != repr(right):
            return verdict.kind == "wrong-result"
    return False


def _reduces_a_dot(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    ops = {node.op for function in case.functions.values() for node in function.body}
    reduces = "matmul" in ops and bool(ops & {"sum", "amax", "grad"})
    long = any(size > 2**15 for tensor in find(case, Tensor) for size in tensor.shape)
    return verdict.kind == "wrong-result" and reduces and long


CAUSES = (
    Cause(
        "jax-equal-statics",
        "Static arguments that are equal but differ in type share one executable",
        _equal_statics,
        "captures-in-closures",
    ),
    Cause(
        "xla-long-dot-reduce",
        "XLA:CPU fuses a reduction into a very long dot, and computes it wrongly",
        _reduces_a_dot,
        "no-ynn-fusions",
    ),
    stale_entry("jax"),
)
