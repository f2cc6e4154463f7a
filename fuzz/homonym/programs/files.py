"""Cases as JSON files. Format 1 holds graphs of the basic ops, and format 2 any program."""

import os
from pathlib import Path

import msgspec

from homonym.case.edit import find, rewrite
from homonym.case.files import read_document, write_document
from homonym.case.model import Case, Forget, Node, Tensor, plain_number
from homonym.errors import BadInput
from homonym.programs.graph.meaning.calls import BASIC_CALLS
from homonym.programs.graph.meaning.forms import FORMS
from homonym.programs.graph.meaning.reference import evaluate
from homonym.programs.graph.meaning.work import least_work
from homonym.programs.graph.ops import BASIC
from homonym.programs.graph.program import GraphProgram
from homonym.programs.kinds import program_of
from homonym.programs.user import format_1, places
from homonym.targets.registry import TARGETS

_VERSIONS = 1, 2
_FIRST_DTYPES = ("bool", "int32", "int64", "bfloat16", "float32", "float64")


def load(path: str | os.PathLike[str]) -> Case:
    """Read a case file. Raises BadInput, naming the file and the cause, if it is not valid."""
    case = load_draft(Path(path))
    try:
        if case.workload:
            return places.unplaced(case)
        if not isinstance(program_of(case), GraphProgram):
            program_of(case).interpret()
        else:
            case = rewrite(case, Tensor, _normalized)
            least_work(case)
            target = TARGETS.get(case.target)
            evaluate(case, target.licences) if target else evaluate(case)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return case


def load_draft(path: Path) -> Case:
    """A well-formed case, whose calls may have no meaning."""
    if format_1.KEY in read_document(path, dict[str, object], *_VERSIONS):
        case = format_1.case_of(read_document(path, format_1.Document, 1).library_history)
    else:
        case = read_document(path, Case, *_VERSIONS)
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
    case = places.unplaced(case)
    if case.workload and (document := format_1.document_of(case)):
        write_document(Path(path), document, 1)
    else:
        write_document(Path(path), case, 1 if _fits_format_1(case) else 2)


def save_in_place(case: Case, path: Path) -> None:
    """With the way from this file to a user's code."""
    if case.workload is None:
        save(case, path)
        return
    workload = places.relative(case.workload, path)
    write_document(path, msgspec.structs.replace(case, workload=workload), 2)


def _fits_format_1(case: Case) -> bool:
    ops = BASIC.union(BASIC_CALLS, FORMS, ["item"])
    nodes = (
        n.op in ops and not n.attrs and n.dtype in (None, *_FIRST_DTYPES) for n in find(case, Node)
    )
    tensors = (
        t.dtype in _FIRST_DTYPES and all(t.shape) and not t.shape[4:] for t in find(case, Tensor)
    )
    is_newer = case.has_trees or case.workload or case.original or any(find(case, Forget))
    return not is_newer and all(nodes) and all(tensors)
