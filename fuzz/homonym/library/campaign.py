"""The coordinator of a library's campaign: first each case alone, then histories, and triage."""

import shutil
import time
import tokenize
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from homonym.campaign.lanes import Lanes, Reply
from homonym.campaign.summary import Listed, Summary
from homonym.case.files import digest, write_whole
from homonym.errors import BadInput, HomonymError
from homonym.library import ledger, schedule
from homonym.library.account import account
from homonym.library.alone import Alone, Surveyed, Unusable, survey
from homonym.library.blame import Blamed, Suspect, blame
from homonym.library.execute import Run
from homonym.library.file import Opened
from homonym.library.finding import Finding, confirm
from homonym.library.history import History, cases, save
from homonym.library.judge import Examination, examine
from homonym.library.minimize import shrink
from homonym.library.state import Record, resumed, write_state
from homonym.run.runner import TOO_SLOW
from homonym.triage.confirm import Unconfirmed
from homonym_oracles.verdict import rank

_TICK_SECONDS = 0.25
_SAVE_SECONDS = 5
_HISTORY_GRACE_SECONDS = 2
_TRIAGE_GRACE_SECONDS = 6
_MOST_ERRORS_IN_A_ROW = 20


@dataclass(frozen=True)
class _Surveying:
    case: str


@dataclass(frozen=True)
class _Examining:
    history: History


@dataclass(frozen=True)
class _Blaming:
    """A history is counted, and done, only once its failure has a cause."""

    history: History
    examination: Examination
    run: Run


@dataclass(frozen=True)
class _Triaging:
    record: Record
    suspect: Suspect


