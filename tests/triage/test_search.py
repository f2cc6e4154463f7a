import random

import pytest

from homonym.triage.rate import Rate
from homonym.triage.search import smallest_cure


def compiler(cures, essential=(), runs=None):
    """It passes with any one of `cures` off whole, and nothing works without an essential pass."""

    def effect(off):
        if runs is not None:
            runs.append(off)
        if set(off) & set(essential):
            return "unclear"
        return "passes" if any(set(cure) <= set(off) for cure in cures) else "fails"

    return effect


@pytest.mark.parametrize("seed", range(50))
def test_the_cure_is_found_among_passes_that_cannot_be_left_out(seed):
    source = random.Random(seed)
    chosen = source.sample(range(30), 9)
    size = source.choice([1, 1, 2, 3])
    cure, essential = sorted(chosen[:size]), chosen[size:]
    assert smallest_cure(range(30), compiler([cure], essential)) == cure
    assert smallest_cure(range(30), compiler([], essential)) == []


def test_of_two_cures_the_later_is_taken():
    assert smallest_cure(range(20), compiler([[3], [11]])) == [11]


def test_one_of_hundreds_takes_few_runs():
    for guilty in (0, 200, 525):
        runs = []
        assert smallest_cure(range(526), compiler([[guilty]], runs=runs)) == [guilty]
        assert len(runs) <= 21


def test_with_limits_that_turn_off_all_that_follows_it_is_a_bisection():
    assert smallest_cure(range(500), lambda off: "passes" if min(off) <= 137 else "fails") == [137]


@pytest.mark.parametrize("share", [0.01, 0.2, 0.5, 0.95])
def test_enough_tries_make_a_pass_by_luck_unlikely(share):
    assert (1 - share) ** Rate(calls=share).calls_needed < 0.001
    assert (1 - share) ** Rate(calls=share).probing().calls < 0.001
    if share >= 0.2:
        assert (1 - share) ** Rate(runs=share).runs_needed < 0.01
    assert (Rate().calls_needed, Rate().runs_needed) == (1, 1)
