"""What an audit concludes."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Problem:
    """A sort of finding. `cause` is the likely one, and may be in the catalogue."""

    cause: str
    oracle: str
    kind: str
    title: str
    why: str
    advice: str


_ONE_WRITER = "Fill the cache from one process before others start, or give each its own cache."

TWO_BODIES = Problem(
    "numba-uid-collision",
    "symbols",
    "collision",
    "One symbol has two bodies",
    "Numba tells functions of one name apart by a counter, and two processes drew the same number."
    " A process that loads both entries can run the wrong body, or crash.",
    "Delete the whole cache. To keep it from coming back, run `homonym fuzz --tests` and then"
    " `homonym mitigate`. Random uids alone would trade this bug for crashes in cached gufuncs.",
)
LONE_WRAPPER = Problem(
    "numba-gufunc-wrapper",
    "symbols",
    "misbound",
    "A gufunc's wrapper is cached without its kernel",
    "The two were written by different processes, or the kernel's entry was lost. Numba looks the"
    " wrapper up by the kernel's symbol, and crashes when that has another uid.",
    f"Delete the function's files, those named guf-* too. {_ONE_WRITER}",
)
FOREIGN_ENTRY = Problem(
    "numba-index-race",
    "cache",
    "stale-hit",
    "An index points at a foreign entry",
    "Two writers chose the same file name, or one died between the index and the entry."
    " Numba loads the entry without checking it.",
    f"Delete the index and its entries. {_ONE_WRITER}",
)
OUTDATED_ENTRY = Problem(
    "numba-torn-save",
    "cache",
    "stale-hit",
    "An index points at code from older source",
    "After an edit, a writer died between the index and the entry; or, before Numba 0.68, the edit"
    " kept the file's size and time. Numba runs the old code.",
    "Delete the index and its entries.",
)
CUT_SHORT = Problem(
    "numba-file-cut-short",
    "outcome",
    "rejected",
    "A cache file is empty or cut short",
    "A disk was full, a machine lost power, or a copy was interrupted. Numba raises EOFError or"
    " UnpicklingError whenever it reads the file, and never replaces it.",
    "Delete the index and its entries.",
)
MISSING_ENTRY = Problem(
    "numba-missing-entry",
    "cache",
    "missed-hit",
    "An index points at a missing entry",
    "The entry was deleted, or its writer died or is still at work. Numba compiles it again, under"
    " another uid than other entries may expect.",
    "Delete the index and its entries, or call the function once to write the entry.",
)


@dataclass(frozen=True)
class Defect:
    problem: Problem
    function: str
    message: str
    files: list[Path]
    symbol: str | None = None


@dataclass
class Audited:
    findings: list[Defect] = field(default_factory=list)
    folders: int = 0
    entries: int = 0
    unused: int = 0  # Entries that were read, and that Numba would not load.
    shared: int = 0  # Symbols that several entries define.
    undecided: list[str] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)

    @property
    def checked_something(self) -> bool:
        return self.entries > self.unused
