"""A library's campaign: first each case alone, then histories, and triage."""

import shutil
import time
import tokenize
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from homonym.campaign.coordinator import Budget, Coordinator
from homonym.campaign.lanes import Pool, Reply
from homonym.campaign.store import RUN_AGAIN, finding_folder, retire, set_aside
from homonym.campaign.summary import Summary
from homonym.case.files import digest, write_whole
from homonym.errors import BadInput, HomonymError
from homonym.library import ledger, schedule
from homonym.library.account import account
from homonym.library.alone import Alone, Surveyed, Unusable, survey
from homonym.library.blame import Blamed, Suspect, blame
from homonym.library.execute import Run
from homonym.library.file import Opened
from homonym.library.finding import Finding, confirm
from homonym.library.history import History, cases, load, save
from homonym.library.judge import Examination, examine
from homonym.library.minimize import shrink
from homonym.library.state import Record, State, read_state, resumed, write_state
from homonym.run.runner import TOO_SLOW
from homonym.triage.confirm import Unconfirmed
from homonym.triage.folder import is_edited, is_whole

_SAVE_SECONDS = 5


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


_Tag = _Surveying | _Examining | _Blaming | _Triaging


class LibraryCampaign(Coordinator):
    """What it counts as cases are histories."""

    state: State

    def __init__(
        self, folder: Path, lanes: Pool, opened: Opened, python: str, seed: int | None
    ) -> None:
        self.library = opened.library
        super().__init__(folder, lanes, {self.library.name: opened.description})
        self.state = resumed(folder, opened, python)
        self.state.seed = self.state.seed if seed is None else seed
        self._pairs: list[schedule.Lookalikes] | None = None  # Until every case has run alone.
        self._unsurveyed = [case for case in self.library.cases if case not in self.state.alone]
        self._histories: Iterator[History] = iter(())
        # What ended in a harness error was never marked as done, and so runs again.
        self.state.totals.harness_errors = 0
        kept = {file.parent: load(file) for file in sorted(folder.glob("unconfirmed/*/case.json"))}
        self._kept = {k: h for k, h in kept.items() if self.state.usable.keys() >= {*cases(h)}}
        self._again: list[History] = [*self._kept.values()]  # And those whose lanes die.
        self._failed: list[_Blaming] = []
        self._out_of_time = False  # For minimizing.
        self._saved = 0.0
        self._written: dict[str, Finding | None] = {
            r.id: r.finding if is_whole(finding_folder(self.folder, r.id)) else None
            for r in self.state.records
        }
        with tokenize.open(self.library.path) as file:
            self._source = file.read()

    def status(self, summary: Summary) -> str:
        state = self.state
        alone = len({*state.alone, *state.unusable})
        return f"{alone} of {len(state.cases)} cases run alone, {state.totals.cases} histories"

    def _summary(self) -> Summary:
        summary = account(self.folder, self.state, self._pairs)
        summary.waiting += len(self._failed) + len(self._under_way(_Blaming))
        summary.unfinished = len(self._again) + len(self._under_way(_Examining))
        return summary

    def _under_way(self, sort: type) -> list[Any]:
        return [tag for tag in self.lanes.running if isinstance(tag, sort)]

    def _is_triage(self, tag: _Tag) -> bool:
        return isinstance(tag, _Blaming | _Triaging)

    def _identity(self, tag: _Tag) -> Hashable:
        if isinstance(tag, _Triaging):
            return tag.record.id
        return tag.history if isinstance(tag, _Blaming) else tag

    def _take_back(self, tag: _Tag) -> None:
        """A suspect stays in its record until its triage is over."""
        if isinstance(tag, _Surveying):
            self._unsurveyed.insert(0, tag.case)
        elif isinstance(tag, _Examining):
            self._again.append(tag.history)
        elif isinstance(tag, _Blaming):
            self._failed.insert(0, tag)

    def _alone(self, history: History) -> dict[str, Alone]:
        return {case: self.state.alone[case] for case in cases(history)}

    def _start(self, budget: Budget, left: float) -> bool:
        if self._start_triage(left):
            return True
        if left <= 0:
            return False
        if self._unsurveyed:
            case = self._unsurveyed.pop(0)
            self.lanes.submit(_Surveying(case), survey, self.library, case)
            return True
        history = self._again.pop() if self._again else None
        if not (history or self._under_way(_Surveying)) and self.started < budget.cases:
            history = self._next_history()
            self.started += bool(history)
        if history:
            alone = self._alone(history)
            self.lanes.submit(_Examining(history), examine, self.library, history, alone)
        return bool(history)

    def _next_history(self) -> History | None:
        state = self.state
        if self._pairs is None:
            alone = state.usable
            self._pairs = schedule.lookalikes(alone)
            if any(seen.compiles for seen in alone.values()):
                self._histories = schedule.histories(alone, self._pairs, state.seed)
        for history in self._histories:
            if state.unusable.keys() & cases(history):  # One has turned out to vary: plan anew.
                self._pairs = None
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

    def _record(self, reply: Reply) -> None:
        tag, value = reply.tag, reply.value
        if isinstance(value, BadInput):
            self._save()
            raise value
        if isinstance(value, HomonymError):
            self.state.totals.harness_errors += 1
            self._note_error(value)
            if isinstance(tag, _Triaging):
                tag.record.suspect = None
                if not tag.record.finding:
                    self._keep(tag.record, tag.suspect, {"error.txt": str(value)})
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
        for folder in [folder for folder, kept in self._kept.items() if kept == history]:
            del self._kept[folder]  # This run now speaks for it.
            set_aside(folder, self.folder / RUN_AGAIN)
            for record in self.state.records.copy():
                if record.id == folder.name and not (record.finding or record.suspect):
                    ledger.drop(self.state.records, record)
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
                ledger.note(self.state.records, suspect, self._spent().cpu_seconds)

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
        notes = f"{suspect.verdict}\ncold statuses: {result.statuses}\n{result.output}"
        self._keep(record, suspect, {"repro.py": result.reproducer, "notes.txt": notes})

    def _keep(self, record: Record, suspect: Suspect, texts: dict[str, str]) -> None:
        folder = self.folder / "unconfirmed" / record.id
        folder.mkdir(parents=True, exist_ok=True)
        save(suspect.history, folder / "case.json")
        for name, text in texts.items():
            write_whole(folder / name, text)

    def _reload(self) -> None:
        self.state = read_state(self.folder) or self.state

    def _save(self) -> None:
        self._spent()
        write_state(self.folder, self.state)
        findings = {record.id: record.finding for record in self.state.records if record.finding}
        for id_ in self._written.keys() - findings.keys():
            if is_edited(folder := finding_folder(self.folder, id_)):
                retire(self.folder, id_)
            shutil.rmtree(folder, ignore_errors=True)
        for id_, finding in findings.items():
            if self._written.get(id_) is not finding:
                finding.write(finding_folder(self.folder, id_), self._source)
        self._written, self._saved = {**findings}, time.monotonic()
