"""What the reading process reports about cache files. They are small, and hold no code."""

import hashlib

import msgspec


class IndexRow(msgspec.Struct, frozen=True):
    """One row of an index: a key, and the file that should hold its entry."""

    file: str
    arguments: str | None  # None where the key is a signature as the user spelled it.
    cpu: str
    closure: str  # Numba's hash of the captured values.


class Index(msgspec.Struct, frozen=True):
    """A .nbi file. Its stamp is the source's hash, or its time and size, or a library's own."""

    version: str
    stamp: str | tuple[float, int] | None
    slots: list[IndexRow]


class SourceLines(msgspec.Struct, frozen=True):
    """The source that an entry says it was compiled from."""

    path: str
    first_line: int
    length: int
    digest: str


class CacheEntry(msgspec.Struct, frozen=True):
    """A .nbc file. That of a gufunc wrapper has only `defines` and `kernel`."""

    defines: list[str]
    kernel: str = ""
    symbol: str = ""
    module: str = ""
    qualname: str = ""
    arguments: str | None = None
    returns: str = ""
    recipe: str = ""  # Of the source, and the constants, captures and globals that it used.
    captures: tuple[tuple[str, str], ...] = ()  # Names and printed values, if all are numbers.
    excerpt: SourceLines | None = None


class CodeDigest(msgspec.Struct, frozen=True):
    """Digests of a function's optimized code, with all that it calls and reads."""

    exact: str  # Blind only to names and to hints for the optimizer.
    flow: str  # Also blind to the order of instructions, blocks and commutative operands.
    shape: str  # As `exact`, and blind to constants and to the names of outside functions.
    uses: frozenset[str]  # Outside functions and constant data, which no optimizer invents.
    lineage: str  # What was linked, in which order: it decides how often a copy was optimized.


class Request(msgspec.Struct, frozen=True):
    """An index or an entry, by its suffix; or, with `symbols`, those bodies of an entry."""

    path: bytes
    symbols: list[str] = []


class ReaderReply(msgspec.Struct, frozen=True, omit_defaults=True):
    index: Index | None = None
    entry: CacheEntry | None = None
    bodies: dict[str, CodeDigest] = {}
    problem: str = ""


def digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=10).hexdigest()
