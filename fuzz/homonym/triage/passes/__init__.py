"""The minimizer's passes.

A pass takes a case and the number of its failing step, and yields simpler cases, boldest first.
It need not keep them valid or free of dead parts: the minimizer prunes and checks each one. It
must never yield a case from which some pass can get back to the one it was given.
"""

from collections.abc import Callable, Iterator

from homonym.case.model import Case
from homonym.triage.passes import (
    cuts,
    disruptions,
    gradients,
    history,
    names,
    program,
    spellings,
    values,
)

Pass = Callable[[Case, int], Iterator[Case]]

# The history goes first, since each compile that it loses makes every later run cheaper. Then
# whole functions, then their insides. Values and names only help the reader, so they go last.
PASSES: tuple[Pass, ...] = (
    history.stop_at_failure,
    history.keep_failing_call,
    history.drop_remedies,
    disruptions.drop_disruptions,
    history.drop_processes,
    history.drop_calls,
    history.simplify_processes,
    disruptions.simplify_disruptions,
    history.call_callees,
    cuts.cut_large,
    spellings.plain_spellings,
    spellings.plain_arguments,
    program.plain_definitions,
    program.drop_results,
    program.capture_numbers,
    cuts.call_inner,
    cuts.cut_ends,
    program.bypass_nodes,
    cuts.cut_starts,
    program.simplify_calls,
    spellings.plain_stores,
    program.inline_calls,
    gradients.unfold_gradients,
    cuts.cut_starts,  # Again: inlining shows more places to cut, and each cut strands parameters.
    program.drop_parameters,
    program.unpack_captures,
    program.drop_factories,
    values.shrink_shapes,
    values.plain_dtypes,
    values.plain_numbers,
    names.simpler_names,
    values.plain_names,
)
