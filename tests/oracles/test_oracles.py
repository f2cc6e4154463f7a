import numpy as np
import pytest

from homonym_oracles.evidence import (
    Began,
    Bound,
    Defined,
    Disturbed,
    Ended,
    Finished,
    Loaded,
    Missed,
    Output,
    Raised,
    Returned,
    Started,
    Stored,
    Subject,
    Threw,
)
from homonym_oracles.judge import judge
from homonym_oracles.results import Expectation, Interval

A, B = (Subject(name, "(int64,)", name, name) for name in "ab")


def at(process, step=0):
    return {"process": process, "step": step}


def kinds(*evidence, expectations=None):
    return [verdict.kind for verdict in judge(evidence, expectations or {})]


def defined(process, subject, **fields):
    return Defined("name", f"body of {subject.label}", subject, **fields, **at(process))


def test_names_collide_only_where_they_meet():
    apart = (defined(1, A), Stored(A, "entry", ("name",), **at(1)), defined(2, B))
    assert kinds(*apart) == []
    assert kinds(*apart, Loaded(A, "entry", **at(2))) == ["collision"]


def test_an_entry_that_two_constructions_wrote_alike_belongs_to_whichever_loads_it():
    def writes(process, subject):
        return defined(process, subject), Stored(subject, "entry", ("name",), **at(process))

    caller = Subject("c", "(int64,)", "c", "c")
    calls_a = (
        Loaded(A, "entry", **at(3)),
        Bound(subject=caller, symbol="name", meant=("a",), **at(3)),
    )
    assert kinds(*writes(1, A), *writes(2, B), *calls_a) == []
    assert kinds(*writes(2, B), *calls_a) == ["stale-hit", "misbound"]


def test_a_fork_holds_what_its_parent_held_and_not_the_reverse():
    forked = Started(pid=1, forked_from=0, **at(1))
    assert kinds(defined(0, A), forked, defined(1, B)) == ["collision"]
    assert kinds(Started(pid=2, **at(0)), forked, defined(1, B), defined(0, A)) == []


def test_a_compile_that_fails_leaves_no_name_to_compare():
    first, second = defined(1, A, stem="one"), defined(2, A, stem="two")
    assert kinds(first, second) == ["unstable-name"]
    assert kinds(first, second, Raised("TypeError", "no", False, **at(2))) == ["rejected"]


def test_scopes_keep_names_apart():
    assert kinds(defined(0, A, scope="one"), defined(0, B, scope="two")) == []


def test_an_entry_serves_its_writers_only():
    stored = Stored(A, "entry", **at(1))
    assert kinds(stored, Loaded(A, "entry", **at(2))) == []
    assert kinds(stored, Loaded(B, "entry", **at(2))) == ["stale-hit"]
    assert kinds(stored, Stored(B, "entry", **at(1)), Loaded(B, "entry", **at(2))) == []


def test_a_miss_counts_only_where_a_hit_was_certain():
    stored = Stored(A, "entry", **at(1))
    assert kinds(stored, Missed(A, True, **at(2))) == ["missed-hit"]
    assert kinds(stored, Missed(A, False, **at(2)), Missed(B, True, **at(2))) == []


def test_leaving_early_is_a_crash_even_with_status_zero():
    (verdict,) = judge([Began(**at(1, 4)), Ended(0, **at(1, 1))], {})
    assert (verdict.kind, verdict.step) == ("crash", 4)
    assert kinds(Finished(**at(1)), Ended(0, **at(1))) == []


def test_a_refusal_is_not_a_rejection():
    assert kinds(Raised("Error", "no", True, **at(0))) == []
    assert kinds(Raised("Error", "no", False, **at(0))) == ["rejected"]


def expecting(lo, hi, signed_zeros=False):
    interval = Interval(
        "float32", "float32", np.array(lo, float), np.array(hi, float), signed_zeros
    )
    return dict.fromkeys((1, 2), Expectation("f()", (interval,), "entry"))


def returned(values, step=1, dtype="float32"):
    array = np.array(values, dtype)
    return Returned((Output(dtype, array.shape, array.tobytes()),), **at(0, step))


@pytest.mark.parametrize(
    ("event", "expectations", "wrong"),
    [
        (returned([1.5]), expecting([1], [2]), False),
        (returned([2.5]), expecting([1], [2]), True),
        (returned([np.nan]), expecting([1], [2]), True),
        (returned([np.nan]), expecting([-np.inf], [np.inf]), False),
        (returned([-0.0]), expecting([0], [0]), False),
        (returned([-0.0]), expecting([0], [0], signed_zeros=True), True),
        (returned([1], dtype="float64"), expecting([1], [1]), True),
        (returned([[1]]), expecting([1], [1]), True),
    ],
)
def test_results(event, expectations, wrong):
    assert kinds(event, expectations=expectations) == ["wrong-result"] * wrong


def test_a_mismatch_shows_index_bits_and_distance():
    (verdict,) = judge([returned([[1, 1 + 2**-22]])], expecting([[1, 1]], [[1, 1]]))
    assert verdict.expected == "f()[0, 1] is 1.0 (float32 0x3f800000)"
    assert "(float32 0x3f800002), 2 ulps away; 1 of 2 elements" in verdict.actual


def test_legal_bits_must_not_depend_on_history():
    (verdict,) = judge([returned([1.25]), returned([1.5], step=2)], expecting([1], [2]))
    assert (verdict.aspect, verdict.step) == ("history", 2)


@pytest.mark.parametrize("by", ["edit", "loss", "pause", "kill"])
def test_a_disturbance_excuses_a_miss_until_the_entry_is_written_again(by):
    before = Stored(A, "entry", **at(1, 1)), Disturbed(by, **at(0, 2))
    miss = Missed(A, True, **at(4, 4))
    assert kinds(*before, miss) == []
    assert kinds(*before, Stored(A, "entry", **at(3, 3)), miss) == ["missed-hit"]


def test_no_entry_is_safe_from_a_writer_that_paused_or_has_old_sources():
    miss = Missed(A, True, **at(4, 4))
    assert kinds(Disturbed("resume", **at(1, 1)), Stored(A, "entry", **at(1, 1)), miss) == []
    edited = Disturbed("edit", **at(0, 1)), Started(pid=1, forked_from=0, **at(2, 2))
    assert kinds(*edited, Stored(A, "a", **at(3, 3)), Stored(B, "b", **at(2, 5)), miss) == []


def test_a_call_raises_exactly_what_it_must():
    raising = {0: Expectation("f(1)", (), "entry", "ValueError(1)")}
    returning = {0: Expectation("f(1)", (), "entry")}
    assert kinds(Threw("ValueError(1)", **at(0)), expectations=raising) == []
    assert kinds(Threw("ValueError(2)", **at(0)), expectations=raising) == ["wrong-result"]
    assert kinds(Returned((), **at(0)), expectations=raising) == ["wrong-result"]
    assert kinds(Threw("IndexError", **at(0)), expectations=returning) == ["wrong-result"]
    assert kinds(Threw("IndexError", **at(0))) == []  # The call is undefined.
