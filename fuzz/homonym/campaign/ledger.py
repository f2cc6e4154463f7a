"""One record for each cause: which suspects are repeats, and which deserve triage. No I/O."""

from typing import Literal

import msgspec

from homonym.case.describe import features
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.targets.registry import TARGETS
from homonym.triage.blame import Suspect
from homonym.triage.confirm import Unconfirmed, unexplained_id
from homonym.triage.finding import Finding
from homonym.triage.tasks import Progress, Shrunk
from homonym_oracles.verdict import rank

Stage = Literal["confirm", "minimize"]
_MOST_ATTEMPTS = 4
_BULKY_NODES = 40
_LONGEST_QUEUE = 12  # Of unexplained suspects of one group.


class Record(msgspec.Struct):
    id: str
    group: str | None  # Target and kind, for a cause that no remedy explains.
    first_seen_cpu_seconds: float
    occurrences: int = 1
    finding: Finding | None = None
    suspect: Suspect | None = None  # Waiting for, or in, `stage`.
    stage: Stage = "confirm"
    attempts: int = 1
    progress: Progress | None = None  # Of minimizing `suspect`.

    @property
    def is_provisional(self) -> bool:
        """An unexplained cause has no identity until it has been minimized."""
        return self.group is not None and self.id.endswith("-new")


class Ledger:
    def __init__(self, records: list[Record]) -> None:
        self.records = sorted(records, key=lambda record: record.first_seen_cpu_seconds)

    def note(self, suspect: Suspect, now: float) -> None:
        group = None if suspect.cause else f"{suspect.case.target}-{suspect.verdict.kind}"
        record = self._find(suspect.cause) if suspect.cause else self._like(group, suspect.case)
        if record:
            record.occurrences += 1
        # Some repeats of an unexplained cause are minimized, in case one is a new bug in disguise.
        sampled = record and group and record.occurrences in (4, 16, 64, 256, 1024, 4096)
        queue = [r for r in self.records if r.group == group and r.is_provisional and r.suspect]
        if len(queue) >= _LONGEST_QUEUE:  # A new bug that is passed over now will come again.
            queue[0].occurrences += not record
        elif record is None or sampled:
            id_ = suspect.cause or f"{group}-{digest(suspect.case)[:8]}-new"
            if not self._find(id_):
                self.records.append(Record(id_, group, now, int(not record), suspect=suspect))
        elif not group and _deserves_triage(record, suspect):
            record.suspect, record.stage, record.progress = suspect, "confirm", None
            record.attempts += 1

    def waiting(self, busy: list[Record]) -> list[Record]:
        """Those that need a lane, most urgent first. Unexplained ones go one a group at a time."""
        groups = {record.group for record in busy}
        found = []
        for record in sorted(self.records, key=lambda record: record.finding is None):
            if record.suspect and not any(record is other for other in busy):
                if record.group is None or record.group not in groups:
                    found.append(record)
                groups.add(record.group)
        return sorted(found, key=lambda r: (r.stage, r.suspect and rank(r.suspect.verdict.kind)))

    def confirmed(self, record: Record, suspect: Suspect, result: Finding | Unconfirmed) -> None:
        if isinstance(result, Finding):
            _offer(record, result)
        if record.suspect is suspect:
            record.stage = "minimize"
            record.suspect = suspect if isinstance(result, Finding) else None

    def shrunk(self, record: Record, suspect: Suspect, shrunk: Shrunk) -> None:
        """If the small case fails only in a warm fork, the large one stays as the finding."""
        result = shrunk.result
        if isinstance(result, Finding):
            _offer(record, result)
        if record.suspect is suspect:
            record.progress = shrunk.unfinished
            record.suspect = suspect if shrunk.unfinished else None
        self._identify(record)

    def paused(self, record: Record, suspect: Suspect, progress: Progress) -> None:
        if record.suspect is suspect:
            record.progress = progress

    def abandoned(self, record: Record, suspect: Suspect) -> None:
        """Its triage ended in a harness error. Whatever was confirmed before still stands."""
        if record.suspect is suspect:
            record.suspect = record.progress = None
        self._identify(record)

    def drop(self, record: Record) -> None:
        self.records = [other for other in self.records if other is not record]

    def _identify(self, record: Record) -> None:
        if not (record.is_provisional and record.suspect is None and record.finding):
            return
        record.id = unexplained_id(record.finding.case, record.finding.kind)
        finding = record.finding = msgspec.structs.replace(record.finding, id=record.id)
        record.occurrences = max(
            record.occurrences, int(not self._like(record.group, finding.case, record))
        )
        # Whichever needs the fewest features stands for all that need those and more.
        for other in sorted(self.records, key=lambda r: r.is_provisional):
            case = other.finding.case if other.finding else other.suspect and other.suspect.case
            if other.group != record.group or not case or (other.is_provisional and other.finding):
                continue
            if keeper := self._like(other.group, case, other):
                keeper.occurrences += other.occurrences
                keeper.first_seen_cpu_seconds = min(
                    keeper.first_seen_cpu_seconds, other.first_seen_cpu_seconds
                )
                if other.finding and other.id == keeper.id:
                    _offer(keeper, other.finding)
                self.drop(other)

    def _find(self, id_: str) -> Record | None:
        return next((record for record in self.records if record.id == id_), None)

    def _like(self, group: str | None, case: Case, but: Record | None = None) -> Record | None:
        for record in self.records:
            settled = record.group == group and not record.is_provisional and record is not but
            if settled and record.finding and features(record.finding.case) <= features(case):
                return record
        return None


def _size(case: Case) -> int:
    return len(case.steps) + sum(len(function.body) for function in case.functions.values())


def _is_bulky(finding: Finding) -> bool:
    tidy = TARGETS[finding.target].tidy_lines
    too_long = tidy is not None and len(finding.reproducer.splitlines()) > tidy
    return too_long or _size(finding.case) > _BULKY_NODES


def _deserves_triage(record: Record, suspect: Suspect) -> bool:
    kinds = [record.finding.kind] if record.finding else []
    kinds += [record.suspect.verdict.kind] if record.suspect else []
    worst, new = min(map(rank, kinds), default=None), rank(suspect.verdict.kind)
    if worst is not None and new != worst:
        return new < worst
    if record.suspect and record.stage == "minimize":  # A far smaller case saves most of the runs.
        best = record.progress.best if record.progress else record.suspect
        return _size(best.case) > max(3 * _size(suspect.case), _BULKY_NODES)
    if record.suspect or record.attempts >= _MOST_ATTEMPTS:
        return False
    if record.finding is None or _size(record.finding.case) > _BULKY_NODES:
        return True  # Some cases cannot be made small, though another with the same cause can.
    # A small case is long for the helpers that it needs, so only one that needs less can beat it.
    return _is_bulky(record.finding) and not features(record.finding.case) <= features(suspect.case)


def _offer(record: Record, new: Finding) -> None:
    def badness(finding: Finding) -> tuple[int, bool, int]:
        return rank(finding.kind), not finding.minimized, len(finding.reproducer.splitlines())

    if record.finding is None or badness(new) <= badness(record.finding):
        record.finding = msgspec.structs.replace(new, id=record.id)
