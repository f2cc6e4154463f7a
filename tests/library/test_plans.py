"""The pure parts: histories, the schedule, the minimizer and the ledger."""

import itertools

import pytest

from homonym.errors import BadInput
from homonym.library import history, ledger
from homonym.library.alone import Alone, Entry
from homonym.library.blame import Suspect
from homonym.library.finding import Finding
from homonym.library.history import Fork, Process
from homonym.library.minimize import minimized
from homonym.library.schedule import Lookalikes, forks_are_valid, histories, lookalikes
from homonym_oracles.verdict import Verdict


def caching(forbids_forks=False, **symbols):
    """Each body has an entry of its own name."""
    entries = {body: Entry(body, (symbol,)) for symbol, body in symbols.items()}
    return Alone("", symbols, entries, forbids_forks)


ALONE = {
    "other": caching(t="x"),
    "same": caching(t="x"),
    "tan": caching(u="tan"),
    "cot": caching(u="cot"),
    "sin": caching(s="sin"),
    "cos": caching(s="cos"),
    "both": caching(s1="sin", s2="cos"),
}


def first(count, alone=ALONE, seed=1):
    return list(itertools.islice(histories(alone, lookalikes(alone), seed), count))


def test_lookalikes_that_a_third_case_uses_together_come_first():
    assert lookalikes(ALONE) == [Lookalikes("sin", "cos", ("both",)), Lookalikes("tan", "cot", ())]
    forks, _, fresh = first(3)
    assert forks == (Process((Fork(("sin",)), Fork(("cos",)), "both", "sin", "cos")),)
    assert fresh == (Process(("sin",)), Process(("cos",)), Process(("both", "sin", "cos")))
    assert {case for one in first(6) for case in history.cases(one)} == set(ALONE)


def test_the_seed_fixes_the_stream_and_no_history_repeats():
    assert first(300) == first(300) != first(300, seed=2)
    assert len(set(first(300))) == 300


def test_nothing_forks_after_a_case_that_forbids_it():
    alone = ALONE | {"sin": caching(forbids_forks=True, s="sin")}
    assert not forks_are_valid((Process(("sin", Fork(("cos",)))),), alone)
    for one in first(300, alone):
        for steps in (process.steps for process in one if "sin" in process.steps):
            assert not any(isinstance(step, Fork) for step in steps[steps.index("sin") :])


def test_a_history_is_cut_at_any_step():
    one = (Process(("a", Fork(("b", "c")), "d")), Process(("e",), 1))
    assert list(history.steps(one).values()) == [None, "a", None, "b", "c", "d", None, "e"]
    for step in (1, 2, 4, 5, 6, 7, 8):
        kept = history.steps(history.up_to(one, step))
        assert list(kept.items()) == list(history.steps(one).items())[:step]


def test_minimizing_leaves_the_fewest_cases_and_processes():
    def fails(one):
        forks = [step.fork for process in one for step in process.steps if isinstance(step, Fork)]
        assert history.last_case(one) == "both"
        return any("sin" in fork for fork in forks) and "cos" in history.cases(one)

    large = (
        Process(("tan", Fork(("cot", "sin")), Fork(("tan",))), 1),
        Process(("other",)),
        Process((Fork(("cos", "same")), "tan", "both"), 1),
    )
    assert minimized(large, fails) == (Process((Fork(("sin",)), "cos", "both")),)
    two_processes = (Process(("sin",)), Process(("cos",)))
    assert history.cases(
        minimized(two_processes, lambda one: all(p.steps for p in one[:2]) and len(one) == 2)
    ) == ["cos"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"format": 2, "library_history": []}', "format is 2"),
        ('{"format": 1, "library_history": []}', "length >= 1"),
        ('{"format": 1, "library_history": [{"steps": [{"fork": []}]}]}', "length >= 1"),
        ('{"format": 1, "library_history": [{"steps": [], "hash_seed": 99}]}', "hash_seed"),
        ('{"format": 1, "library_history": [{"steps": [], "code": ""}]}', "unknown field"),
        ('{"format": 1, "target": "numba"}', "without --library"),
    ],
)
def test_a_bad_case_file_is_refused(tmp_path, text, complaint):
    (tmp_path / "case.json").write_text(text)
    with pytest.raises(BadInput, match=complaint):
        history.load(tmp_path / "case.json")


def suspect(kind, *steps, cause=None):
    return Suspect((Process(steps),), Verdict(kind, 0, 0, "", ""), cause)


def settle(records, record, small):
    record.suspect, record.stage = small, "settle"
    ledger.confirmed(records, record, Finding(small, "", "", "", "", "", 1, 1))


def test_a_cause_is_triaged_again_only_for_a_worse_symptom():
    records = []
    crash, wrong = (suspect(k, "a", cause="numba-uid-collision") for k in ("crash", "wrong-result"))
    ledger.note(records, crash, 0)
    settle(records, records[0], crash)
    ledger.note(records, crash, 1)
    assert records[0].suspect is None
    ledger.note(records, wrong, 2)
    assert [(record.suspect, record.occurrences) for record in records] == [(wrong, 3)]


def test_unexplained_failures_that_minimize_alike_are_one_finding():
    records = []
    ledger.note(records, suspect("crash", "a", "b"), 0)
    settle(records, records[0], suspect("crash", "a", "b"))
    ledger.note(records, suspect("crash", Fork(("x",)), "a", "c"), 1)
    assert len(records) == 2
    settle(records, records[1], suspect("crash", "a", "c"))
    assert [(record.occurrences, record.first_seen_cpu_seconds) for record in records] == [(2, 0)]
    ledger.withdraw(records, "c")
    assert records == []
