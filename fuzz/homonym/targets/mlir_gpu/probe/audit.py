"""What each launch and each symbol reaches after outlining, beside what it meant before."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .ir import SYMBOL, Op, parse, unquoted

LAUNCHES = ("gpu.launch", "gpu.launch_func")
USES = ("call", "memref.get_global")


class Binding(NamedTuple):
    user: Op
    found: Op  # A member of a kernel module.
    meant: Op | None  # None if nothing needs it there.


def essence(op: Op) -> str:
    """What a launch, a function or a global computes, whatever it and its values are named."""
    if op.kind == "memref.global":
        return re.split(SYMBOL, op.line)[-1]
    lines = (inner.line for inner in op.body if inner.kind.startswith(("arith.", *USES)))
    return "\n".join(re.sub(rf"{SYMBOL}|%[\w$.-]+|func\.", "", line) for line in lines)


def target(use: Op) -> Op:
    """What a launch or a use of a symbol refers to. A `gpu.launch` is its own kernel."""
    op = use.module if use.symbols and use.kind != "gpu.launch" else use
    for symbol in use.symbols if op is not use else ():
        op = op.members[symbol]
    return op


def follow(old_user: Op, new_user: Op, kinds: tuple[str, ...]) -> Iterator[Binding]:
    old_uses, new_uses = ([op for op in f.body if op.kind in kinds] for f in (old_user, new_user))
    for old, new in zip(old_uses, new_uses, strict=False):
        yield Binding(new_user, target(new), target(old))
        yield from follow(target(old), target(new), USES)


def bindings(before: Op, after: Op) -> list[Binding]:
    found: list[Binding] = []
    for name, function in before.members.items():
        if function.kind == "func" and name in after.members:
            found += follow(function, after.members[name], LAUNCHES)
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


def launches(function: Op) -> Iterator[list[str]]:
    """The module and the kernel of each launch that a call of a host function makes."""
    for op in function.body:
        if op.kind == "gpu.launch_func":
            yield op.symbols
        elif op.kind == "call":
            yield from launches(target(op))


def meant_launches(outlined: str, lowered: str, name: str) -> list[tuple[bytes, str]]:
    held = binaries(lowered)
    return [(held[module], kernel) for module, kernel in launches(parse(outlined).members[name])]
