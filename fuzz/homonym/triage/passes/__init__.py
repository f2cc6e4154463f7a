"""The minimizer's passes.

A pass takes a case and the number of its failing step, and yields simpler cases, boldest first.
It need not keep them valid or free of dead parts: the minimizer prunes and checks each one. It
must never yield a case from which some pass can get back to the one it was given.
"""

import contextlib
from collections.abc import Callable, Iterator

from homonym.case.edit import prune
from homonym.case.model import Case
from homonym.case.validate import validate
from homonym.errors import BadInput
from homonym.targets.registry import target_named
from homonym.triage.passes import (
    bodies,
    cuts,
    definitions,
    disruptions,
    gradients,
    history,
    inputs,
    spellings,
    values,
)

Pass = Callable[[Case, int], Iterator[Case]]

# The history goes first, since each compile that it loses makes every later run cheaper. Then
# whole functions, then their insides, and only then the options of each function that is left.
STRUCTURE: tuple[Pass, ...] = (
    history.stop_at_failure,
    history.keep_failing_call,
    disruptions.drop_disruptions,
    history.drop_processes,
    history.drop_calls,
    history.simplify_processes,
    disruptions.simplify_disruptions,
    history.call_callees,
    cuts.cut_large,
    spellings.plain_spellings,
    spellings.plain_arguments,
    definitions.plain_definitions,
    bodies.drop_results,
    inputs.capture_numbers,
    cuts.call_inner,
    cuts.cut_ends,
    bodies.inline_calls,
    bodies.bypass_nodes,
    cuts.cut_starts,
    bodies.basic_ops,
    spellings.plain_stores,
    gradients.unfold_gradients,
    definitions.plain_each_definition,
    definitions.first_options,
)

# These only help the reader, and mostly work.
DETAILS: tuple[Pass, ...] = (
    inputs.drop_parameters,
    inputs.merge_parameters,
    inputs.unpack_captures,
    definitions.drop_factories,
    values.shrink_shapes,
    values.plain_dtypes,
    values.plain_numbers,
)
_RISKY = (inputs.merge_parameters, definitions.drop_factories, values.plain_dtypes)


def all_details(case: Case, failing: int) -> Iterator[Case]:
    """Where the passes over details would end if every step worked: one run in place of ten."""
    for passes in ([*DETAILS, history.drop_remedies], [p for p in DETAILS if p not in _RISKY]):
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
