"""Variants of a module. Each mutation gives its new text, or None if it finds nothing to change.

`planted` is a name to try. The verifier may still refuse a variant.
"""

import random
import re
from collections.abc import Callable

from homonym.programs.launches import names, scalars
from homonym.programs.launches.text import printed
from homonym.targets.mlir_gpu.probe.ir import MlirOp
from homonym.targets.mlir_gpu.render import symbol

Mutation = Callable[[MlirOp, str, random.Random], str | None]

_ALIKE = (
    [f"arith.{name}" for name in scalars.BINARY if name.endswith("i")],
    [f"arith.{name}" for name in scalars.BINARY if name.endswith("f")],
    [f"gpu.{name}" for name in ("thread_id", "block_id", "block_dim", "grid_dim", "global_id")],
)
_SIZE = r"(?<=[<x])({})(?=x)"


def _is_free(name: names.Name, text: str) -> bool:
    return not name.owner.defines or text not in name.owner.module.members


def renamed(root: MlirOp, planted: str, source: random.Random) -> str | None:
    # Renaming what a name was made from would only change the name.
    found = [
        name
        for name in names.own_names(root)
        if _is_free(name, planted)
        and not re.search(rf"(?<![^\W_]){re.escape(name.text)}(?![^\W_])", planted)
    ]
    if not found:
        return None
    sort = source.choice(sorted({name.sort for name in found}))
    return names.renamed(root, {source.choice([n for n in found if n.sort == sort]): planted})


def with_a_definition(root: MlirOp, planted: str, source: random.Random) -> str | None:
    """A launch uses one more function or global. Many modules have none that could be renamed."""
    found = [op for op in root.walk() if op.kind == "gpu.launch" and op.end]
    found = [op for op in found if planted not in op.module.members]
    if not found:
        return None
    launch, name = source.choice(found), symbol(planted)
    value = f"%added{sum(1 for _ in root.walk())}"
    if source.random() < 0.5:
        use = f"memref.get_global {name} : memref<2xi64>"
        definition = MlirOp(f"memref.global constant {name} : memref<2xi64> = dense<[3, 5]>")
    else:
        use, definition = f"func.call {name}() : () -> i32", MlirOp(f"func.func {name}() -> i32 {{")
        definition.body = [MlirOp("%0 = arith.constant 7 : i32"), MlirOp("return %0 : i32")]
        definition.end = "}"
    launch.body.insert(0, MlirOp(f"{value} = {use}"))
    launch.module.body.insert(0, definition)
    return printed(root)


def with_a_clause(root: MlirOp, planted: str, source: random.Random) -> str | None:
    """A launch chooses the name of its module or of its kernel."""
    found = [op for op in root.walk() if op.kind == "gpu.launch" and not op.symbols]
    if not found:
        return None
    launch = source.choice(found)
    clause = f" {source.choice(['module', 'function'])}({symbol(planted)})"
    place = r"(?= workgroup\(| private\(| \{$)"
    launch.line = re.sub(place, lambda _: clause, launch.line, count=1)
    return printed(root)


def respelled(root: MlirOp, planted: str, source: random.Random) -> str | None:
    """A name gets a character that one stage may allow and another not."""
    found = names.own_names(root)
    if not found:
        return None
    name = source.choice(found)
    at = source.randrange(len(name.text) + 1)
    text = name.text[:at] + source.choice("._$-0 <é") + name.text[at:]
    return names.renamed(root, {name: text}) if _is_free(name, text) else None


def with_another_op(root: MlirOp, planted: str, source: random.Random) -> str | None:
    found = [(op, kinds) for op in root.walk() for kinds in _ALIKE if op.kind in kinds]
    if not found:
        return None
    op, kinds = source.choice(found)
    op.line = op.line.replace(op.kind, source.choice([kind for kind in kinds if kind != op.kind]))
    return printed(root)


def with_another_constant(root: MlirOp, planted: str, source: random.Random) -> str | None:
    pattern = re.compile(r"(.* = arith\.constant )(-?\d+)([\d.e+-]* : (?:i\d\d+|index|f\d+))")
    found = [(op, match) for op in root.walk() if (match := pattern.fullmatch(op.line))]
    if not found:
        return None
    op, match = source.choice(found)
    old = int(match[2])
    op.line = f"{match[1]}{source.choice([0, 1, old - 1, old + 1, old // 2, 2 * old])}{match[3]}"
    return printed(root)


def with_another_size(root: MlirOp, planted: str, source: random.Random) -> str | None:
    """In each type that has it, and in each index that equals it."""
    text = printed(root)
    sizes = re.findall(_SIZE.format(r"\d{1,6}"), text)
    if not sizes:
        return None
    old = int(source.choice(sizes))
    new = source.choice([1, old + 1, 2 * old, old // 2 + 1])
    return re.sub(rf"{_SIZE.format(old)}|(?<=constant ){old}(?= : index)", str(new), text)


OF_NAMES: tuple[Mutation, ...] = (renamed, renamed, renamed, with_a_definition, with_a_clause)
OTHERS: tuple[Mutation, ...] = (
    respelled,
    with_another_op,
    with_another_constant,
    with_another_size,
)
