"""What a signature says of a wrong value. No compiler runs."""

from types import SimpleNamespace

import pytest

from homonym.triage.signature import may_shrink_to, place_of
from homonym_oracles.verdict import Verdict


def place(expected, actual):
    verdict = Verdict("wrong-result", 0, 1, f"f1(np.nan, -0.0) is {expected}", actual, "value")
    return place_of(verdict, SimpleNamespace(case=SimpleNamespace(has_trees=True)))


@pytest.mark.parametrize(
    ("expected", "actual", "said"),
    [
        ("float64[2] [nan, 1.0]", "float64[2] [-inf, 1.0]", "a lost NaN"),
        ("float64[2] [nan, 1.0]", "float64[2] [2.0, 2.0]", ""),
        ("1.0", "nan", ""),
        ("(-0.0, 1e-30)", "(0.0, 1e-30)", "the sign of a zero"),
        ("(-0.0, 1.0)", "(0.0, -1.0)", ""),
        ("True", "False", ""),
        ("KeyError", "it raises nothing", "a lost exception"),
    ],
)
def test_a_place_is_what_all_the_wrong_numbers_share(expected, actual, said):
    assert place(expected, actual) == said


def test_a_wrong_value_may_shrink_to_freed_memory_but_not_back_nor_to_a_leak():
    freed = place("0", "-6510615555426900571")
    assert may_shrink_to(place("0", "2"), freed)
    assert not may_shrink_to(freed, place("0", "2"))
    assert not may_shrink_to(place("0", "2"), "leaked memory")
