"""Cases as JSON files. Format 1 holds graphs, and format 2 trees."""

import os
from pathlib import Path

import msgspec

from homonym.case.edit import rewrite
from homonym.case.files import read_document, write_document
from homonym.case.model import Case, Tensor, plain_number
from homonym.case.reference import evaluate
from homonym.case.work import least_work
from homonym.errors import BadInput
from homonym.programs.kinds import program_of

_GRAPHS, _TREES = 1, 2


def load(path: str | os.PathLike[str]) -> Case:
    """Read a case file. Raises BadInput, naming the file and the cause, if it is not valid."""
    case = load_draft(Path(path))
    try:
        if case.has_trees:
            program_of(case).interpret()
        else:
            case = rewrite(case, Tensor, _normalized)
            least_work(case)
            evaluate(case)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return case


def load_draft(path: Path) -> Case:
    """A well-formed case, whose calls may have no meaning."""
    case = read_document(path, Case, _GRAPHS, _TREES)
    try:
        program_of(case).validate()
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return case


def _normalized(tensor: Tensor) -> Tensor:
    """JSON tools write 3 and 3.0 for each other."""
    data = tuple(plain_number(item, tensor.dtype) for item in tensor.data)
    return msgspec.structs.replace(tensor, data=data)


def save(case: Case, path: str | os.PathLike[str]) -> None:
    """Write a case file."""
    write_document(Path(path), case, _TREES if case.has_trees else _GRAPHS)
