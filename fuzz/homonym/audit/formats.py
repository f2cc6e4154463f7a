"""The layout of Numba's .nbi and .nbc files, which is the same from 0.60 on."""

import io
import re
from collections.abc import Iterable, Iterator

import msgspec

from homonym.audit.files import ENTRY, Damaged
from homonym.audit.pickles import Unloaded, outline
from homonym.audit.records import CacheEntry, Index, IndexRow, SourceLines, digest
from homonym.audit.symbols import GUFUNC, is_function, steady

_LINE = re.compile(r"^[ \t]*# --- LINE (\d+) --- \n", re.MULTILINE)
_VALUE = re.compile(r" = ((?:const|freevar|global)\(.*?\))  :: ", re.DOTALL)
_NUMBER = re.compile(r"freevar\((\w+): (True|False|-?\d{1,20}(?:\.\d+)?)\)", re.ASCII)


def parse_index(data: bytes) -> Index:
    stream = io.BytesIO(data)
    match outline(stream), outline(stream):
        case str(version), (stamp, Unloaded() as rows):
            return Index(version, _stamp(stamp), [_slot(*row) for row in rows.pairs()])
    raise Damaged("not a Numba index")


def _stamp(stamp: object) -> str | tuple[float, int] | None:
    match stamp:
        case bytes() if len(stamp) == 32:
            return stamp.hex()
        case float(time), int(size):
            return time, size
    return None


def _slot(key: object, file: object) -> IndexRow:
    if not isinstance(file, str) or not file.endswith(ENTRY) or re.search(r"[/\\\0]", file):
        raise Damaged("it names something other than an entry beside it")
    match key:
        case signature, (str(), str(), str()) as cpu, (str(), str(closure)):
            return IndexRow(file, _arguments(signature), digest(cpu), closure)
        case _, (str(), str(), str()) as cpu, *_:  # A library's own key.
            return IndexRow(file, None, digest(cpu), "")
    raise Damaged("its keys are not Numba's")


def _arguments(signature: object) -> str | None:
    match signature:
        case Unloaded(added=[(_, tuple() as types, _, _)]) | (tuple() as types):
            names = list(map(_type_name, types))
            return ", ".join(names) if all(names) else None
    return None


def _type_name(numba_type: object) -> str:
    match numba_type:
        case Unloaded(parts=(_, (_, _, Unloaded() as state))) if isinstance(
            name := state.get("name"), str
        ):
            return steady(name)
    return ""


def parse_entry(data: bytes) -> tuple[CacheEntry, bytes]:
    """What the pickle says, and the bitcode that says the rest."""
    match outline(io.BytesIO(data)):
        case _, "object", (bytes(), bytes(bitcode)):
            return CacheEntry([]), bitcode
        case (
            (_, "object", (bytes(), bytes(bitcode))),
            Unloaded(added=[(None, Unloaded() as descriptor)]),
            _,
            signature,
            object_mode,
            _,
            str(annotation),
            *_,
        ):
            match [descriptor.get(name) for name in ("mangled_name", "modname", "qualname")]:
                case str(symbol), str(module), str(qualname):
                    excerpt = _excerpt(annotation)
                    values = sorted({steady(value) for value in _VALUE.findall(annotation)})
                    entry = CacheEntry(
                        defines=[],
                        symbol=symbol,
                        module=module,
                        qualname=qualname,
                        arguments=None if object_mode else _arguments(signature),
                        returns=_type_name(descriptor.get("restype")),
                        recipe=digest(values, excerpt and excerpt.digest),
                        captures=_captures(values),
                        excerpt=excerpt,
                    )
                    return entry, bitcode
    raise Damaged("not a Numba entry for the CPU")


def _captures(values: list[str]) -> tuple[tuple[str, str], ...]:
    matches = [_NUMBER.fullmatch(value) for value in values if value.startswith("freevar(")]
    captures = dict(sorted((match[1], match[2]) for match in matches if match))
    return tuple(captures.items()) if len(captures) == len(matches) else ()


def with_symbols(entry: CacheEntry, defined: list[str]) -> CacheEntry:
    wrapped = [name.removeprefix(GUFUNC) for name in defined if name.startswith(GUFUNC)]
    if entry.symbol and entry.symbol not in defined:
        raise Damaged("its code lacks its own function")
    # A gufunc's entry also holds the wrappers of any parallel loops. Its own comes first.
    kernel = wrapped[0] if wrapped and not entry.symbol else ""
    return msgspec.structs.replace(entry, defines=list(filter(is_function, defined)), kernel=kernel)


def _excerpt(annotation: str) -> SourceLines | None:
    """For each line, the annotation has a heading, Numba's IR, and then the line itself."""
    head, *rest = _LINE.split(annotation.partition("# The function contains lifted loops")[0])
    if not rest or not head.startswith("# File: "):
        return None
    lines = list(code_lines(part.removesuffix("\n\n").rpartition("\n")[2] for part in rest[1::2]))
    return SourceLines(head.removeprefix("# File: ")[:-1], int(rest[0]), len(lines), digest(lines))


def code_lines(lines: Iterable[str]) -> Iterator[str]:
    """Lines without their comments and their indentation, which the annotation does not keep."""
    return filter(None, (line.partition("#")[0].strip() for line in lines))
