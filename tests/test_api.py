import pytest
from hypothesis import HealthCheck, given, settings

import homonym
from support import PLANTS, case_of, closure, latent_collision, use


@settings(
    max_examples=3,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(homonym.cases("numba").filter(lambda case: not case.has_trees))  # Those find new bugs.
@pytest.mark.slow
def test_generated_cases_show_only_known_causes(case):
    assert [failure for failure in homonym.check(case) if failure.known is None] == []


def test_check_names_the_cause():
    (failure,) = homonym.check(latent_collision())
    assert (failure.kind, failure.known) == ("wrong-result", "numba#10486")
    assert homonym.check(latent_collision(), preload=PLANTS / "numba/random_uids.py") == []


def test_minimize_needs_a_failing_case():
    with pytest.raises(homonym.BadInput, match="does not fail"):
        homonym.minimize(case_of([closure()], *use("a", 3)))
