"""One cache folder as Numba would see it: which entries it would load, and beside which others."""

import functools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from homonym.audit.files import ENTRY, INDEX, Damaged
from homonym.audit.reader import Reader
from homonym.audit.records import CacheEntry, Index, IndexRow
from homonym.audit.sources import SourceFile, source_folder

WRAPPER = "guf-"
PYTHON_INDEX = re.compile(r"\.py(\d+[a-z]*)\.nbi$")
_HASHED = re.compile(r"_[0-9a-f]{40}$")


@dataclass(frozen=True, slots=True)
class CachedFunction:
    """A current index. `claims` are what must be true of a process that loads its entries."""

    path: Path
    index: Index
    claims: dict[tuple[str, str], object]

    @property
    def name(self) -> str:
        """The source file's stem and the qualified name, as the index's own name gives them."""
        return self.path.name.removeprefix(WRAPPER).removesuffix(INDEX).partition("-")[0]

    @property
    def toolchain(self) -> tuple[str, ...]:
        return self.index.version, *PYTHON_INDEX.findall(self.path.name)

    def is_coeval(self, other: "CachedFunction") -> bool:
        return (self.index.version, self.index.stamp) == (other.index.version, other.index.stamp)

    def can_meet(self, other: "CachedFunction") -> bool:
        return all(other.claims.get(what, value) == value for what, value in self.claims.items())


@dataclass(frozen=True, slots=True, eq=False)
class Indexed:
    """A slot of a current index, with its entry unless that is missing or unreadable."""

    function: CachedFunction
    slot: IndexRow
    path: Path
    entry: CacheEntry | None
    is_missing: bool
    is_outdated: bool  # Compiled from other source than the index is stamped with.


def read_folder(folder: Path, names: list[str], reader: Reader) -> tuple[list[Indexed], list[Path]]:
    """The rows that Numba would use, and all the entries that could be read."""
    indexes = {
        name: index
        for name in names
        if name.endswith(INDEX) and (index := reader.index(folder / name))
    }
    # An entry may have been written since the folder was listed.
    wanted = {slot.file for index in indexes.values() for slot in index.slots}.union(names)
    present = {name for name in wanted if name.endswith(ENTRY) and os.path.lexists(folder / name)}
    entries = {name: entry for name in sorted(present) if (entry := reader.entry(folder / name))}
    home = source_folder(folder, (entry.excerpt for entry in entries.values() if entry.excerpt))
    load: Callable[[Path], SourceFile | None] = functools.lru_cache(maxsize=4)(_source)

    rows = []
    for name, index in indexes.items():
        slots = indexes.get(name.removeprefix(WRAPPER), index).slots
        sample = next(
            (entries[slot.file] for slot in slots if slot.file in entries), CacheEntry([])
        )
        file = _source_name(name, sample)
        source = load(home / file) if home and index.stamp else None
        if source and index.stamp not in source.stamps:
            continue
        function = CachedFunction(
            folder / name, index, _claims(folder, home, file, index, sample.module)
        )
        for slot in index.slots:
            entry = entries.get(slot.file)
            is_outdated = bool(source and entry and _is_outdated(entry, name, source))
            path, is_missing = folder / slot.file, slot.file not in present
            rows.append(Indexed(function, slot, path, entry, is_missing, is_outdated))
    return rows, [folder / name for name in entries]


def _source(path: Path) -> SourceFile | None:
    try:
        return SourceFile(path)
    except Damaged:
        return None


def _source_name(index_name: str, sample: CacheEntry) -> str:
    base = index_name.removeprefix(WRAPPER)
    if sample.excerpt:
        file = os.path.basename(sample.excerpt.path)
        if base.startswith(f"{os.path.splitext(file)[0]}.") and "\0" not in file:
            return file
    return f"{base.partition('.')[0]}.py"


def _is_outdated(entry: CacheEntry, index_name: str, source: SourceFile) -> bool:
    # Under functools.wraps the excerpt is of the wrapped function, which starts elsewhere.
    excerpt = entry.excerpt
    return bool(excerpt and f"-{excerpt.first_line}.py" in index_name and not source.holds(excerpt))


def _claims(
    folder: Path, home: Path | None, file: str, index: Index, module: str
) -> dict[tuple[str, str], object]:
    """A process has one cache root, one version of a file, and one module of a name."""
    claims: dict[tuple[str, str], object] = {}
    if _HASHED.search(folder.name):
        claims["root", ""] = folder.parent
    elif folder.name != "__pycache__":
        claims["root", folder.name] = folder.parent
    if index.stamp:
        claims["stamp", str(folder / file)] = index.stamp
    names = tuple(module.split("."))
    place = ((home or folder) / file).with_suffix("").parts
    place = place[:-1] if place[-1] == "__init__" else place
    if module == "__main__" or (index.stamp and place[-1:] == names[-1:]):
        claims["module", module] = folder / file
    if home and module != "__main__" and place[-len(names) :] == names:
        claims["package", names[0]] = place[: -len(names)]
    return claims
