"""Finding saved cases, and adding to a corpus.

A corpus is a folder with `corpus.json`, `failing/CAUSE.json` and `passing/NAME.json`. It has no
index, so two people can add to it without a conflict, and moving a file changes what it means.
"""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Literal

import msgspec

from homonym.campaign.store import DATABASE, is_library
from homonym.case import files
from homonym.case.model import Case, Workload
from homonym.disk import unwritable
from homonym.errors import BadInput
from homonym.programs.files import load, load_draft, save_in_place
from homonym.programs.kinds import program_of
from homonym.programs.user import places
from homonym.targets.registry import target_named
from homonym.triage.folder import ABOUT, CASE, FOUND, about
from homonym.walk import json_files

FORMAT = 1
SHIPPED = Path(str(resources.files("homonym_corpus"))) / "cases"
Shelf = Literal["failing", "passing"]
_SHELVES: tuple[Shelf, ...] = ("failing", "passing")
_MARKER = "corpus.json"


class _Marker(msgspec.Struct, forbid_unknown_fields=True):
    pass


@dataclass(frozen=True)
class Saved:
    file: Path
    case: Case
    shelf: Shelf | None = None  # None outside a corpus.

    @property
    def name(self) -> str:
        """On the failing shelf, the id of its cause."""
        return self.place.stem if self.place is self.file else self.place.resolve().name

    @property
    def place(self) -> Path:
        """What a person would pass to `replay`."""
        return self.file.parent if self.file.name == "case.json" else self.file


def is_corpus(folder: Path) -> bool:
    return (folder / _MARKER).is_file()


def in_corpus(
    folder: Path, place: Workload | None = None, targets: Collection[str] = ()
) -> list[Saved]:
    """The cases of those targets, or of all."""
    wanted = (saved for saved in drafts_in(folder) if saved.case.target in targets or not targets)
    return [replace(saved, case=_shelved(saved, place)) for saved in wanted]


def drafts_in(folder: Path) -> list[Saved]:
    """Well-formed cases. It takes far longer to tell whether their calls have a meaning."""
    if not is_corpus(folder):
        raise BadInput(f"{folder}: is no corpus: it has no {_MARKER}. `corpus add` starts one")
    files.read_document(folder / _MARKER, _Marker, FORMAT)
    shelved_files = ((file, shelf) for shelf in _SHELVES for file in _listed(folder / shelf))
    found = [Saved(file, load_draft(file), shelf) for file, shelf in shelved_files]
    shelved = {saved.file.resolve() for saved in found}
    for file in _listed(folder):
        # It would never be replayed. A baseline may stay.
        if file.resolve() not in shelved and _looks_like_a_case(file):
            raise BadInput(f"{file}: a case of a corpus belongs in failing/ or passing/")
    return found


def _shelved(draft: Saved, place: Workload | None) -> Case:
    """A corpus is its owner's, so it is trusted to say where their code is."""
    file, own = draft.file, draft.case.workload
    if own and own.paths and not (place and place.kind == own.kind):
        place = places.absolute(own, file)
    return loaded(file, place=place)


def _listed(folder: Path) -> list[Path]:
    """A finding's folder stands for one case, whatever else it holds."""
    return [
        file
        for file in json_files(folder)
        if file.name not in (ABOUT, FOUND) or not file.with_name(CASE).is_file()
    ]


def _looks_like_a_case(file: Path) -> bool:
    try:
        return b'"history"' in file.read_bytes().replace(b"\0", b"")  # In UTF-16 too.
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None


def under(path: Path, targets: list[str], place: Workload | None = None) -> list[Saved]:
    """The cases at a path. `targets` picks among those of a corpus, and redirects any other."""
    for name in targets:
        target_named(name)
    if is_corpus(path):
        return in_corpus(path, place, targets)
    return [Saved(f, loaded(f, name, place)) for f in case_files(path) for name in targets or [""]]


def case_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / DATABASE).is_file() or is_library(path):  # Its other cases are not findings.
        path = path / "findings"
    found = [file for file in _listed(path) if file.name != _MARKER]
    if not found:
        raise BadInput(f"{path}: holds no case file")
    return found


def loaded(file: Path, target_name: str = "", place: Workload | None = None) -> Case:
    """`place` says where a user's own code is. A finding's folder knows that by itself."""
    case = load(file)
    if case.workload and place is None and file.name == CASE and (found := about(file.parent)):
        place = found.workload
    try:
        target = target_named(target_name or case.target)
        case = target.adopt(places.placed(case, place))
        program_of(case).interpret()
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    return case


def add(folder: Path, case: Case, cause: str | None, present: list[Saved]) -> Saved:
    """Shelve a case that fails for `cause`, or passes. Raises BadInput for a duplicate."""
    key = files.digest(case)
    for saved in present:
        if files.digest(saved.case) == key or saved.name == cause:
            same = "cause" if saved.name == cause else "case"
            raise BadInput(f"a duplicate: {saved.file} has the same {same}")
    shelf: Shelf = "failing" if cause else "passing"
    file = folder / shelf / f"{cause or f'{case.target}-{key[:8]}'}.json"
    if os.path.lexists(file):
        raise BadInput(f"{file} exists, and holds another case: rename it first")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if not is_corpus(folder):
            files.write_document(folder / _MARKER, _Marker(), FORMAT)
        save_in_place(case, file)
    except OSError as error:
        raise unwritable(f"--corpus {folder}", error) from None
    return Saved(file, case, shelf)
