from msgspec.structs import replace

from homonym.campaign.ledger import Ledger
from homonym.targets.switches import Guilt
from homonym.triage.confirm import Unconfirmed
from homonym.triage.finding import Finding
from homonym.triage.first_look import Look
from homonym.triage.identity import Identity
from homonym.triage.shrink import Repeat, Shrunk
from homonym.triage.suspect import Suspect
from homonym_oracles.verdict import Verdict
from support import case_of, closure, use


def suspect(kind="wrong-result", cause=None, op="mul", k=3, **fields):
    case = case_of([closure(op, **fields)], *use("a", k))
    return Suspect(case, Verdict(kind, 0, 2, "", ""), cause, "", place="")


def finding(of, minimized, guilty=()):
    guilt, kind = Guilt(guilty, guilty), of.verdict.kind
    id_ = of.cause or Identity.of(of.case, kind, "", guilt).id
    found = Finding(id_, kind, of.case, *[""] * 9, minimized=minimized)
    return replace(found, guilt=guilt, place="", is_searched=True)


def triage_next(ledger, small=None, guilty=()):
    record = ledger.waiting([])[0]
    first = record.suspect
    if record.stage == "confirm":
        ledger.looked(record, first, Look(first, finding(first, False)))
    ledger.shrunk(record, first, Shrunk(small or first, finding(small or first, True, guilty)))


def occurrences(ledger):
    return [record.occurrences for record in ledger.records]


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
    ledger.shrunk(ledger.records[0], ledger.records[0].suspect, Shrunk(first, long))
    ledger.note(suspect(cause="cause", cached=True, options=("nogil",)), 2)
    assert ledger.waiting([]) == []
    ledger.note(suspect(cause="cause"), 3)
    assert len(ledger.waiting([])) == 1


def test_a_case_that_merely_holds_a_findings_features_is_no_repeat():
    ledger = Ledger([])
    ledger.note(suspect(), 1)
    triage_next(ledger)
    ledger.note(suspect(cached=True), 2)
    assert [record.is_provisional for record in ledger.waiting([])] == [True]
    assert occurrences(ledger) == [1, 1]


def test_reduced_suspects_are_one_cause_only_with_the_same_ops_and_the_same_pass():
    ledger = Ledger([])
    for k in range(4):
        ledger.note(suspect(k=k), k)
    assert len(ledger.waiting([])) == 1
    triage_next(ledger, suspect(cached=True), guilty=("one",))
    triage_next(ledger, suspect(), guilty=("one",))
    triage_next(ledger, suspect(), guilty=("two",))
    triage_next(ledger, suspect(op="sub"), guilty=("two",))
    assert occurrences(ledger) == [2, 1, 1]
    assert not ledger.records[0].finding.case.functions["f1"].cached


def test_a_crash_is_not_merged_into_a_lesser_failure_that_needs_less():
    ledger = Ledger([])
    for each in (suspect("crash", cached=True), suspect("rejected")):
        ledger.note(each, 1)
        triage_next(ledger)
    assert [record.finding.kind for record in ledger.records] == ["crash", "rejected"]


def test_a_finding_that_will_not_shrink_still_gets_its_id():
    ledger, first = Ledger([]), suspect()
    ledger.note(first, 1)
    (record,) = ledger.records
    first = record.suspect
    ledger.looked(record, first, Look(first, finding(first, False)))
    ledger.shrunk(record, first, Shrunk(first, Unconfirmed([0], "", "")))
    assert [(r.id, r.occurrences) for r in ledger.records] == [(finding(first, False).id, 1)]


def test_a_waiting_suspect_that_an_experiment_shows_to_be_a_repeat_is_counted_as_one():
    ledger = Ledger([])
    for k in (1, 2):
        ledger.note(suspect(k=k), k)
    triage_next(ledger)
    (record,) = ledger.waiting([])
    repeat = replace(record.suspect, repeats=ledger.seen("numba")[0][0])
    ledger.looked(record, record.suspect, Look(repeat, None))
    assert (occurrences(ledger), ledger.waiting([])) == ([2], [])


def sampled(count, **fields):
    ledger = Ledger([])
    ledger.note(suspect(cause=fields.get("cause")), 0)
    triage_next(ledger)
    for k in range(count):
        ledger.note(replace(suspect(k=k), repeats=ledger.records[0].id, **fields), k)
    return ledger


def test_repeats_are_sampled_sooner_where_no_experiment_could_tell():
    assert not sampled(6).waiting([])
    for ledger in (sampled(7), sampled(7, cause="cause"), sampled(1, is_presumed=True)):
        assert [record.is_sample for record in ledger.waiting([])] == [True]


def test_a_sample_merges_back_or_becomes_a_cause_of_its_own():
    ledger = sampled(7, cause="cause")
    (sample,) = ledger.waiting([])
    ledger.repeated(sample, sample.suspect, Repeat("cause", suspect(cause="cause")))
    assert occurrences(ledger) == [8]
    ledger = sampled(7, cause="cause")
    triage_next(ledger, suspect(op="sub"))
    assert occurrences(ledger) == [8, 1]


def test_an_unconfirmed_suspect_is_no_finding_and_the_next_one_gets_its_turn():
    ledger, first = Ledger([]), suspect(cause="cause")
    ledger.note(first, 1)
    (record,) = ledger.records
    ledger.looked(record, record.suspect, Look(first, Unconfirmed([0], "", "")))
    assert (record.finding, ledger.waiting([])) == (None, [])
    ledger.note(suspect(cause="cause"), 2)
    assert ledger.waiting([]) == [record]


def test_a_flood_of_unexplained_suspects_is_counted_but_not_queued():
    ledger = Ledger([])
    for k in range(100):
        ledger.note(suspect(k=k), k)
    assert len(ledger.records) < 20
    assert sum(occurrences(ledger)) == 100


def test_samples_that_wait_keep_no_new_suspect_out():
    ledger = Ledger([])
    for n in range(14):
        ledger.note(suspect(cause=f"cause {n}"), 0)
        triage_next(ledger)
    for n in range(14 * 7):
        ledger.note(suspect(cause=f"cause {n % 14}", k=n), 1)
    new = suspect(op="sub")
    ledger.note(new, 2)
    assert [record.suspect for record in ledger.waiting([])] == [new]


def test_a_labelled_suspect_that_reduces_to_another_finding_is_done_with():
    ledger = Ledger([])
    ledger.note(suspect(), 0)
    triage_next(ledger)
    ledger.note(suspect(cause="cause"), 1)
    (record,) = ledger.waiting([])
    ledger.repeated(record, record.suspect, Repeat(ledger.records[0].id, suspect()))
    assert (occurrences(ledger), ledger.waiting([])) == ([2], [])
