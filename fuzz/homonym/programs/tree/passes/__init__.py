"""The minimizer's passes over trees. They know a rule only by its row in the table."""

from collections.abc import Iterator

from homonym.case.model import Case
from homonym.history.passes import disruptions, steps
from homonym.programs.interface import Passes
from homonym.programs.tree.forest import prune
from homonym.programs.tree.passes import definitions, details, expressions, statements


def _keep_failing_call(case: Case, failing: int) -> Iterator[Case]:
    yield steps.merged(prune(steps.only_call(case, failing)))


# The history goes first, and then whole statements: each makes every later compile cheaper.
_STRUCTURE = (
    steps.stop_at_failure,
    _keep_failing_call,
    disruptions.drop_disruptions,
    steps.drop_processes,
    steps.drop_calls,
    steps.simplify_processes,
    disruptions.simplify_disruptions,
    definitions.drop_routes,
    definitions.drop_revisions,
    definitions.call_callees,
    definitions.earlier_callees,
    statements.drop_items,
    statements.hoist_blocks,
    statements.inline_variables,
    expressions.return_operands,
    expressions.simpler_expressions,
    expressions.earlier_globals,
    definitions.unwrap_factories,
    definitions.plain_functions,
    expressions.earlier_rules,
)
_DETAILS = (
    expressions.name_constants,
    definitions.drop_parameters,
    definitions.merge_modules,
    details.plain_types,
    details.plain_literals,
)

PASSES = Passes(
    structure=_STRUCTURE,
    details=_DETAILS,
    all_details=details.all_literals,
    recheck=statements.drop_items,
    names=(details.plain_names,),
    each_name=(),
    controls=(*_STRUCTURE, details.plain_types),
    most_runs=140,
)
