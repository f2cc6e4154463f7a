"""A campaign's folder: its state in SQLite, and a folder for each finding."""

import contextlib
import fcntl
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec

from homonym.campaign.ledger import Record
from homonym.case import files
from homonym.case.model import Case
from homonym.errors import BadInput, CannotCheck
from homonym.run.toolchain import Description
from homonym.triage.tasks import Examination

FORMAT = 1
_DATABASE = "campaign.sqlite"
_MOST_KEPT = 20  # Of each sort of case that is kept for a person to look at.


class Totals(msgspec.Struct):
    """For one target, over every invocation of the campaign."""

    description: Description
    cases: int = 0
    unsupported: int = 0
    skipped: dict[str, int] = {}  # By reason.
    harness_errors: int = 0
    discarded: int = 0  # Drafts that overflow or pass a limit, and so are no cases.
    counts: dict[str, int] = {}

    def add(self, examination: Examination) -> None:
        self.cases += 1
        self.unsupported += examination.refusal is not None
        for name, count in examination.counts.items():
            self.counts[name] = self.counts.get(name, 0) + count

    def skip(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1


class State(msgspec.Struct):
    seed: int
    targets: dict[str, Totals] = {}
    next_index: dict[str, int] = {}  # By target and seed. Every earlier case is done.
    cpu_seconds: float = 0
    triage_cpu_seconds: float = 0


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        self._saved: dict[str, bytes] = dict(database.execute("SELECT id, record FROM causes"))

    def state(self) -> State | None:
        row = self._database.execute("SELECT state FROM campaign").fetchone()
        return msgspec.json.decode(row[0], type=State) if row else None

    def records(self) -> list[Record]:
        return [msgspec.json.decode(record, type=Record) for record in self._saved.values()]

    def has_run(self, digest: str) -> bool:
        return bool(
            self._database.execute("SELECT 1 FROM cases WHERE digest = ?", [digest]).fetchone()
        )

    def commit(self, state: State, records: list[Record], digest: str | None = None) -> None:
        """One transaction, so that a case is either done and counted, or neither."""
        encoded = {record.id: msgspec.json.encode(record) for record in records}
        changed = [record for record in records if encoded[record.id] != self._saved.get(record.id)]
        gone = self._saved.keys() - encoded.keys()
        with self._database as database:
            database.execute("REPLACE INTO campaign VALUES (1, ?)", [msgspec.json.encode(state)])
            database.executemany("DELETE FROM causes WHERE id = ?", [[id_] for id_ in gone])
            for record in changed:
                database.execute(
                    "REPLACE INTO causes VALUES (?, ?)", [record.id, encoded[record.id]]
                )
            if digest:
                database.execute("INSERT OR IGNORE INTO cases VALUES (?)", [digest])
        self._saved = encoded
        for id_ in gone:
            shutil.rmtree(self.finding_folder(id_), ignore_errors=True)

    def finding_folder(self, id_: str) -> Path:
        return self.folder / "findings" / id_

    def keep(self, sort: str, case: Case, notes: dict[str, str]) -> None:
        """Save a case that is neither a pass nor a finding."""
        shelf = self.folder / sort
        shelf.mkdir(exist_ok=True)
        if len(list(shelf.iterdir())) < _MOST_KEPT:
            folder = shelf / files.digest(case)[:8]
            folder.mkdir(exist_ok=True)
            files.save(case, folder / "case.json")
            for name, text in notes.items():
                files.write_whole(folder / name, text)


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[Store]:
    """The store in `folder`, new or resumed, locked against a second campaign."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((folder / "lock").open("w"))
            # Unlike flock, this lock does not pass to the lanes, so it ends with the coordinator.
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            database = stack.enter_context(contextlib.closing(sqlite3.connect(folder / _DATABASE)))
            _prepare(database, folder)
            store = Store(folder, database)
        except BlockingIOError:
            raise BadInput(f"{folder}: another campaign is running in this folder") from None
        except OSError as error:
            raise BadInput(f"{folder}: cannot be a campaign's folder: {error.strerror}") from None
        except sqlite3.Error as error:
            raise BadInput(f"{folder / _DATABASE}: {error}") from None
        try:
            yield store
        except (sqlite3.Error, OSError) as error:
            raise CannotCheck(f"{folder}: the campaign stopped, and can resume: {error}") from None


def _prepare(database: sqlite3.Connection, folder: Path) -> None:
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found not in (0, FORMAT):
        raise BadInput(f"{folder}: has format {found}, and this Homonym reads format {FORMAT}")
    database.executescript(f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        BEGIN;
        CREATE TABLE IF NOT EXISTS campaign (id INTEGER PRIMARY KEY, state BLOB NOT NULL);
        CREATE TABLE IF NOT EXISTS causes (id TEXT PRIMARY KEY, record BLOB NOT NULL);
        CREATE TABLE IF NOT EXISTS cases (digest TEXT PRIMARY KEY) WITHOUT ROWID;
        PRAGMA user_version = {FORMAT};
        COMMIT;
    """)
