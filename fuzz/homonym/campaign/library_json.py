"""Reads library.json, in which the first release kept the state of a `--library` campaign."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from homonym.campaign.ledger import CauseRecord
from homonym.campaign.store import LIBRARY_STATE, Hosted, State, Totals, require_format
from homonym.case.model import Workload
from homonym.errors import BadInput
from homonym.history.line import history_line
from homonym.programs.kinds import program_of
from homonym.programs.user import format_1
from homonym.programs.user.usage import Aside, EntryUse, Usage
from homonym.targets.switches import Guilt
from homonym.triage.finding import Finding
from homonym.triage.identity import patch_of
from homonym.triage.suspect import Suspect
from homonym.triage.title import title
from homonym_corpus.catalogue import catalogue
from homonym_oracles.verdict import Verdict


class _Suspect(msgspec.Struct):
    history: tuple[format_1.Fresh, ...]
    verdict: Verdict
    cause: str | None = None
    shared_name: str = ""

    def now(self, workload: Workload) -> Suspect:
        case = format_1.case_of(self.history, workload)
        return Suspect(case, self.verdict, self.cause, self.shared_name)


class _Finding(msgspec.Struct):
    suspect: _Suspect
    version: str
    python: str
    depth: str
    reproducer: str
    output: str
    failed_reruns: int
    reruns: int
    minimize_runs: int = 0
    minimized: bool = False

    def now(self, id_: str, workload: Workload) -> Finding:
        suspect, entry, patch = (
            self.suspect.now(workload),
            catalogue().get(id_),
            patch_of("numba", id_),
        )
        case, verdict = suspect.case, suspect.verdict
        kept = {name: getattr(self, name) for name in self.__struct_fields__[1:]}
        return Finding(
            id=id_,
            kind=verdict.kind,
            case=case,
            title=entry.title if entry else title(case, verdict, Guilt(), patch),
            patch=patch.name if patch else None,
            expected=verdict.expected,
            actual=verdict.actual,
            shared_name=suspect.shared_name,
            history=history_line(case.history, program_of(case)),
            step=verdict.step,
            failure_rate=self.failed_reruns / self.reruns,
            **kept,
        )


class _Record(msgspec.Struct):
    id: str
    first_seen_cpu_seconds: float
    suspect: _Suspect | None
    finding: _Finding | None = None
    occurrences: int = 1

    def now(self, workload: Workload) -> CauseRecord:
        held = self.finding.suspect if self.finding else self.suspect
        return CauseRecord(
            self.id,
            f"numba-{held.verdict.kind}" if held and not held.cause else None,
            self.first_seen_cpu_seconds,
            self.occurrences,
            self.finding.now(self.id, workload) if self.finding else None,
            self.suspect.now(workload) if self.suspect else None,
            "minimize" if self.finding else "confirm",
        )


class _Alone(msgspec.Struct):
    bodies: dict[str, str] = {}
    entries: dict[str, EntryUse] = {}


class _Versioned(msgspec.Struct):
    format: int


class _State(msgspec.Struct):
    seed: int
    totals: Totals
    identity: str
    cases: list[str]
    sources: dict[str, str]  # The library file comes first.
    alone: dict[str, _Alone] = {}
    unusable: dict[str, Aside] = {}
    compared: set[str] = set()
    records: list[_Record] = []
    cpu_seconds: float = 0
    seconds: float = 0


@dataclass(frozen=True)
class Migrated:
    state: State
    records: list[CauseRecord]
    usage: dict[str, Usage]


def read(folder: Path) -> Migrated:
    path = folder / LIBRARY_STATE
    try:
        data = path.read_bytes()
        require_format(path, msgspec.json.decode(data, type=_Versioned).format, 1)
        old = msgspec.json.decode(data, type=_State)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"{path}: is damaged: {error}") from None
    workload = Workload("library", tuple(old.sources)[:1])
    hosted = Hosted(
        workload,
        old.identity,
        old.cases,
        old.sources,
        surveyed={*old.alone, *old.unusable},
        checked=old.compared,
        aside=old.unusable,
    )
    state = State(old.seed, {"numba": old.totals}, {}, old.cpu_seconds, 0, old.seconds, hosted)
    usage = {name: Usage(alone.bodies, alone.entries) for name, alone in old.alone.items()}
    return Migrated(state, [record.now(workload) for record in old.records], usage)
