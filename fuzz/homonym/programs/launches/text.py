"""The parts of a module, and cases that are made of one."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from homonym.case.model import Call, Case
from homonym.errors import BadInput
from homonym.targets.mlir_gpu.probe.audit import LAUNCHES, used
from homonym.targets.mlir_gpu.probe.ir import MlirOp, parse

MOST_CHARACTERS = 1 << 19  # As JSON, it has to fit a case file.
_DEEPEST = 64


class HostFunction(NamedTuple):
    """A host function that gets to a launch, and that no other function calls."""

    unit: int  # The number of its module.
    function: MlirOp

    @property
    def name(self) -> str:
        return self.function.symbols[0]


def read(text: str) -> MlirOp:
    """Raises BadInput unless `text` is laid out as the printer does it. It may yet be invalid."""
    if len(text) > MOST_CHARACTERS:
        raise BadInput(f"the module has more than {MOST_CHARACTERS} characters")
    if re.search(r"[^ -~\n]", text):
        raise BadInput("the module must be printable ASCII, as mlir-opt prints it")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    depth = 0
    for line in lines:
        if line.endswith("{"):
            depth += 1
        if line.startswith("}"):
            depth -= 1
        if not 0 <= depth <= _DEEPEST:
            raise BadInput(f"the module's braces do not match, or nest over {_DEEPEST} deep")
    try:
        root = parse(text) if lines and lines[0].startswith("module ") else None
    except UnicodeDecodeError:
        raise BadInput("the name of a symbol is not UTF-8") from None
    if root is None or depth or [line.strip() for line in root.lines()] != lines:
        raise BadInput("the module is not as `mlir-opt --mlir-print-local-scope` prints it")
    return root


def printed(root: MlirOp) -> str:
    return "\n".join(root.lines()) + "\n"


def modules(root: MlirOp) -> list[MlirOp]:
    """The host modules, the outer one first."""
    return [op for op in root.walk() if op.kind == "module"]


def launches(module: MlirOp) -> list[MlirOp]:
    """Those of its own host code."""
    return [op for op in module.walk() if op.kind in LAUNCHES and op.module is module]


def reached(roots: Iterable[MlirOp]) -> list[MlirOp]:
    """The definitions that those use, directly or not."""
    found: dict[MlirOp, None] = {}
    pending = list(roots)
    while pending:
        new = [op for op in dict.fromkeys(used(pending.pop())) if op and op not in found]
        found |= dict.fromkeys(new)
        pending += new
    return list(found)


def entries(root: MlirOp) -> list[HostFunction]:
    found = []
    for unit, module in enumerate(modules(root)):
        functions = [
            op for op in module.members.values() if op.kind not in ("module", "gpu.module")
        ]
        hosts = {f for f in functions if any(op.kind in LAUNCHES for op in f.walk())}
        called = {callee for f in functions for callee in used(f) if callee is not f}
        for function in functions:
            if function not in called and hosts.intersection([function, *reached([function])]):
                found.append(HostFunction(unit, function))
    return found


def calling(case: Case) -> Case:
    """With a call of each entry."""
    calls = tuple(Call(entry.name) for entry in entries(parse(case.original)))
    return replace(case, history=replace(case.history, steps=calls))


def rewritten(case: Case, text: str) -> Case:
    case = replace(case, original=text)
    return calling(case) if case.history.steps else case
