"""What a user names on a command line, as pieces to read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from homonym.case import limits
from homonym.case.model import DType
from homonym.errors import BadInput
from homonym.importing.builder import ELEMENTS
from homonym.programs.graph.meaning.legal import DTYPES
from homonym.programs.graph.meaning.reference import Type
from homonym.walk import files_ending

SUFFIXES = (".hlo", ".mlir", ".txt", ".stablehlo")
_SEPARATOR = re.compile(r"^[ \t]*// -----.*$", re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*//.*$", re.MULTILINE)
_HLO = re.compile(r"^[ \t]*(HloModule|ENTRY)\s", re.MULTILINE)
_TYPE = re.compile(r"\s*(\w+)\s*(?:\[([\d\s,x]{0,200})\])?\s*")
_DTYPES: dict[str, DType] = {
    **ELEMENTS,
    **{dtype: dtype for dtype in DTYPES},
    **{f"i{name[1:]}": dtype for name, dtype in ELEMENTS.items() if name[0] == "s"},
}


@dataclass(frozen=True)
class Piece:
    label: str
    form: Literal["hlo", "mlir", "python"]
    text: str = ""
    path: str = ""  # Of a Python file.
    function: str = ""
    args: tuple[Type, ...] = ()


def names_a_module(typed: str) -> bool:
    return Path(typed).suffix.lower() in SUFFIXES or bool(_function_in(typed))


def sources(inputs: Sequence[str], args: Sequence[str] = ()) -> list[Piece]:
    types, found = tuple(map(_type, args)), list[Piece]()
    for typed in dict.fromkeys(inputs):
        file, function = _function_in(typed) or (typed, "")
        path = Path(file).expanduser()
        if not path.exists():
            raise BadInput(f"{file}: there is no such file")
        if function:
            found.append(Piece(typed, "python", path=str(path), function=function, args=types))
        elif path.suffix.lower() == ".py":
            raise BadInput(f"{typed}: name the function too, as in {path.name}:FUNCTION")
        elif path.is_dir():
            files = files_ending(path, SUFFIXES)
            pieces = [piece for each in files for piece in _pieces(each)]
            if not pieces:
                raise BadInput(
                    f"{typed}: holds no HLO or MLIR in a file ending {', '.join(SUFFIXES)}"
                )
            found += pieces
        elif pieces := list(_pieces(path, is_named=True)):
            found += pieces
        else:
            raise BadInput(f"{typed}: is empty, or has only comments")
    if args and not any(source.function for source in found):
        raise BadInput("--arg is for FILE.py:FUNCTION; a module has its own types")
    return found


def _function_in(typed: str) -> tuple[str, str] | None:
    match = re.fullmatch(r"(.+\.py)::?(\w+)", typed, re.IGNORECASE | re.DOTALL)
    return (match[1], match[2]) if match else None


def _type(typed: str) -> Type:
    match = _TYPE.fullmatch(typed)
    if not match or match[1].lower() not in _DTYPES:
        raise BadInput(f"--arg {typed!r:.60}: not a type such as f32[16,64], s32[8] or bf16[]")
    return Type(_DTYPES[match[1].lower()], tuple(map(int, re.findall(r"\d+", match[2] or ""))))


def _pieces(path: Path, is_named: bool = False) -> Iterator[Piece]:
    """A dump's folder has text files that are no module, so there only HLO counts."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.MODULE_BYTES + 1)
        if len(data) > limits.MODULE_BYTES:
            raise BadInput(f"{path}: larger than the limit of {limits.MODULE_BYTES} bytes")
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise BadInput(f"{path}: not UTF-8 text; a module must be saved as text") from None
    parts, line = _SEPARATOR.split(text), 0
    for number, part in enumerate(parts):
        is_hlo = bool(_HLO.search(part)) or path.suffix.lower() == ".hlo"
        is_wanted = is_hlo or is_named or path.suffix.lower() != ".txt"
        if is_wanted and _COMMENT.sub("", part).strip():
            label = f"{path} part {number + 1}" if parts[1:] else str(path)
            # A parser then counts lines as the file does.
            yield Piece(label, "hlo" if is_hlo else "mlir", "\n" * line + part)
        line += part.count("\n")
