"""The causes that an experiment can tell apart in Enzyme-JAX, and in XLA:GPU behind it."""

import re
from collections.abc import Callable
from dataclasses import replace

from homonym.case.model import Case
from homonym.case.reference import Instance, evaluate
from homonym.targets.causes import CONSEQUENCES
from homonym.targets.enzyme.route import Route, entry_at, failed_pipeline, ops_of
from homonym.targets.interface import Cause
from homonym.targets.jax_cudnn.causes import CAUSES as XLA_CAUSES
from homonym.targets.jax_cudnn.causes import reached_cudnn
from homonym.targets.jax_cudnn.rules import has_a_scalar_product
from homonym_oracles.evidence import Counted, Defined, Evidence
from homonym_oracles.verdict import Kind, Site, Verdict

Fits = Callable[[Verdict, Instance, Evidence], bool]
_XLA = {cause.id: cause for cause in XLA_CAUSES}
_SERIAL = re.compile(r"\d+(?= |$)")


def _count(name: str, evidence: Evidence, steps: range) -> int:
    tallies = (event for event in evidence if isinstance(event, Counted) and event.step in steps)
    return sum(tally.count for tally in tallies if tally.name == name)


def _counted_names(verdict: Verdict, entry: Instance, evidence: Evidence) -> bool:
    """The outliner fails where two things may get one name, or its names only count fusions."""
    if verdict.kind == "rejected":
        here = range(verdict.step, verdict.step + 1)
        return _count("outlinings_failed_with_rivals_for_a_name", evidence, here) > 0
    if verdict.kind != "unstable-name":
        return False
    definitions = (e for e in evidence if isinstance(e, Defined) and Site.of(e) in verdict.sites)
    stems = [definition.stem or "" for definition in definitions]
    first, last = ([int(n) for n in _SERIAL.findall(stem)] for stem in (stems[0], stems[-1]))
    # Nesting outlines two copies, of which one is counted.
    made = 2 * _count("fusions_outlined", evidence, range(verdict.step + 1))
    alike = _SERIAL.sub("", stems[0]) == _SERIAL.sub("", stems[-1])
    return alike and all(abs(a - b) <= made for a, b in zip(first, last, strict=False))


def _renamed_onto_another(verdict: Verdict, entry: Instance, evidence: Evidence) -> bool:
    """No call need be misbound: the name that is reported for the entry can be captured too."""
    past_the_passes = not failed_pipeline(evidence, verdict.step)
    return bool(Route.of(entry).taken) and verdict.kind in CONSEQUENCES and past_the_passes


def _strides(entry: Instance) -> list[int]:
    nodes = (node for instance in entry.reachable() for node in instance.function.body)
    return [node.ints[3] for node in nodes if node.op == "slice"]


def _optimizer_failed(verdict: Verdict, evidence: Evidence) -> bool:
    return "enzyme-hlo-opt" in (failed_pipeline(evidence, verdict.step) or "")


def _strided_slice_of_dot(verdict: Verdict, entry: Instance, evidence: Evidence) -> bool:
    strided = any(stride > 1 for stride in _strides(entry))
    return _optimizer_failed(verdict, evidence) and strided and "matmul" in ops_of(entry)


def _slice_of_strided_slice(verdict: Verdict, entry: Instance, evidence: Evidence) -> bool:
    strides = _strides(entry)
    return _optimizer_failed(verdict, evidence) and len(strides) > 1 and max(strides) > 1


def _sign_of_bits(verdict: Verdict, entry: Instance, evidence: Evidence) -> bool:
    bitwise = bool(ops_of(entry) & {"and", "xor"})
    return verdict.kind == "wrong-result" and Route.of(entry).optimizes and bitwise


def _scalar_product(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    fails = _at_a_call(_fails_in_xla("fusions_requested", 1, "crash", "rejected"))
    return fails(verdict, case, evidence) and any(
        has_a_scalar_product(function, evaluate(case)) for function in case.functions.values()
    )


def _at_a_call(fits: Fits) -> Callable[[Verdict, Case, Evidence], bool]:
    def explains(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
        entry = entry_at(case, verdict.step)
        return entry is not None and fits(verdict, entry, evidence)

    return explains


def _fails_in_xla(tally: str, least: int, *kinds: Kind) -> Fits:
    def fits(verdict: Verdict, entry: Instance, evidence: Evidence) -> bool:
        in_xla = Route.of(entry).to_gpu and failed_pipeline(evidence, verdict.step) is None
        enough = _count(tally, evidence, range(verdict.step + 1)) >= least
        return verdict.kind in kinds and in_xla and enough

    return fits


def _slice_with_bias(verdict: Verdict, entry: Instance, evidence: Evidence) -> bool:
    biased = _fails_in_xla("gemms_with_bias", 1, "wrong-result")
    return biased(verdict, entry, evidence) and "slice" in ops_of(entry)


def _graph_with_two_batch_axes(verdict: Verdict, entry: Instance, evidence: Evidence) -> bool:
    batched = _fails_in_xla("fusions_with_two_batch_axes", 1, "wrong-result")
    return batched(verdict, entry, evidence) and reached_cudnn(verdict, evidence)


def _in_xla(id_: str, fits: Fits) -> Cause:
    """A cause keeps its id and its remedy, whichever target meets it."""
    return replace(_XLA[id_], explains=_at_a_call(fits))


CAUSES = (
    Cause(
        "enzyme-fusion-counters",
        "Fusions are numbered by one counter for each op, with no regard to the module's names",
        _at_a_call(_counted_names),
        "unique-fusion-names",
    ),
    Cause(
        "enzyme-rename-capture",
        "A function renamed for its caller takes the name of a later one, which gets its calls",
        _at_a_call(_renamed_onto_another),
        "own-names-taken",
    ),
    Cause(
        "enzyme-strided-slice-of-dot",
        "A strided slice that is moved into a dot loses its last element",
        _at_a_call(_strided_slice_of_dot),
        "whole-dots",
    ),
    Cause(
        "enzyme-slice-of-strided-slice",
        "Merging a slice into a strided one gives a slice that ends past its operand",
        _at_a_call(_slice_of_strided_slice),
        "slices-apart",
    ),
    Cause(
        "enzyme-bitwise-sign",
        "The optimizer takes the result of a bitwise op on signed integers to be non-negative",
        _at_a_call(_sign_of_bits),
        "opaque-bits",
    ),
    _in_xla("xla-fusion-deduplication", _fails_in_xla("fusions_requested", 2, "rejected")),
    _in_xla("xla-fusion-layout", _fails_in_xla("fusions_requested", 1, "rejected")),
    Cause(
        "enzyme-unfusible-dot",
        "The outliner fuses a dot that is no product of matrices, which XLA:GPU cannot compile",
        _at_a_call(_fails_in_xla("fusions_of_no_matrix_product", 1, "crash", "rejected")),
        "unfuse-unfusible",
    ),
    _in_xla("xla-scale-over-bias", _fails_in_xla("gemms_with_scale_and_bias", 1, "wrong-result")),
    replace(_XLA["xla-fused-scalar-product"], explains=_scalar_product),
    _in_xla("xla-bias-across-slice", _slice_with_bias),
    _XLA["xla-bias-wrong-axis"],
    _in_xla("cudnn-second-batch-axis", _graph_with_two_batch_axes),
)
