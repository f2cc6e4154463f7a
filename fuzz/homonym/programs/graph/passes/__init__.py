"""The minimizer's passes over graphs."""

import contextlib
from collections.abc import Iterator

from homonym.case.edit import prune
from homonym.case.model import Case
from homonym.errors import BadInput
from homonym.history.passes import disruptions, steps
from homonym.programs.graph.passes import (
    bodies,
    calls,
    control,
    cuts,
    definitions,
    gradients,
    inputs,
    names,
    spellings,
    values,
)
from homonym.programs.graph.validate import validate
from homonym.programs.interface import Pass, Passes
from homonym.targets.registry import target_named

# The history goes first, since each compile that it loses makes every later run cheaper. Then
# whole functions, then their insides, and only then the options of each function that is left.
STRUCTURE: tuple[Pass, ...] = (
    steps.stop_at_failure,
    calls.keep_failing_call,
    disruptions.drop_disruptions,
    steps.drop_processes,
    steps.drop_calls,
    steps.simplify_processes,
    disruptions.simplify_disruptions,
    calls.call_callees,
    cuts.cut_large,
    spellings.plain_spellings,
    spellings.plain_arguments,
    definitions.plain_definitions,
    bodies.drop_results,
    inputs.capture_numbers,
    cuts.call_inner,
    cuts.cut_ends,
    control.drop_outputs,
    bodies.bypass_in_twins,
    bodies.inline_calls,
    bodies.bypass_nodes,
    cuts.cut_starts,
    control.plain_calls,
    bodies.basic_ops,
    spellings.plain_stores,
    gradients.unfold_gradients,
    definitions.plain_each_definition,
    definitions.first_options,
)

DETAILS: tuple[Pass, ...] = (
    inputs.drop_parameters,
    inputs.merge_parameters,
    inputs.unpack_captures,
    definitions.drop_factories,
    values.plain_attributes,
    values.shrink_shapes,
    values.plain_dtypes,
    values.plain_numbers,
)
_RISKY = (
    inputs.merge_parameters,
    definitions.drop_factories,
    values.plain_attributes,
    values.plain_dtypes,
)


def all_details(case: Case, failing: int) -> Iterator[Case]:
    for passes in ([*DETAILS, steps.drop_patches], [p for p in DETAILS if p not in _RISKY]):
        plain = case
        for pass_ in passes:
            while simpler := _boldest(pass_, plain, failing):
                plain = simpler
        yield plain


def _boldest(pass_: Pass, case: Case, failing: int) -> Case | None:
    for candidate in map(prune, pass_(case, failing)):
        if candidate != case:
            with contextlib.suppress(BadInput):
                validate(candidate)
                target_named(case.target).interpret(candidate)
                return candidate
    return None


# Another number may hide a failure by coincidence, and a lost result hides it by not looking.
_CONTROLS = (
    *(pass_ for pass_ in STRUCTURE if pass_ is not bodies.drop_results),
    names.plain_names,
    names.simpler_names,
    values.plain_attributes,
    values.shrink_shapes,
    values.plain_dtypes,
)
PASSES = Passes(
    structure=STRUCTURE,
    details=DETAILS,
    all_details=all_details,
    recheck=bodies.bypass_nodes,
    names=(names.plain_names, names.short_ids),
    each_name=(names.simpler_names,),
    controls=_CONTROLS,
    most_runs=100,
)
# A user's module that fails only as it was written. Its graph has to stay what the text means.
OF_AN_ORIGINAL = Passes(
    structure=(steps.stop_at_failure, steps.drop_calls),
    details=(),
    all_details=lambda case, failing: iter(()),
    recheck=lambda case, failing: iter(()),
    names=(),
    each_name=(),
    controls=(),
    most_runs=20,
)