class Campaign:
    def __init__(
        self, folder: Path, lanes: Lanes, opened: Opened, python: str, seed: int | None
    ) -> None:
        self.folder, self.lanes, self.library = folder, lanes, opened.library
        self.state = resumed(folder, opened, python)
        self.state.seed = self.state.seed if seed is None else seed
        self.pairs: list[schedule.Lookalikes] | None = None  # None until every case has run alone.
        self._unsurveyed = [case for case in self.library.cases if case not in self.state.alone]
        self._histories: Iterator[History] = iter(())
        self._failed: list[_Blaming] = []
        self._errors: list[str] = []
        self._errors_in_a_row = self._started = 0
        self._out_of_time = False  # For minimizing.
        self._own_cpu = self._saved = 0.0
        self._written: dict[str, Finding | None] = {r.id: None for r in self.state.records}
        with tokenize.open(self.library.path) as file:
            self._source = file.read()

    def run(
        self, deadline: float, most: float, stopping: Callable[[], bool], tick: Callable[[], None]
    ) -> None:
        """Until `deadline` on the monotonic clock, or until `most` more histories have run."""
        try:
            while not stopping() and self._errors_in_a_row < _MOST_ERRORS_IN_A_ROW:
                left = deadline - time.monotonic()
                while len(self.lanes.running) < self.lanes.count and self._start(left, most):
                    pass
                triage = self._under_way(_Blaming) + self._under_way(_Triaging)
                grace = _TRIAGE_GRACE_SECONDS if triage else _HISTORY_GRACE_SECONDS
                if not self.lanes.running or left < -grace:
                    break
                if reply := self.lanes.reply(_TICK_SECONDS):
                    self._receive(reply)
                tick()
        finally:
            self._save()

    def summary(self) -> Summary:
        state, records = self.state, self.state.records
        listed = [
            Listed(r.finding, self._place(r.id), r.occurrences, r.first_seen_cpu_seconds)
            for r in records
            if r.finding
        ]
        unblamed = len(self._failed) + len(self._under_way(_Blaming))
        summary = Summary(
            targets={self.library.name: state.totals},
            findings=sorted(listed, key=lambda item: rank(item.finding.kind)),
            cpu_seconds=state.cpu_seconds,
            unconfirmed=sum(not r.finding and not r.suspect for r in records),
            waiting=unblamed + sum(not r.finding and bool(r.suspect) for r in records),
            unfinished=len(self._under_way(_Examining)),
            seed=state.seed,
            out=self.folder,
            errors=self._errors,
        )
        account(summary, self.library.cases, state, self.pairs)
        return summary

    def _under_way(self, sort: type) -> list[Any]:
        return [tag for tag in self.lanes.running if isinstance(tag, sort)]

    def _place(self, id_: str) -> Path:
        return self.folder / "findings" / id_

    def _alone(self, history: History) -> dict[str, Alone]:
        return {case: self.state.alone[case] for case in cases(history)}

    def _start(self, left: float, most: float) -> bool:
        if self._start_triage(left):
            return True
        if left <= 0:
            return False
        if self._unsurveyed:
            case = self._unsurveyed.pop(0)
            self.lanes.submit(_Surveying(case), survey, self.library, case)
            return True
        if self._under_way(_Surveying) or self._started >= most:
            return False
        history = self._next_history()
        if history:
            self._started += 1
            self.lanes.submit(
                _Examining(history), examine, self.library, history, self._alone(history)
            )
        return bool(history)

    def _next_history(self) -> History | None:
        state = self.state
        if self.pairs is None:
            usable = (c for c in self.library.cases if c in state.alone and c not in state.unusable)
            alone = {case: state.alone[case] for case in usable}
            self.pairs = schedule.lookalikes(alone)
            if any(seen.compiles for seen in alone.values()):
                self._histories = schedule.histories(alone, self.pairs, state.seed)
        for history in self._histories:
            if state.unusable.keys() & cases(history):  # One has turned out to vary: plan anew.
                self.pairs = None
                return self._next_history()
            if digest(history) not in state.done:
                return history
        return None

    def _start_triage(self, left: float) -> bool:
        """A first confirmation comes before blame, and blame before minimizing."""
        busy = [tag.record for tag in self._under_way(_Triaging)]
        idle = [r for r in self.state.records if r.suspect and not any(r is b for b in busy)]
        idle = [r for r in idle if not (self._out_of_time and r.stage == "minimize")]
        record = min(idle, key=lambda r: r.stage != "confirm", default=None)
        if self._failed and not (record and record.stage == "confirm"):
            tag = self._failed.pop(0)
            arguments = (tag.history, tag.run, self._alone(tag.history), self.state.steady)
            self.lanes.submit(tag, blame, self.library, *arguments)
            return True
        if not (record and record.suspect) or (left <= 2 and record.finding):
            return False
        given = (self.library, record.suspect, self._alone(record.suspect.history))
        if record.stage == "minimize":
            self.lanes.submit(_Triaging(record, record.suspect), shrink, *given, left)
        else:
            thorough = record.stage == "settle"
            self.lanes.submit(_Triaging(record, record.suspect), confirm, *given, thorough)
        return True

    def _receive(self, reply: Reply) -> None:
        tag, value = reply.tag, reply.value
        self.state.cpu_seconds += reply.cpu_seconds
        if isinstance(value, BadInput):
            raise value
        self._errors_in_a_row = self._errors_in_a_row + 1 if isinstance(value, HomonymError) else 0
        if isinstance(value, HomonymError):
            self.state.totals.harness_errors += 1
            self._errors = [*self._errors[:4], str(value)]
            if isinstance(tag, _Triaging):
                tag.record.suspect = None
        elif isinstance(tag, _Surveying):
            self._surveyed(tag.case, value)
        elif isinstance(tag, _Examining):
            examination, run = value
            if run:
                self._failed.append(_Blaming(tag.history, examination, run))
            else:
                self._count(tag.history, examination)
        elif isinstance(tag, _Blaming):
            self._blamed(tag, value)
        elif tag.record.suspect is tag.suspect:
            self._triaged(tag.record, tag.suspect, value)
        if not isinstance(tag, _Examining) or time.monotonic() > self._saved + _SAVE_SECONDS:
            self._save()

    def _surveyed(self, case: str, surveyed: Surveyed) -> None:
        self.state.note_sources(surveyed.sources)
        if isinstance(surveyed.result, Alone):
            self.state.alone[case] = surveyed.result
        else:
            self.state.unusable[case] = surveyed.result

    def _count(self, history: History, examination: Examination) -> None:
        self.state.done.add(digest(history))
        self.state.compared.update(examination.compared)
        examination.add_to(self.state.totals)

    def _blamed(self, tag: _Blaming, blamed: Blamed) -> None:
        self._count(tag.history, tag.examination)
        self.state.steady |= blamed.steady
        for case, unusable in blamed.unusable.items():
            self._set_aside(case, unusable)
        for suspect in blamed.suspects:
            if suspect.case not in self.state.unusable:
                ledger.note(self.state.records, suspect, self._cpu_seconds())

    def _set_aside(self, case: str, unusable: Unusable) -> None:
        self.state.unusable[case] = unusable
        ledger.withdraw(self.state.records, case)

    def _triaged(self, record: Record, suspect: Suspect, value: Any) -> None:
        if isinstance(value, Finding):
            ledger.confirmed(self.state.records, record, value)
        elif isinstance(value, Unusable):
            assert suspect.case is not None
            self._set_aside(suspect.case, value)
        elif isinstance(value, Unconfirmed):
            record.suspect = None  # If only the small history fails to, the large one stays.
            if not record.finding:
                self._unconfirmed(record, suspect, value)
        else:
            record.suspect, runs, finished = value
            record.runs += runs
            record.stage = "settle" if finished else "minimize"
            self._out_of_time |= not finished

    def _unconfirmed(self, record: Record, suspect: Suspect, result: Unconfirmed) -> None:
        if suspect.verdict.kind == "hang" and result.statuses == [0]:
            self.state.totals.skip(TOO_SLOW)
            ledger.drop(self.state.records, record)
            return
        folder = self.folder / "unconfirmed" / record.id
        folder.mkdir(parents=True, exist_ok=True)
        save(suspect.history, folder / "case.json")
        write_whole(folder / "repro.py", result.reproducer)
        notes = f"{suspect.verdict}\ncold statuses: {result.statuses}\n{result.output}"
        write_whole(folder / "notes.txt", notes)

    def _cpu_seconds(self) -> float:
        now = time.process_time()
        self.state.cpu_seconds += now - self._own_cpu
        self._own_cpu = now
        return self.state.cpu_seconds

    def _save(self) -> None:
        """The state first: a folder that a kill leaves unwritten is written on resuming."""
        self._cpu_seconds()
        write_state(self.folder, self.state)
        findings = {record.id: record.finding for record in self.state.records if record.finding}
        for id_ in self._written.keys() - findings.keys():
            shutil.rmtree(self._place(id_), ignore_errors=True)
        for id_, finding in findings.items():
            if self._written.get(id_) is not finding:
                finding.write(self._place(id_), self._source)
        self._written, self._saved = {**findings}, time.monotonic()
