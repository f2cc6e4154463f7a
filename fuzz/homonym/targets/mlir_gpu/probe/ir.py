"""Reads MLIR as its printer lays it out: an operation a line, and braces around regions."""

from __future__ import annotations

import re
from collections.abc import Iterator

STRING = r'"(?:[^"\\]|\\.)*"'
SYMBOL = rf"@(?:{STRING}|[\w$.]+)"


def unquoted(literal: str) -> bytes:
    def character(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if escape[1] else escape[2]

    text = literal[1:-1] if literal.startswith('"') else literal
    return re.sub(rb"\\(?:([0-9A-Fa-f]{2})|(.))", character, text.encode())


class Op:
    def __init__(self, line: str, parent: Op | None = None) -> None:
        self.line, self.parent = line, parent
        self.body: list[Op] = []
        self.kind = re.sub(r"^%.*? = ", "", line).partition(" ")[0].removeprefix("func.")
        tokens = re.findall(f"{SYMBOL}|{STRING}", line)
        self.symbols = [unquoted(token[1:]).decode() for token in tokens if token[0] == "@"]

    @property
    def members(self) -> dict[str, Op]:
        return {op.symbols[0]: op for op in self.body if op.symbols}

    @property
    def module(self) -> Op:
        assert self.parent
        return self.parent if self.parent.kind in ("module", "gpu.module") else self.parent.module

    def lines(self) -> Iterator[str]:
        yield self.line
        for op in self.body:
            yield from op.lines()
        if self.line.endswith("{"):
            yield "}"


def parse(text: str) -> Op:
    """The outermost module."""
    current = file = Op("")
    for line in map(str.strip, text.splitlines()):
        if line.startswith("}"):
            assert current.parent
            current = current.parent
        elif line and not line.startswith(("//", "#")):
            current.body.append(Op(line, current))
            if line.endswith("{"):
                current = current.body[-1]
    return file.body[0]


def unit(text: str, name: str = "") -> str:
    """A nested module, or else the outer one without them: what one host binary is made from."""
    module = parse(text).members[name] if name else parse(text)
    module.body = [op for op in module.body if op.kind != "module"]
    return "\n".join(module.lines())
