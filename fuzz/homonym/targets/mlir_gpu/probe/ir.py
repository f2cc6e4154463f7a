"""Reads MLIR as its printer lays it out: an operation a line, and braces around regions."""

from __future__ import annotations

import re
from collections.abc import Iterator

STRING = r'"(?:[^"\\]|\\.)*"'
SYMBOL = rf"@(?:{STRING}|[\w$.]+)"
VALUE = r"%[\w$.-]+"
TABLES = ("module", "gpu.module")


def unquoted(literal: str) -> bytes:
    def character(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if escape[1] else escape[2]

    text = literal[1:-1] if literal.startswith('"') else literal
    return re.sub(rb"\\(?:([0-9A-Fa-f]{2})|(.))", character, text.encode())


class MlirOp:
    """A line, and the lines in its braces. One that parts two regions, as `} else {`, is a line."""

    def __init__(self, line: str, parent: MlirOp | None = None) -> None:
        self.line, self.parent = line, parent
        self.body: list[MlirOp] = []
        self.end = ""
        words = re.sub(r"^%.*? = ", "", line)
        self.kind = re.sub(r'^"?(func\.|builtin\.)?|[ "(<].*', "", words)
        tokens = re.findall(f"{SYMBOL}|{STRING}", line)
        self.symbols = [unquoted(token[1:]).decode() for token in tokens if token[0] == "@"]
        is_member = parent and parent.kind in ("", *TABLES) and self.kind != "gpu.launch_func"
        self.defines = bool(is_member and self.symbols and re.match(r'[\w. "]+ @', line))

    @property
    def members(self) -> dict[str, MlirOp]:
        return {op.symbols[0]: op for op in self.body if op.defines}

    @property
    def module(self) -> MlirOp:
        assert self.parent
        return self.parent if self.parent.kind in ("", *TABLES) else self.parent.module

    def walk(self) -> Iterator[MlirOp]:
        yield self
        for op in self.body:
            yield from op.walk()

    def lines(self) -> Iterator[str]:
        yield self.line
        for op in self.body:
            yield from (line if op.line[0] in "}^" else f"  {line}" for line in op.lines())
        if self.end:
            yield self.end


def parse(text: str) -> MlirOp:
    """The outermost module."""
    current = file = MlirOp("")
    for line in map(str.strip, text.splitlines()):
        if line.startswith("}") and not line.endswith("{"):
            assert current.parent
            current.end, current = line, current.parent
        elif line and not line.startswith(("//", "#")):
            current.body.append(MlirOp(line, current))
            if line.endswith("{") and not line.startswith("}"):
                current = current.body[-1]
    return file.body[0]


def unit(text: str, which: str | int = 0) -> str:
    """What one host binary is made from: a module, by its name or number, without those in it."""
    modules = [op for op in parse(text).walk() if op.kind == "module"]
    if isinstance(which, int):
        module = modules[which]
    else:
        module = modules[0].members[which] if which else modules[0]
    module.body = [op for op in module.body if op.kind != "module"]
    return "\n".join(module.lines())
