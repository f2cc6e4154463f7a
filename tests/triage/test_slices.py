import math

import msgspec
import pytest

from homonym.triage.examine import examine
from homonym.triage.shrink import Progress, shrink, shrink_some
from support import case_of, closure, fork, runner_with, use


@pytest.mark.slow
def test_minimizing_in_slices_repeats_no_run_and_ends_at_the_same_case():
    steps = (*use("a", 3.0, 1.0), fork(*use("b", 7.0, 1.0)))
    case = case_of([closure("sub", options=("nogil",))], *steps)
    with runner_with("numba/swapped_subtraction") as runner:
        suspect = examine(runner, case).suspects[0]
        whole, value, slices = shrink(runner, suspect).result, None, 0
        while value is None or isinstance(value, Progress):
            stored = value and msgspec.json.decode(msgspec.json.encode(value), type=Progress)
            value, slices = shrink_some(runner, suspect, stored, math.inf, 1, ()), slices + 1
    assert slices > 2
    assert (value.result.case, value.result.minimize_runs) == (whole.case, whole.minimize_runs)
