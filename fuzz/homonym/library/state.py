"""What a library's campaign keeps in its folder, so that it can resume."""

import hashlib
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from homonym.campaign.store import LIBRARY_STATE, Totals, require_format
from homonym.case.files import digest, write_whole
from homonym.disk import require_utf8
from homonym.errors import BadInput
from homonym.library.alone import Alone, Unusable
from homonym.library.blame import Suspect
from homonym.library.execute import Library
from homonym.library.file import Opened
from homonym.library.finding import Finding

FORMAT = 1

# "confirm" makes a finding at once. "settle" confirms the minimized history, and counts reruns.
Stage = Literal["confirm", "minimize", "settle"]


class Record(msgspec.Struct):
    """One cause."""

    id: str
    first_seen_cpu_seconds: float
    suspect: Suspect | None  # Waiting for, or in, `stage`.
    stage: Stage = "confirm"
    finding: Finding | None = None
    symptoms: set[tuple[str, str | None]] = set()  # Each kind and case that it has shown in.
    occurrences: int = 1
    attempts: int = 1
    runs: int = 0  # Spent on minimizing.


class State(msgspec.Struct):
    seed: int
    totals: Totals
    identity: str  # Of the toolchain, and of the library file's place and ENV.
    cases: tuple[str, ...]  # The library's.
    sources: dict[str, str] = {}  # A digest of each file that the library was seen to import.
    alone: dict[str, Alone] = {}
    unusable: dict[str, Unusable] = {}
    steady: set[str] = set()  # Cases that were tested, and are deterministic.
    compared: set[str] = set()
    done: set[str] = set()  # Digests of histories.
    records: list[Record] = []
    cpu_seconds: float = 0
    seconds: float = 0  # Of wall time.
    format: int = FORMAT

    @property
    def targets(self) -> dict[str, Totals]:
        return {Library.name: self.totals}

    @property
    def usable(self) -> dict[str, Alone]:
        """The cases that have a right answer."""
        return {c: self.alone[c] for c in self.cases if c in self.alone and c not in self.unusable}

    def note_sources(self, files: Iterable[str]) -> None:
        for file in files:
            require_utf8(file)
            if file not in self.sources:
                self.sources[file] = _content(file)

    def changed_source(self) -> str | None:
        return next((file for file, was in self.sources.items() if _content(file) != was), None)


class _Versioned(msgspec.Struct):
    format: int


def resumed(folder: Path, opened: Opened, python: str) -> State:
    """Right answers and findings hold only for the code that gave them."""
    library = opened.library
    place = ascii((python, str(library.path), library.env, library.cases))
    identity = digest((opened.description.fingerprint, place))
    state = read_state(folder)
    if state is None:
        seed = random.SystemRandom().randrange(2**32)
        state = State(seed, Totals(opened.description), identity, library.cases)
        state.note_sources([str(library.path), *opened.sources])
    elif changed := state.changed_source():
        raise BadInput(f"{folder}: {changed} has changed since this campaign; choose a new --out")
    elif state.identity != identity or not state.sources.keys() >= set(opened.sources):
        raise BadInput(
            f"{folder}: this campaign ran another library, toolchain or preload; choose a new --out"
        )
    # A broken case gets another chance, since the limits may be wider now.
    state.unusable = {case: u for case, u in state.unusable.items() if u.sort != "broken"}
    return state


def read_state(folder: Path) -> State | None:
    path = folder / LIBRARY_STATE
    try:
        data = path.read_bytes()
        require_format(path, msgspec.json.decode(data, type=_Versioned).format, FORMAT)
        return msgspec.json.decode(data, type=State)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"{path}: is damaged: {error}") from None


def write_state(folder: Path, state: State) -> None:
    write_whole(folder / LIBRARY_STATE, msgspec.json.encode(state).decode())


def _content(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()[:16]
    except OSError:
        return ""
