"""What each launch and each symbol reaches after outlining, beside what it meant before."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .ir import STRING, SYMBOL, VALUE, MlirOp, parse, unquoted

LAUNCHES = ("gpu.launch", "gpu.launch_func")
USES = ("call", "memref.get_global")
# What outlining adds to a body, or replaces in it.
FRAMING = r"gpu\.(\w+_id|\w*dim\w*|terminator|return)|cf\.br|\^.*"


class Binding(NamedTuple):
    user: MlirOp
    found: MlirOp  # A member of a kernel module.
    meant: MlirOp | None  # None if nothing needs it there.


def essence(op: MlirOp) -> str:
    """What a launch, a function or a global computes, whatever it and its values are named."""
    inner = list(op.walk())[1:]
    if op.kind in ("gpu.launch", "gpu.func"):
        lines = [other.line for other in inner if not re.fullmatch(FRAMING, other.kind)]
    else:
        lines = [re.split(SYMBOL, op.line, maxsplit=1)[-1], *(other.line for other in inner)]
    text = re.sub(rf"{SYMBOL}|func\.|\^\w+|distinct\[\d+\]", "", "\n".join(lines))
    if op.kind in ("gpu.launch", "gpu.func"):  # Outlining renames its values.
        return re.sub(rf"{VALUE}(#\d+)?", "", text)
    numbers: dict[str, str] = {}
    return re.sub(VALUE, lambda value: numbers.setdefault(value[0], f"%{len(numbers)}"), text)


def target(use: MlirOp) -> MlirOp:
    """What a launch or a use of a symbol refers to. A `gpu.launch` is its own kernel."""
    if use.kind == "gpu.launch" or not use.symbols:
        return use
    op = use.module
    for symbol in use.symbols:
        op = op.members[symbol]
    return op


def used(op: MlirOp) -> list[MlirOp | None]:
    """What each reference in a launch or a definition refers to, if anything."""
    lines = [inner.line for inner in op.walk() if inner.kind != "gpu.launch"]
    tokens = re.findall(f"(?:::)?{SYMBOL}|{STRING}", "\n".join(lines))
    names = [unquoted(token[1:]).decode() for token in tokens if token[0] == "@"]
    references = names[1:] if op.defines else names
    return list(map(op.module.members.get, references))


def follow(
    user: MlirOp, old: MlirOp, new: MlirOp, seen: set[tuple[MlirOp, MlirOp]]
) -> Iterator[Binding]:
    yield Binding(user, new, old)
    if (old, new) not in seen:
        seen.add((old, new))
        for meant, found in zip(used(old), used(new), strict=False):
            if meant and found:
                yield from follow(new, meant, found, seen)


def bindings(before: MlirOp, after: MlirOp) -> list[Binding]:
    found: list[Binding] = []
    for name, function in before.members.items():
        if host := after.members.get(name):
            pair = ([op for op in f.walk() if op.kind in LAUNCHES] for f in (function, host))
            for old, new in zip(*pair, strict=False):
                if new.kind == "gpu.launch_func":
                    found += follow(host, target(old), target(new), set())
    needed = [binding.found for binding in found]
    for name, module in after.members.items():
        if module.kind == "gpu.module":
            given = before.members[name].members if name in before.members else {}
            unneeded = (op for key, op in module.members.items() if key not in given)
            found += (Binding(module, op, None) for op in unneeded if op not in needed)
    return found


def misbindings(before: str, after: str) -> Iterator[str]:
    for user, found, meant in bindings(parse(before), parse(after)):
        if meant is None:
            yield f"@{user.symbols[0]} holds @{found.symbols[0]}, which nothing uses"
        elif essence(found) != essence(meant):
            yield f"@{user.symbols[0]} reaches the wrong @{found.symbols[0]}"


def binaries(lowered: str) -> dict[str, bytes]:
    """The object in each `gpu.binary`: its last string."""
    return {
        name: unquoted('"' + op.line.rsplit('"', 2)[1] + '"')
        for name, op in parse(lowered).members.items()
        if op.kind == "gpu.binary"
    }


def launches(function: MlirOp) -> Iterator[list[str]]:
    """The module and the kernel of each launch that a call of a host function makes."""
    for op in function.body:
        if op.kind == "gpu.launch_func":
            yield op.symbols
        elif op.kind == "call":
            yield from launches(target(op))


def meant_launches(outlined: str, lowered: str, name: str) -> list[tuple[bytes, str]]:
    held = binaries(lowered)
    return [(held[module], kernel) for module, kernel in launches(parse(outlined).members[name])]
