"""One record for each cause: which suspects are repeats, and which deserve triage. No I/O."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from homonym.case.files import digest
from homonym.case.model import Case
from homonym.programs.kinds import program_of
from homonym.targets.registry import TARGETS
from homonym.triage.confirm import Unconfirmed
from homonym.triage.finding import Finding
from homonym.triage.first_look import Look
from homonym.triage.identity import Identity, Seen
from homonym.triage.shrink import Progress, Repeat, Shrunk
from homonym.triage.suspect import Suspect
from homonym_corpus.catalogue import catalogue
from homonym_oracles.verdict import rank

Stage = Literal["confirm", "minimize"]
_MOST_ATTEMPTS = 4
_BULKY_NODES = 40
_LONGEST_QUEUE = 12  # Of suspects of one group.
# Which repeats are reduced, in case one is a new bug in disguise: more, where no experiment told.
_SAMPLED = frozenset(8**n for n in range(1, 8))
_SAMPLED_IF_PRESUMED = frozenset(2**n for n in range(1, 24))


class CauseRecord(msgspec.Struct):
    id: str
    group: str | None  # Target and kind, for a cause that no patch cures and for a sample.
    first_seen_cpu_seconds: float
    occurrences: int = 1
    finding: Finding | None = None
    suspect: Suspect | None = None  # Waiting for, or in, `stage`.
    stage: Stage = "confirm"
    attempts: int = 1
    progress: Progress | None = None  # Of minimizing `suspect`.
    variants: list[Identity] = []  # Reduced repeats with other features or other switches.

    @property
    def is_provisional(self) -> bool:
        """A cause that no patch cures has no identity until it has been minimized."""
        return self.group is not None and self.id.endswith("-new")

    @property
    def is_sample(self) -> bool:
        """Its suspect has been counted as a repeat, and is only reduced to make sure."""
        return self.suspect is not None and self.suspect.repeats is not None


class Ledger:
    def __init__(self, records: list[CauseRecord]) -> None:
        self.records = sorted(records, key=lambda record: record.first_seen_cpu_seconds)

    def seen(self, target: str) -> Seen:
        return [
            (record.id, identity)
            for record in self.records
            if record.group and not record.is_provisional and record.finding
            for identity in (record.finding.identity, *record.variants)
            if identity.target == target
        ]

    def note(self, suspect: Suspect, now: float, occurrences: int = 1) -> None:
        record = self._find(suspect.cause or suspect.repeats)
        if record is None:
            self._open(replace(suspect, repeats=None), now, occurrences)
            return
        record.occurrences += occurrences
        if suspect.cause and _deserves_triage(record, suspect):
            record.suspect, record.stage, record.progress = suspect, "confirm", None
            record.attempts += 1
        elif _is_sampled(record, suspect):
            self._open(replace(suspect, repeats=record.id), now, 0)

    def waiting(self, busy: list[CauseRecord]) -> list[CauseRecord]:
        """Those that need a job, most urgent first.

        Those of a group go one at a time, since each may turn out to be what the next repeats.
        """
        groups = {record.group for record in busy}
        found = []
        for record in sorted(self.records, key=_turn):
            if record.suspect and not any(record is other for other in busy):
                if record.group is None or record.group not in groups:
                    found.append(record)
                groups.add(record.group)
        return sorted(found, key=lambda r: (r.stage, r.suspect and rank(r.suspect.verdict.kind)))

    def looked(self, record: CauseRecord, suspect: Suspect, look: Look) -> None:
        result, now = look.result, look.suspect
        if isinstance(result, Finding):
            _offer(record, result)
        if record.suspect is not suspect:
            return
        if now.repeats or now.cause != suspect.cause:  # It belongs to another record.
            record.suspect = None
            if record.finding is None:
                self.drop(record)
            self.note(
                now, record.first_seen_cpu_seconds, 1 if record.finding else record.occurrences
            )
        elif isinstance(result, Unconfirmed) or (result and result.minimized):
            record.suspect = None
        else:
            record.suspect, record.stage = now, "minimize"

    def repeated(self, record: CauseRecord, suspect: Suspect, repeat: Repeat) -> None:
        keeper = self._find(repeat.of)
        if record.suspect is not suspect:
            return
        if keeper is None:  # It has been merged meanwhile, so the small case starts again.
            record.suspect, record.progress = repeat.suspect, None
        elif record.finding and record.finding.minimized:
            record.suspect = record.progress = None
        else:
            self._merge(record, keeper, repeat.identity)

    def shrunk(self, record: CauseRecord, suspect: Suspect, shrunk: Shrunk) -> None:
        """If the small case fails only in a warm fork, the large one stays as the finding."""
        result, was_sample = shrunk.result, record.is_sample
        if record.suspect is suspect:
            record.progress = shrunk.unfinished
            record.suspect = suspect if shrunk.unfinished else None
        if not isinstance(result, Finding):
            self._close(record, was_sample)
        elif shrunk.unfinished or (result.id == record.id and not record.is_provisional):
            _offer(record, result)
        else:
            self._settle(record, result, is_cured=shrunk.suspect.cause is not None)

    def paused(self, record: CauseRecord, suspect: Suspect, progress: Progress) -> None:
        if record.suspect is suspect:
            record.progress = progress

    def abandoned(self, record: CauseRecord, suspect: Suspect) -> None:
        """Its triage ended in a harness error. Whatever was confirmed before still stands."""
        was_sample = record.is_sample
        if record.suspect is suspect:
            record.suspect = record.progress = None
        self._close(record, was_sample)

    def drop(self, record: CauseRecord) -> None:
        self.records = [other for other in self.records if other is not record]

    def _open(self, suspect: Suspect, now: float, occurrences: int) -> None:
        if suspect.cause and not suspect.repeats:
            self.records.append(CauseRecord(suspect.cause, None, now, occurrences, suspect=suspect))
            return
        group = f"{suspect.case.target}-{suspect.verdict.kind}"
        id_ = f"{group}-{digest(suspect.case)[:8]}-new"
        is_sample = suspect.repeats is not None
        waiting = (r for r in self.records if r.group == group and r.is_provisional and r.suspect)
        queue = [record for record in waiting if record.is_sample == is_sample]
        if same := self._find(id_):
            same.occurrences += occurrences
        elif len(queue) >= _LONGEST_QUEUE:  # A new bug that is passed over now will come again.
            queue[0].occurrences += occurrences
        else:
            stage: Stage = "minimize" if suspect.repeats else "confirm"
            self.records.append(CauseRecord(id_, group, now, occurrences, None, suspect, stage))

    def _close(self, record: CauseRecord, was_sample: bool) -> None:
        """Its reduction gave no finding."""
        if was_sample:
            self.drop(record)
        elif record.is_provisional and record.finding and not record.suspect:
            finding = replace(record.finding, id=record.finding.identity.id)
            self._settle(record, finding, is_cured=False)

    def _settle(self, record: CauseRecord, finding: Finding, is_cured: bool) -> None:
        """Put a reduced finding in the record with its id, and merge in those it stands for."""
        keeper = self._find(finding.id)
        if keeper is None:
            group = None if is_cured else f"{finding.target}-{finding.kind}"
            keeper = CauseRecord(finding.id, group, record.first_seen_cpu_seconds, 0)
            self.records.append(keeper)
        _offer(keeper, finding)
        if record.is_provisional or not (record.finding and record.finding.minimized):
            self._merge(record, keeper)
        keeper.occurrences = max(keeper.occurrences, 1)
        if is_cured:
            return
        for lesser in [r for r in self.records if r.group and not r.is_provisional]:
            other = lesser.finding and lesser.finding.identity
            if other and lesser is not keeper and finding.identity.stands_for(other):
                self._merge(lesser, keeper, other)

    def _merge(
        self, record: CauseRecord, keeper: CauseRecord, identity: Identity | None = None
    ) -> None:
        known = [keeper.finding.identity, *keeper.variants] if keeper.finding else []
        if identity and not any(o.may_be_in(identity) and o.off == identity.off for o in known):
            keeper.variants.append(identity)
        keeper.occurrences += record.occurrences
        keeper.first_seen_cpu_seconds = min(
            keeper.first_seen_cpu_seconds, record.first_seen_cpu_seconds
        )
        self.drop(record)

    def _find(self, id_: str | None) -> CauseRecord | None:
        return next((record for record in self.records if record.id == id_), None)


def _turn(record: CauseRecord) -> tuple[bool, bool, bool]:
    """A sample of a cause with a name may wait for long, so it must hold up nothing."""
    is_named = record.suspect is not None and record.suspect.cause is not None
    return record.finding is None, record.is_sample, is_named


def _is_sampled(record: CauseRecord, suspect: Suspect) -> bool:
    entry = catalogue().get(record.id)
    if record.suspect or not record.finding or (entry and entry.status == "documented"):
        return False
    return record.occurrences in (_SAMPLED_IF_PRESUMED if suspect.is_presumed else _SAMPLED)


def _size(case: Case) -> int:
    return program_of(case).size


def _is_bulky(finding: Finding) -> bool:
    tidy = TARGETS[finding.target].tidy_lines
    too_long = tidy is not None and len(finding.reproducer.splitlines()) > tidy
    return too_long or _size(finding.case) > _BULKY_NODES


def _deserves_triage(record: CauseRecord, suspect: Suspect) -> bool:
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
    if record.finding and record.finding.found:  # The catalogue's case is as small as any.
        return False
    if record.finding is None or _size(record.finding.case) > _BULKY_NODES:
        return True  # Some cases cannot be made small, though another with the same cause can.
    # A small case is long for the helpers that it needs, so only one that needs less can beat it.
    needs, has = (program_of(each.case).features for each in (record.finding, suspect))
    return _is_bulky(record.finding) and not needs <= has


def _offer(record: CauseRecord, new: Finding) -> None:
    def badness(finding: Finding) -> tuple[int, bool, int]:
        return rank(finding.kind), not finding.minimized, len(finding.reproducer.splitlines())

    if record.finding is None or badness(new) <= badness(record.finding):
        record.finding = replace(new, id=record.id)
