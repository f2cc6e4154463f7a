"""A campaign's folder: its state in SQLite, and a folder for each finding."""

import contextlib
import fcntl
import itertools
import os
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from homonym.campaign.ledger import CauseRecord
from homonym.case import files
from homonym.case.model import Case, Workload
from homonym.disk import is_full, unwritable
from homonym.errors import BadInput, Fatal
from homonym.programs.files import load_draft, save
from homonym.programs.user.usage import Aside, Usage
from homonym.run.reach import Lines, Reach, union
from homonym.run.toolchain import Description
from homonym.triage.examine import Examination
from homonym.triage.folder import is_edited

FORMAT = 1
DATABASE = "campaign.sqlite"
LIBRARY_STATE = "library.json"  # What a --library campaign once had in its place.
_PLACEHOLDERS = (".gitkeep", ".gitignore", ".keep", ".DS_Store", "lost+found")
ERRORS, UNCONFIRMED = "errors", "unconfirmed"  # The sorts of case that are kept.
RUN_AGAIN = "run-again"  # Where a kept case goes once a resume has run it.
_MOST_KEPT = 1000  # Of each sort of case that is kept, to look at and to run again.
_MOST_SAMPLES_READ = 400
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN;
    CREATE TABLE IF NOT EXISTS campaign (id INTEGER PRIMARY KEY, state BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS causes (id TEXT PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS cases (digest TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS samples (id INTEGER PRIMARY KEY, sample BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, usage BLOB NOT NULL);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Totals(msgspec.Struct):
    """For one target, over every invocation of the campaign."""

    description: Description
    cases: int = 0
    unsupported: int = 0
    skipped: dict[str, int] = {}  # By reason.
    harness_errors: int = 0
    discarded: int = 0  # Drafts that overflow or pass a limit, and so are no cases.
    counts: dict[str, int] = {}
    features: dict[str, int] = {}  # How many cases had each.
    cpu_seconds: float = 0  # Of its cases, less confirming and minimizing.
    reached: Lines = {}

    @property
    def reach(self) -> Reach | None:
        """None where it is not measured."""
        found = self.description
        return Reach(self.reached, found.lines, found.unit) if self.reached else None

    def add(self, examination: Examination) -> None:
        self.cases += 1
        if examination.refusal is not None:
            self.unsupported += 1
        self.reached = union([self.reached, examination.reached])
        for name, count in examination.counts.items():
            self.counts[name] = self.counts.get(name, 0) + count

    def skip(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1


class Hosted(msgspec.Struct):
    """What a campaign over a user's own code knows of that code."""

    workload: Workload
    identity: str  # Of the toolchain, and of the code's place and settings.
    entries: list[str]
    sources: dict[str, str] = {}  # A digest of each file that it was seen to import.
    surveyed: set[str] = set()
    checked: set[str] = set()
    aside: dict[str, Aside] = {}
    against_python: set[str] = set()
    floats: dict[str, str] = {}
    cached: set[str] = set()  # The functions that it defines with a cache.
    histories: dict[str, int] = {}  # By sort.


class State(msgspec.Struct):
    seed: int
    targets: dict[str, Totals] = {}
    next_index: dict[str, int] = {}  # By target and seed. Every earlier case is done.
    cpu_seconds: float = 0
    triage_cpu_seconds: float = 0
    seconds: float = 0  # Of wall time.
    hosted: Hosted | None = None


class Sample(msgspec.Struct, array_like=True):
    """The totals at one moment.

    A new field goes last and has a default. Then each release reads the samples of every other,
    and the format stays the same.
    """

    seconds: float
    cpu_seconds: float
    cases: dict[str, int]
    reached: dict[str, int] = {}  # Lines, passes or patterns, by target that measures them.

    @classmethod
    def of(cls, state: State) -> "Sample":
        sample = cls(state.seconds, state.cpu_seconds, {})
        for name, totals in state.targets.items():
            sample.cases[name] = totals.cases
            if reach := totals.reach:
                sample.reached[name] = reach.share().reached
        return sample


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        self._saved: dict[str, bytes] = dict(database.execute("SELECT id, record FROM causes"))

    def state(self) -> State | None:
        row = self._database.execute("SELECT state FROM campaign").fetchone()
        return msgspec.json.decode(row[0], type=State) if row else None

    def records(self) -> list[CauseRecord]:
        return [msgspec.json.decode(record, type=CauseRecord) for record in self._saved.values()]

    def usage(self) -> dict[str, Usage]:
        rows = self._database.execute("SELECT name, usage FROM entries")
        return {name: msgspec.json.decode(usage, type=Usage) for name, usage in rows}

    def note_usage(self, usage: Mapping[str, Usage]) -> None:
        """It is part of the next commit."""
        rows = [[name, msgspec.json.encode(each)] for name, each in usage.items()]
        self._database.executemany("REPLACE INTO entries VALUES (?, ?)", rows)

    def has_run(self, digest: str) -> bool:
        return bool(
            self._database.execute("SELECT 1 FROM cases WHERE digest = ?", [digest]).fetchone()
        )

    def samples(self) -> list[Sample]:
        """A few hundred at most, evenly spread."""
        (last,) = self._database.execute("SELECT coalesce(max(id), 0) FROM samples").fetchone()
        query = "SELECT sample FROM samples WHERE id % ? = 0 OR id = ? ORDER BY id"
        rows = self._database.execute(query, [last // _MOST_SAMPLES_READ + 1, last])
        return [msgspec.json.decode(sample, type=Sample) for (sample,) in rows]

    def commit(
        self,
        state: State,
        records: list[CauseRecord],
        done: str | None = None,
        sample: bool = False,
    ) -> None:
        """One transaction, so that the case with digest `done` is done and counted, or neither."""
        encoded = {record.id: msgspec.json.encode(record) for record in records}
        changed = [record for record in records if encoded[record.id] != self._saved.get(record.id)]
        gone = self._saved.keys() - encoded.keys()
        for id_ in gone:  # First, or a kill could leave one finding under two names.
            retire(self.folder, id_)
        with self._database as database:
            database.execute("REPLACE INTO campaign VALUES (1, ?)", [msgspec.json.encode(state)])
            database.executemany("DELETE FROM causes WHERE id = ?", [[id_] for id_ in gone])
            for record in changed:
                database.execute(
                    "REPLACE INTO causes VALUES (?, ?)", [record.id, encoded[record.id]]
                )
            if done:
                database.execute("INSERT OR IGNORE INTO cases VALUES (?)", [done])
            if sample:
                now = msgspec.json.encode(Sample.of(state))
                database.execute("INSERT INTO samples (sample) VALUES (?)", [now])
        self._saved = encoded

    def keep(self, sort: str, case: Case, notes: dict[str, str]) -> None:
        """Save a case that is neither a pass nor a finding."""
        shelf = self.folder / sort
        shelf.mkdir(exist_ok=True)
        if len(list(shelf.iterdir())) < _MOST_KEPT:
            folder = shelf / files.digest(case)[:8]
            folder.mkdir(exist_ok=True)
            save(case, folder / "case.json")
            for name, text in notes.items():
                if not (folder / name).exists():
                    files.write_whole(folder / name, text)

    def kept(self, sort: str) -> Iterator[tuple[Case, Path]]:
        """Each with its folder. Some may be drafts, which a job has yet to discard."""
        for file in sorted((self.folder / sort).glob("*/case.json")):
            yield load_draft(file), file.parent


def finding_folder(campaign: Path, id_: str) -> Path:
    return campaign / "findings" / id_


def retire(campaign: Path, id_: str) -> None:
    """A finding that repeats another is still evidence, if it was settled or edited."""
    folder = finding_folder(campaign, id_)
    if not id_.endswith("-new") or is_edited(folder):
        set_aside(folder, campaign / "merged")
    shutil.rmtree(folder, ignore_errors=True)


def set_aside(folder: Path, shelf: Path) -> None:
    """Move a folder, if it is there, to a name that is free. Its reader may have added to it."""
    if folder.is_dir():
        shelf.mkdir(exist_ok=True)
        names = (folder.name if n == 1 else f"{folder.name}-{n}" for n in itertools.count(1))
        folder.rename(next(shelf / name for name in names if not (shelf / name).exists()))


def is_library(folder: Path) -> bool:
    """Whether its state is still in the earlier file."""
    with _explained(folder):
        return os.path.exists(folder / LIBRARY_STATE) and not _has_begun(folder)


def require_own(folder: Path) -> None:
    """A campaign may write only to a folder that is new, is empty, or has a campaign's state."""
    with _explained(folder):
        if not folder.is_dir() or is_library(folder) or _has_begun(folder):
            return
        others = sorted(file.name for file in folder.iterdir() if not _is_harmless(file))
    if "findings" in others:
        raise BadInput(
            f"{folder}: has findings, but the campaign's state ({DATABASE}) is "
            "missing or empty. Restore it, or choose a new --out; `replay` still runs the findings"
        )
    if others:
        raise BadInput(
            f"--out {folder}: is no campaign's folder, and not empty: it has {others[0]}"
        )


def _has_begun(folder: Path) -> bool:
    if not (folder / DATABASE).is_file():
        return False
    with contextlib.closing(_snapshot(folder)) as database:
        _check_format(database, folder)
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        return database.execute("SELECT 1 FROM campaign").fetchone() is not None


def _is_harmless(file: Path) -> bool:
    """What a campaign that was killed at its start leaves, and what a new folder may come with."""
    if file.name == "lock":
        return file.is_file() and not file.stat().st_size
    ours = [DATABASE + suffix for suffix in ("", "-wal", "-shm", "-journal")]
    return file.name in (*ours, f".{LIBRARY_STATE}.partial", *_PLACEHOLDERS)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps a second campaign out of the folder, which is made if need be."""
    with contextlib.ExitStack() as stack:
        with _explained(folder):
            folder.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((folder / "lock").open("a"))
            # Unlike flock, this lock does not pass to the jobs, so it ends with the coordinator.
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[Store]:
    """The store in `folder`, new or resumed, and locked."""
    with _locked(folder), contextlib.ExitStack() as stack:
        with _explained(folder):
            database = stack.enter_context(contextlib.closing(sqlite3.connect(folder / DATABASE)))
            _check_format(database, folder)
            database.executescript(_SCHEMA)
            store = _readable(folder, database)
        with halting(folder):
            yield store


@contextlib.contextmanager
def read_only(folder: Path) -> Iterator[Store]:
    """The store as it is at this moment. Its campaign may be running."""
    if not (folder / DATABASE).is_file():
        raise BadInput(f"{folder}: is no campaign's folder: it has no {DATABASE}")
    with contextlib.ExitStack() as stack:
        with _explained(folder):
            database = stack.enter_context(contextlib.closing(_snapshot(folder)))
            _check_format(database, folder)
            store = _readable(folder, database)
        with halting(folder):
            yield store


def _snapshot(folder: Path) -> sqlite3.Connection:
    # With no log, no campaign is writing, and SQLite need not create files to find that out.
    mode = "mode=ro" if (folder / f"{DATABASE}-wal").exists() else "immutable=1"
    database = sqlite3.connect(f"{(folder / DATABASE).resolve().as_uri()}?{mode}", uri=True)
    database.execute("BEGIN")
    return database


@contextlib.contextmanager
def halting(folder: Path) -> Iterator[None]:
    """Around work that writes to a store. What was committed before the failure stands."""
    try:
        yield
    except OSError as error:
        raise Fatal(f"{folder}: {error.strerror or error}") from None
    except sqlite3.Error as error:
        raise _halt(folder, error) from None


def _halt(folder: Path, error: sqlite3.Error) -> Fatal:
    """SQLite calls most failures to write "disk I/O error", a full disk among them."""
    if is_full(folder):
        return Fatal(f"the disk of {folder} is full: free some, or choose another --out")
    if str(error) == "disk I/O error":
        return Fatal(f"{folder / DATABASE}: {error}: check the disk, your quota and `ulimit -f`")
    return Fatal(f"{folder / DATABASE}: {error}")


@contextlib.contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except BlockingIOError:
        raise BadInput(f"{folder}: another campaign is running in this folder") from None
    except OSError as error:
        raise unwritable(f"{folder}: cannot be a campaign's folder", error) from None
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise _halt(folder, error) from None
        raise BadInput(f"{folder / DATABASE}: {error}") from None
    except msgspec.DecodeError as error:
        raise BadInput(f"{folder / DATABASE}: is damaged: {error}") from None


def require_format(path: Path, found: int, wanted: int) -> None:
    if found != wanted:
        advice = ": upgrade Homonym" if found > wanted else ""
        raise BadInput(
            f"{path}: has format {found}, and this Homonym reads format {wanted}{advice}"
        )


def _check_format(database: sqlite3.Connection, folder: Path) -> None:
    (found,) = database.execute("PRAGMA user_version").fetchone()
    require_format(folder / DATABASE, found or FORMAT, FORMAT)  # A new database has 0.


def _readable(folder: Path, database: sqlite3.Connection) -> Store:
    store = Store(folder, database)
    store.state(), store.records()
    return store
