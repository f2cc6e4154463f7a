"""The causes that an experiment can tell apart in XLA's handling of cuDNN fusions."""

from collections import Counter

from homonym.case.model import Case
from homonym.case.reference import evaluate
from homonym.targets.interface import Cause
from homonym.targets.jax_cudnn.rules import UNFUSING, is_fused
from homonym_oracles.evidence import Evidence
from homonym_oracles.verdict import Kind, Verdict


def _several_fusions(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    if verdict.kind != "rejected":
        return False
    calls = (call for call in evaluate(case).invocations if call.step == verdict.step)
    return Counter(call.instance.function.kind for call in calls)["fused"] > 1


def _transposes_beside(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    functions = case.functions.values()
    # A dot outside a fusion has layouts of its own to impose, as a transpose does.
    outside = {node.op for f in functions if f.kind != "fused" for node in f.body}
    inside = {node.op for f in functions if f.kind == "fused" for node in f.body}
    moves = outside & {"transpose", "matmul", "vmap"} or "transpose" in inside
    return verdict.kind == "rejected" and bool(inside) and bool(moves)


def _in_a_body(id_: str, title: str, kind: Kind, remedy: str) -> Cause:
    def explains(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
        if verdict.kind != kind:
            return False
        meaning = evaluate(case)
        fused = (f for f in case.functions.values() if is_fused(f, meaning, case.remedies))
        return any(UNFUSING[remedy](function, meaning) for function in fused)

    return Cause(id_, title, explains, remedy)


CAUSES = (
    Cause(
        "xla-fusion-deduplication",
        "XLA merges the equal bodies of two fusions, and then fails its own verifier",
        _several_fusions,
        "no-deduplication",
    ),
    Cause(
        "xla-fusion-layout",
        "A layout from outside a fusion reaches only part of its body, which fails the verifier",
        _transposes_beside,
        "row-major-fusions",
    ),
    _in_a_body(
        "xla-fusion-inner-transpose",
        "A transpose inside a fusion leaves its body with mixed layouts, which fails the verifier",
        "rejected",
        "unfuse-transposes",
    ),
    _in_a_body(
        "xla-two-dots-abort",
        "A fusion with two dots aborts the process, where it should raise",
        "crash",
        "unfuse-two-dots",
    ),
    _in_a_body(
        "xla-unfusible-abort",
        "A fusion with one dot that no back end can take aborts the process, where it should raise",
        "crash",
        "unfuse-unfusible",
    ),
    _in_a_body(
        "cudnn-second-batch-axis",
        "The cuDNN graph of a dot with two batch axes covers only one of them",
        "wrong-result",
        "unfuse-two-batch-axes",
    ),
    _in_a_body(
        "cudnn-slice-stride",
        "The cuDNN graph of a slice ignores its stride",
        "wrong-result",
        "unfuse-strides",
    ),
)
