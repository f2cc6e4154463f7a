"""The coordinator: draws cases, hands out work, and records what comes back."""

import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from homonym.campaign.lanes import Lanes, Reply
from homonym.campaign.ledger import Ledger, Record
from homonym.campaign.store import State, Store, Totals
from homonym.campaign.summary import Listed, Summary
from homonym.campaign.supply import Supply
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.errors import BadInput, HomonymError
from homonym.run.runner import TOO_SLOW, Meaningless, Skipped
from homonym.run.toolchain import Description
from homonym.targets.registry import TARGETS
from homonym.triage.blame import Suspect
from homonym.triage.confirm import Unconfirmed, confirm
from homonym.triage.finding import Finding
from homonym.triage.tasks import Examination, Shrunk, examine, shrink
from homonym_oracles.verdict import rank

_TICK_SECONDS = 0.25
_CASE_GRACE_SECONDS = 2
_TRIAGE_GRACE_SECONDS = 6
_TRIAGE_SHARE, _MINIMIZE_SECONDS = 1 / 3, 10
_STEER_AFTER = 3  # Occurrences, so that a cause has a few chances to show a worse symptom.
_STEERED_SHARE, _BROADLY_STEERED_SHARE = 0.8, 0.4
_MOST_ERRORS_IN_A_ROW = 20


@dataclass(frozen=True)
class Budget:
    """For this invocation."""

    deadline: float = math.inf  # On the monotonic clock.
    cases: float = math.inf


@dataclass(frozen=True)
class _Fuzzing:
    case: Case
    index: int | None
    digest: str


@dataclass(frozen=True)
class _Triaging:
    record: Record
    suspect: Suspect
    stage: str


