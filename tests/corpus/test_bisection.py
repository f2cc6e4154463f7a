import functools
import itertools

from homonym.corpus.bisection import failing_run


def test_both_edges_are_exact_for_every_run_and_every_set_of_skipped_releases():
    count = 7
    for first, last in itertools.combinations_with_replacement(range(count), 2):
        for mask, hint in itertools.product(range(2**count), (None, 0, 3)):
            truth = [
                "skipped" if mask >> n & 1 else "fails" if first <= n <= last else "passes"
                for n in range(count)
            ]
            run = failing_run(count, truth.__getitem__, hint)
            if "fails" not in truth:
                assert run is None
                continue
            older, newer = run
            failing = [n for n in range(count) if truth[n] == "fails"]
            passing = [n for n in range(count) if truth[n] == "passes"]
            assert (older.failing, newer.failing) == (failing[0], failing[-1])
            assert older.passing == max((n for n in passing if n < first), default=None)
            assert newer.passing == min((n for n in passing if n > last), default=None)


def test_it_takes_few_trials():
    trial = functools.cache(lambda n: "fails" if 20 <= n < 45 else "passes")
    older, newer = failing_run(64, trial, 30)
    assert (older.failing, newer.passing) == (20, 45)
    assert trial.cache_info().currsize <= 12
