"""The causes that an experiment can tell apart in XLA's handling of cuDNN fusions."""

from homonym.case.describe import features
from homonym.case.model import Case
from homonym.case.reference import evaluate
from homonym.targets.interface import Cause
from homonym.targets.jax_cudnn.rules import (
    UNFUSING,
    adds_to_a_square,
    has_a_slice,
    has_a_stride,
    is_fused,
    operand_shapes,
)
from homonym_oracles.evidence import Counted, Evidence
from homonym_oracles.verdict import Kind, Verdict

_FROM_A_GRAPH = ("cudnn_graphs_evaluated", "fusions_run_by_cudnn")


def _several_fusions(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    if verdict.kind != "rejected":
        return False
    calls = (call for call in evaluate(case).invocations if call.step == verdict.step)
    return sum(call.instance.function.kind == "fused" for call in calls) > 1


def _ops_beside_a_fusion(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """Any op may prefer a layout, and pass it on to its neighbours."""
    functions = case.functions.values()
    outside = {node.op for f in functions if f.kind != "fused" for node in f.body}
    fused = any(function.kind == "fused" for function in functions)
    beside = bool(outside - {"call"}) or _several_fusions(verdict, case, evidence)
    return verdict.kind == "rejected" and fused and beside


def _wrong_beside(count: str, verdict: Verdict, evidence: Evidence) -> bool:
    counted = (e.name for e in evidence if isinstance(e, Counted) and e.step <= verdict.step)
    return verdict.kind == "wrong-result" and count in counted


def _scale_with_bias(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    return _wrong_beside("gemms_with_scale_and_bias", verdict, evidence)


def _slice_with_bias(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    return _wrong_beside("gemms_with_bias", verdict, evidence) and "slice" in features(case)


def _bias_on_either_axis(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """A row counts only beside a transpose, which XLA may move past the sum."""
    if not _wrong_beside("gemms_with_bias", verdict, evidence):
        return False
    meaning, transposes = evaluate(case), "transpose" in features(case)
    sums = ((n, operand_shapes(n, f, meaning)) for f in case.functions.values() for n in f.body)
    return any(
        adds_to_a_square(node, shapes) and (transposes or any(s[-1] == 1 for s in shapes))
        for node, shapes in sums
    )


def _stride_for_triton(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """The second slice need not be in the case: XLA makes one when it merges two dots."""
    if verdict.kind != "crash" or not features(case) >= {"triton", "matmul"}:
        return False
    meaning = evaluate(case)
    unfused = (f for f in case.functions.values() if not is_fused(f, case, meaning))
    return any(has_a_stride(function, meaning) for function in unfused)


def reached_cudnn(verdict: Verdict, evidence: Evidence) -> bool:
    """Whether a graph gave any result. If none did, unfusing cures some other fault."""
    tallies = (e for e in evidence if isinstance(e, Counted) and e.step <= verdict.step)
    return any(e.count for e in tallies if e.name in _FROM_A_GRAPH)


def _slice_for_cudnn(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """It compiled, and cuDNN was to run it."""
    tallies = (e for e in evidence if isinstance(e, Counted) and e.step == verdict.step)
    planned = any(e.count for e in tallies if e.name == "fusions_run_by_cudnn")
    meaning = evaluate(case)
    fused = (f for f in case.functions.values() if is_fused(f, case, meaning))
    return verdict.kind == "rejected" and planned and any(has_a_slice(f, meaning) for f in fused)


def _in_a_body(
    id_: str, title: str, kinds: tuple[Kind, ...], remedy: str, in_graph: bool = False
) -> Cause:
    def explains(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
        if verdict.kind not in kinds or (in_graph and not reached_cudnn(verdict, evidence)):
            return False
        meaning = evaluate(case)
        fused = (f for f in case.functions.values() if is_fused(f, case, meaning))
        return any(UNFUSING[remedy](function, meaning) for function in fused)

    return Cause(id_, title, explains, remedy)


CAUSES = (
    Cause(
        "cudnn-slice-null-pointer",
        "cuDNN accepts a fusion with a sliced operand and an op after the dot, and cannot run it",
        _slice_for_cudnn,
        "unfuse-slices",
    ),
    Cause(
        "xla-fusion-deduplication",
        "XLA merges the equal bodies of two fusions, and then fails its own verifier",
        _several_fusions,
        "no-deduplication",
    ),
    Cause(
        "xla-fusion-layout",
        "A layout from outside a fusion reaches only part of its body, which fails the verifier",
        _ops_beside_a_fusion,
        "row-major-fusions",
    ),
    _in_a_body(
        "xla-fusion-inner-transpose",
        "A transpose inside a fusion leaves its body with mixed layouts, which fails the verifier",
        ("rejected",),
        "unfuse-transposes",
    ),
    _in_a_body(
        "xla-two-dots-abort",
        "A fusion with two dots aborts the process, where it should raise",
        ("crash",),
        "unfuse-two-dots",
    ),
    _in_a_body(
        "xla-unfusible-abort",
        "A fusion with one dot that no back end can take aborts the process, where it should raise",
        ("crash",),
        "unfuse-unfusible",
    ),
    _in_a_body(
        "xla-fused-scalar-product",
        "A fusion whose dot has one row and one column aborts the process, or fails to compile",
        ("crash", "rejected"),
        "unfuse-scalar-products",
    ),
    _in_a_body(
        "xla-fused-unit-batch",
        "A fusion whose dot has a batch of one, and one row or column, fails in Triton's emitter",
        ("rejected",),
        "unfuse-unit-batches",
    ),
    Cause(
        "xla-triton-stride-abort",
        "A strided slice of a slice, as the operand of a Triton GEMM, aborts the process",
        _stride_for_triton,
        "opaque-strides",
    ),
    Cause(
        "xla-scale-over-bias",
        "XLA folds a scale into a cuBLASLt call that already adds a bias, which goes unscaled",
        _scale_with_bias,
        "opaque-scales",
        broad=True,
    ),
    Cause(
        "xla-bias-across-slice",
        "XLA moves a bias from after a slice into the cuBLASLt call before it, misplacing it",
        _slice_with_bias,
        "opaque-slices",
    ),
    Cause(
        "xla-bias-wrong-axis",
        "A vector that is added to a square product becomes the bias of its other axis in cuBLASLt",
        _bias_on_either_axis,
        "opaque-vectors",
        broad=True,
    ),
    _in_a_body(
        "cudnn-second-batch-axis",
        "The cuDNN graph of a dot with two batch axes covers only one of them",
        ("wrong-result",),
        "unfuse-two-batch-axes",
        in_graph=True,
    ),
    _in_a_body(
        "cudnn-slice-stride",
        "The cuDNN graph of a slice ignores its stride",
        ("wrong-result",),
        "unfuse-strides",
        in_graph=True,
    ),
)