class Campaign:
    def __init__(
        self, store: Store, lanes: Lanes, targets: dict[str, Description], seed: int | None
    ) -> None:
        self.store, self.lanes = store, lanes
        self.state = store.state() or State(random.SystemRandom().randrange(2**32))
        self.state.seed = self.state.seed if seed is None else seed
        self.ledger = Ledger(store.records())
        for name, description in targets.items():
            totals = self.state.targets.setdefault(name, Totals(description))
            if totals.description.fingerprint != description.fingerprint:
                raise BadInput(
                    f"{store.folder}: this campaign ran {name} on another toolchain or preload; "
                    "choose a new --out"
                )
        self.supplies = {
            name: Supply(
                TARGETS[name], self.state.seed, self.state.next_index.get(self._key(name), 0)
            )
            for name in targets
        }
        self.spent = dict.fromkeys(targets, 0.0)  # CPU seconds, which the targets share evenly.
        self.started = 0
        self.errors: list[str] = []
        self._checked: set[str] = set()
        self._errors_in_a_row = 0
        self._own_cpu = 0.0
        self._written: dict[str, Finding] = {}
        self._save()

    def run(self, budget: Budget, stopping: Callable[[], bool], tick: Callable[[], None]) -> None:
        length = budget.deadline - time.monotonic()
        while not stopping() and self._errors_in_a_row < _MOST_ERRORS_IN_A_ROW:
            left = budget.deadline - time.monotonic()
            while len(self.lanes.running) < self.lanes.count and self._start(budget, left, length):
                pass
            grace = _TRIAGE_GRACE_SECONDS if self._triaging() else _CASE_GRACE_SECONDS
            if not self.lanes.running or left < -grace:
                break
            if reply := self.lanes.reply(_TICK_SECONDS):
                self._receive(reply)
            tick()
        self._save()

    def summary(self) -> Summary:
        records = self.ledger.records
        listed = [
            Listed(
                r.finding, self.store.finding_folder(r.id), r.occurrences, r.first_seen_cpu_seconds
            )
            for r in records
            if r.finding
        ]
        return Summary(
            targets=self.state.targets,
            findings=sorted(listed, key=lambda item: rank(item.finding.kind)),
            cpu_seconds=self.state.cpu_seconds,
            unconfirmed=sum(not r.finding and not r.suspect for r in records),
            waiting=sum(not r.finding and bool(r.suspect) for r in records),
            unchecked=[
                f"{name} checked no call" for name in self.supplies if name not in self._checked
            ],
            unfinished=sum(isinstance(tag, _Fuzzing) for tag in self.lanes.running),
            seed=self.state.seed,
            out=self.store.folder,
            errors=self.errors,
        )

    def _key(self, target: str) -> str:
        return f"{target} {self.state.seed}"

    def _triaging(self) -> list[Record]:
        return [tag.record for tag in self.lanes.running if isinstance(tag, _Triaging)]

    def _start(self, budget: Budget, left: float, length: float) -> bool:
        """Triage gets half the lanes, and all of them towards the end.

        Until then, a finding that shows no failure yet is minimized only with CPU to spare.
        """
        fuzzing = left > 0 and self.started < budget.cases
        early = fuzzing and left >= length / 3
        share = self.lanes.count // 2 if early else self.lanes.count
        spare = self.state.cpu_seconds * _TRIAGE_SHARE - self.state.triage_cpu_seconds
        busy = self._triaging()
        for record in self.ledger.waiting(busy):
            assert record.suspect
            target = record.suspect.case.target
            if target not in self.supplies or not self._has_room(target):
                continue
            tag = _Triaging(record, record.suspect, record.stage)
            if record.stage == "confirm" and (left > 0 or not record.finding):
                self.lanes.submit(tag, confirm, record.suspect, False)
                return True
            minor = rank(record.suspect.verdict.kind) > rank("rejected")
            if early and minor and spare < _MINIMIZE_SECONDS:
                continue
            if record.stage == "minimize" and len(busy) < max(share, 1) and left > 2:
                self.lanes.submit(tag, shrink, record.suspect, left, record.runs)
                return True
        open_ = [name for name in self.supplies if fuzzing and self._has_room(name)]
        if open_:
            self._start_case(min(open_, key=self.spent.__getitem__))
        return bool(open_)

    def _has_room(self, target: str) -> bool:
        """Lanes that use a GPU share its memory."""
        most = self.state.targets[target].description.most_lanes or self.lanes.count
        cases = (t.case if isinstance(t, _Fuzzing) else t.suspect.case for t in self.lanes.running)
        return sum(case.target == target for case in cases) < most

    def _start_case(self, name: str) -> None:
        under_way = [tag for tag in self.lanes.running if isinstance(tag, _Fuzzing)]
        while True:
            case, index = self.supplies[name].next()
            key = digest(case)
            if not self.store.has_run(key) and all(tag.digest != key for tag in under_way):
                break
        case = replace(case, remedies=self._steering(name, key))
        findings = (record.finding for record in self.ledger.records)
        escalated = {f.id for f in findings if f and f.kind == "wrong-result" and f.minimized}
        self.started += 1
        self.spent[name] += 0.01  # So that lanes that start together take different targets.
        self.lanes.submit(_Fuzzing(case, index, key), examine, case, escalated)

    def _steering(self, target: str, key: str) -> tuple[str, ...]:
        """Most cases run with the remedies of the causes found, to see what those were hiding."""
        found = {r.id for r in self.ledger.records if r.finding and r.occurrences >= _STEER_AFTER}
        draw = random.Random(key).random()
        return tuple(
            cause.remedy
            for cause in TARGETS[target].causes
            if cause.remedy
            and cause.id in found
            and draw < (_BROADLY_STEERED_SHARE if cause.broad else _STEERED_SHARE)
        )

    def _receive(self, reply: Reply) -> None:
        tag, value = reply.tag, reply.value
        self.state.cpu_seconds += reply.cpu_seconds
        if isinstance(tag, _Fuzzing):
            self.spent[tag.case.target] += reply.cpu_seconds
            self._examined(tag.case, value)
            self._save(tag.digest)
        else:
            self.state.triage_cpu_seconds += reply.cpu_seconds
            self._triaged(tag, value)
            self._save()

    def _examined(self, case: Case, result: Examination | HomonymError) -> None:
        totals = self.state.targets[case.target]
        if isinstance(result, Skipped):
            totals.skip(str(result))
        elif isinstance(result, Meaningless):
            totals.discarded += 1
            self.started -= 1
        elif isinstance(result, HomonymError):
            self._error(case, result)
        else:
            self._errors_in_a_row = 0
            totals.add(result)
            if result.suspects or result.counts.get("calls"):
                self._checked.add(case.target)
            self.supplies[case.target].learn(replace(case, remedies=()), result.symbols)
            self.state.triage_cpu_seconds += result.triage_cpu_seconds
            for suspect in result.suspects:
                self.ledger.note(suspect, self._cpu_seconds())

    def _triaged(self, tag: _Triaging, value: object) -> None:
        record, suspect = tag.record, tag.suspect
        if isinstance(value, HomonymError):
            self._error(suspect.case, value)
            self.ledger.abandoned(record, suspect)
        elif isinstance(value, Shrunk):
            self.ledger.shrunk(record, suspect, value)
        elif isinstance(value, Finding | Unconfirmed):
            self.ledger.confirmed(record, suspect, value)
        if isinstance(value, Unconfirmed) and not record.finding:
            if suspect.verdict.kind == "hang" and value.statuses == [0]:
                self.state.targets[suspect.case.target].skip(TOO_SLOW)
                self.ledger.drop(record)
            else:
                notes = f"{suspect.verdict}\ncold statuses: {value.statuses}\n{value.output}"
                files = {"repro.py": value.reproducer, "notes.txt": notes}
                self.store.keep("unconfirmed", suspect.case, files)

    def _error(self, case: Case, error: HomonymError) -> None:
        self.state.targets[case.target].harness_errors += 1
        self._errors_in_a_row += 1
        self.errors = [*self.errors[:4], str(error)]
        self.store.keep("errors", case, {"error.txt": str(error)})

    def _cpu_seconds(self) -> float:
        now = time.process_time()
        self.state.cpu_seconds += now - self._own_cpu
        self._own_cpu = now
        return self.state.cpu_seconds

    def _save(self, done: str | None = None) -> None:
        """The database first: a folder that a kill leaves unwritten is written on resuming."""
        self._cpu_seconds()
        under_way = [tag for tag in self.lanes.running if isinstance(tag, _Fuzzing)]
        for name, supply in self.supplies.items():
            open_ = [t.index for t in under_way if t.case.target == name and t.index is not None]
            self.state.next_index[self._key(name)] = min(open_, default=supply.index)
        self.store.commit(self.state, self.ledger.records, done)
        for record in self.ledger.records:
            if record.finding and self._written.get(record.id) is not record.finding:
                record.finding.write(self.store.finding_folder(record.id))
                self._written[record.id] = record.finding
