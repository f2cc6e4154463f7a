"""Which symbol table each function of a case goes into.

A `jit` function is a host function, a `plain` one can run on either side, a `constant` is a global,
and a `vmap` of a `kernel` is a launch. Whatever a module needs is defined inside it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from homonym.case.model import Call, Case, Function


@dataclass
class Unit:
    """A builtin module, which becomes one host binary."""

    functions: dict[str, Function] = field(default_factory=dict)  # By id.
    existing: dict[str, dict[str, Function]] = field(default_factory=dict)  # Its `gpu.module`s.
    launches: list[tuple[Function, Function]] = field(default_factory=list)  # Host and kernel.


def unit_of(entry: Function) -> str:
    """The name of a nested module, or "" for the outer one."""
    return entry.scope if "nested" in entry.options else ""


def is_written(function: Function) -> bool:
    """Whether it is a kernel that is already in a `gpu.module`, and so needs no outlining."""
    return "existing-module" in function.options


def reached(root: Function, functions: Mapping[str, Function]) -> Iterator[Function]:
    """All that `root` needs in its own symbol table, callees first, and then itself."""
    for callee in (functions[id_] for node in root.body for id_ in node.callees):
        if not is_written(callee):
            yield from reached(callee, functions)
    yield root


def units(case: Case) -> dict[str, Unit]:
    """Those that the history calls into, by name."""
    functions = case.functions
    found: dict[str, Unit] = {}
    for entry in (functions[step.callee] for step in case.steps if isinstance(step, Call)):
        unit = found.setdefault(unit_of(entry), Unit())
        unit.functions |= {f.id: f for f in reached(entry, functions) if f.kind != "kernel"}
    for unit in found.values():
        for host in unit.functions.values():
            for kernel in (functions[node.callees[0]] for node in host.body if node.op == "vmap"):
                if is_written(kernel):
                    members = unit.existing.setdefault(kernel.scope, {})
                    members |= {f.id: f for f in reached(kernel, functions)}
                else:
                    unit.launches.append((host, kernel))
    return found
