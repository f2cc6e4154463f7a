"""One record for each cause: which suspects are repeats, and which deserve triage. No I/O."""

from msgspec.structs import replace

from homonym.library.blame import Suspect
from homonym.library.finding import Finding
from homonym.library.state import Record
from homonym_oracles.verdict import rank

_MOST_ATTEMPTS = 4


def note(records: list[Record], suspect: Suspect, now: float) -> None:
    """An unexplained failure repeats another that had the same symptom, or the same needs."""
    symptom = (suspect.verdict.kind, suspect.case)
    for record in records:
        unexplained = suspect.cause is None and record.id.startswith("library-")
        if record.id == suspect.id or (unexplained and symptom in record.symptoms):
            break
    else:
        records.append(Record(suspect.id, now, suspect, symptoms={symptom}))
        return
    record.occurrences += 1
    record.symptoms.add(symptom)
    held = record.suspect or (record.finding and record.finding.suspect)
    worse = held and rank(suspect.verdict.kind) < rank(held.verdict.kind)
    if (worse or not held) and record.attempts < _MOST_ATTEMPTS:
        record.suspect, record.stage, record.runs = suspect, "confirm", 0
        record.attempts += 1


def confirmed(records: list[Record], record: Record, finding: Finding) -> None:
    """Minimizing may show that an unexplained cause is one that already has a record."""
    settled = record.stage == "settle"
    record.finding = replace(finding, minimize_runs=record.runs, minimized=settled)
    record.id = finding.id
    record.suspect, record.stage = None if settled else record.suspect, "minimize"
    for twin in [other for other in records if other is not record and other.id == record.id]:
        record.occurrences += twin.occurrences
        record.symptoms |= twin.symptoms
        record.first_seen_cpu_seconds = min(
            record.first_seen_cpu_seconds, twin.first_seen_cpu_seconds
        )
        drop(records, twin)


def withdraw(records: list[Record], case: str) -> None:
    """Nothing can be concluded from a case that turns out to have no right answer."""
    for record in records.copy():
        held = record.finding or record.suspect
        if record.finding and record.finding.suspect.case == case:
            record.finding = None
        if record.suspect and record.suspect.case == case:
            record.suspect = None
        if held and not (record.finding or record.suspect):
            drop(records, record)


def drop(records: list[Record], record: Record) -> None:
    record.suspect = None  # So that triage that is under way is ignored.
    records[:] = [other for other in records if other is not record]
