from msgspec.structs import replace

from homonym.campaign.ledger import Ledger
from homonym.triage.confirm import Unconfirmed, unexplained_id
from homonym.triage.finding import Finding
from homonym.triage.shrink import Shrunk
from homonym.triage.suspect import Suspect
from homonym_oracles.verdict import Verdict
from support import case_of, closure, use


def suspect(kind="wrong-result", cause=None, op="mul", k=3, **fields):
    case = case_of([closure(op, **fields)], *use("a", k))
    return Suspect(case, Verdict(kind, 0, 2, "", ""), cause, "")


def finding(of, minimized):
    texts = dict.fromkeys(Finding.__struct_fields__, "")
    fields = {
        "id": of.cause or unexplained_id(of.case, of.verdict.kind),
        "kind": of.verdict.kind,
        "case": of.case,
    }
    return Finding(**texts | fields | {"minimized": minimized, "minimize_runs": 1})


def triage_next(ledger, small=None):
    record = ledger.waiting([])[0]
    first = record.suspect
    ledger.confirmed(record, first, finding(first, False))
    ledger.shrunk(record, first, Shrunk(small or first, finding(small or first, True)))


def test_a_cause_is_triaged_again_only_for_a_worse_symptom():
    ledger = Ledger([])
    ledger.note(suspect("collision", "cause"), 1)
    triage_next(ledger)
    ledger.note(suspect("collision", "cause"), 2)
    assert ledger.waiting([]) == []
    ledger.note(suspect("wrong-result", "cause"), 3)
    triage_next(ledger)
    ledger.note(suspect("crash", "cause"), 4)
    (record,) = ledger.records
    assert (record.finding.kind, record.occurrences, record.suspect) == ("wrong-result", 4, None)
    assert record.first_seen_cpu_seconds == 1


def test_a_long_reproducer_is_tried_again_only_with_a_case_that_needs_less():
    ledger, first = Ledger([]), suspect(cause="cause", cached=True)
    ledger.note(first, 1)
    long = replace(finding(first, True), reproducer="pass\n" * 61)
    ledger.shrunk(ledger.records[0], first, Shrunk(first, long))
    ledger.note(suspect(cause="cause", cached=True, options=("nogil",)), 2)
    assert ledger.waiting([]) == []
    ledger.note(suspect(cause="cause"), 3)
    assert len(ledger.waiting([])) == 1


def test_unexplained_suspects_merge_by_what_is_left_after_minimizing():
    ledger = Ledger([])
    for each in (suspect(cached=True), suspect(options=("nogil",)), suspect(op="sub")):
        ledger.note(each, 1)
    assert len(ledger.waiting([])) == 1
    triage_next(ledger, small=suspect())
    triage_next(ledger)
    assert [(r.occurrences, r.is_provisional) for r in ledger.records] == [(2, False), (1, False)]
    assert ledger.waiting([]) == []


def test_a_crash_is_not_merged_into_a_lesser_failure_that_needs_less():
    ledger = Ledger([])
    for each in (suspect("crash", cached=True), suspect("rejected")):
        ledger.note(each, 1)
        triage_next(ledger)
    assert [record.finding.kind for record in ledger.records] == ["crash", "rejected"]


def test_a_finding_that_will_not_shrink_still_gets_its_id_and_its_repeats():
    ledger, first = Ledger([]), suspect()
    ledger.note(first, 1)
    (record,) = ledger.records
    ledger.confirmed(record, first, finding(first, False))
    ledger.shrunk(record, first, Shrunk(first, Unconfirmed([0], "", "")))
    ledger.note(suspect(k=4), 2)
    assert [(r.id, r.occurrences) for r in ledger.records] == [(finding(first, False).id, 2)]


def test_a_sampled_repeat_merges_back_or_becomes_a_cause_of_its_own():
    for small, occurrences in ((suspect(k=9), [4]), (suspect(op="sub"), [4, 1])):
        ledger = Ledger([])
        ledger.note(suspect(), 0)
        triage_next(ledger)
        for k in (4, 5, 6):
            ledger.note(suspect(k=k), k)
        triage_next(ledger, small)
        assert [record.occurrences for record in ledger.records] == occurrences


def test_an_unconfirmed_suspect_is_no_finding_and_the_next_one_gets_its_turn():
    ledger, first = Ledger([]), suspect(cause="cause")
    ledger.note(first, 1)
    (record,) = ledger.records
    ledger.confirmed(record, first, Unconfirmed([0], "", ""))
    assert (record.finding, ledger.waiting([])) == (None, [])
    ledger.note(suspect(cause="cause"), 2)
    assert ledger.waiting([]) == [record]


def test_a_flood_of_unexplained_suspects_is_counted_but_not_queued():
    ledger = Ledger([])
    for k in range(100):
        ledger.note(suspect(k=k), k)
    assert len(ledger.records) < 20
    assert sum(record.occurrences for record in ledger.records) == 100
