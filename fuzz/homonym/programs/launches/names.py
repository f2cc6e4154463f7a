"""Renaming the symbols of a module, each with the references that mean it."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from homonym.targets.mlir_gpu.probe.ir import STRING, SYMBOL, MlirOp, parse, unquoted
from homonym.targets.mlir_gpu.render import symbol
from homonym.targets.mlir_gpu.rules import RESERVED

_TOKEN = re.compile(rf"(::| module\(| function\()?({SYMBOL})|{STRING}")
# Lowering calls these, so to define one is to replace a part of the runtime.
_LIBRARY = re.compile(r"malloc|free|aligned_alloc|memrefCopy|v?printf|puts|abort|__(nv_|assert).*")


class Name(NamedTuple):
    """One thing that has a name: a definition, or a module or a kernel that a launch asks for."""

    owner: MlirOp  # The definition, the module that is to hold a new module, or the launch.
    text: str
    sort: str


def is_reserved(text: str) -> bool:
    return text.startswith(RESERVED) or bool(_LIBRARY.fullmatch(text))


def of_definition(op: MlirOp) -> Name:
    return Name(op, op.symbols[0], op.kind)


def mentions(root: MlirOp) -> Iterator[tuple[MlirOp, re.Match[str], Name]]:
    """Each symbol in each line, unless it refers to nothing."""
    tables: dict[MlirOp, dict[str, MlirOp]] = {}

    def member(table: MlirOp | None, text: str) -> MlirOp | None:
        if table and table not in tables:
            tables[table] = table.members
        return tables[table].get(text) if table else None

    for op in root.walk():
        found = None
        for token in (token for token in _TOKEN.finditer(op.line) if token[2]):
            text = unquoted(token[2][1:]).decode()
            found = member(found if token[1] == "::" else op.module, text)
            if op.kind == "gpu.launch" and token[1] == " function(":
                yield op, token, Name(op, text, "chosen kernel")
            elif op.kind == "gpu.launch" and token[1] == " module(":
                is_there = found and found.kind == "gpu.module"
                chosen = Name(op.module, text, "chosen module")
                yield op, token, of_definition(found) if found and is_there else chosen
            elif found:
                yield op, token, of_definition(found)


def names(root: MlirOp) -> list[Name]:
    return list(dict.fromkeys(name for _, _, name in mentions(root)))


def own_names(root: MlirOp) -> list[Name]:
    """Those that mean nothing outside the module, as an external function's does."""
    return [
        name
        for name in names(root)
        if not is_reserved(name.text) and (name.owner.end or not name.sort.endswith("func"))
    ]


def renamed(root: MlirOp, new: Mapping[Name, str]) -> str:
    lines = {op: op.line for op in root.walk()}
    for op, token, name in reversed(list(mentions(root))):
        if name in new:
            line = lines[op]
            lines[op] = line[: token.start(2)] + symbol(new[name]) + line[token.end(2) :]
    copy = parse("\n".join(root.lines()))
    for op, line in zip(copy.walk(), lines.values(), strict=True):
        op.line = line
    return "\n".join(copy.lines()) + "\n"


def fresh(root: MlirOp, stem: str) -> Iterator[str]:
    """Not even part of a name that it has: the compiler makes more names from each."""
    taken = " ".join(text for op in root.walk() for text in op.symbols)
    return (text for n in itertools.count() if (text := f"{stem}{n}") not in taken)


def plainly_named(root: MlirOp) -> str:
    return renamed(root, dict(zip(own_names(root), fresh(root, "plain"), strict=False)))
