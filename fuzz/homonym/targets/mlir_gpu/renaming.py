"""Patches that rename. Each touches only the symbols that one mechanism can confuse."""

import itertools
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Case, Function
from homonym.targets.mlir_gpu.layout import Unit, reached, units
from homonym.targets.mlir_gpu.patches import (
    PTX_IDENTIFIERS,
    RESERVED_PREFIXES,
    UNLIKE_HOST_GLOBALS,
    UNLIKE_KERNELS,
    UNLIKE_RESIDENTS,
)

Finder = Callable[[Case, Unit], Iterator[Function]]

# What the host code looks up by name: a module's handle, its binary (19), and a kernel's name.
LOOKED_UP = ("_module", "_bin_cst", "_name")


def _cloned(case: Case, kernel: Function) -> list[Function]:
    return list(reached(kernel, case.functions))[:-1]


def _module(kernel: Function) -> str | None:
    return kernel.scope if "chosen-module" in kernel.options else None


def _kernel_name(host: Function, kernel: Function) -> str:
    return kernel.name if "named" in kernel.options else f"{host.name}_kernel"


def _named_like_kernels(case: Case, unit: Unit) -> Iterator[Function]:
    for host, kernel in unit.launches:
        names = [_kernel_name(host, kernel)]
        if module := _module(kernel):
            names += [_kernel_name(h, k) for h, k in unit.launches if _module(k) == module]
        # A kernel whose name is taken in a shared module gets a number.
        pattern = f"({'|'.join(map(re.escape, names))})" + (r"(_\d+)?" if module else "")
        yield from (f for f in _cloned(case, kernel) if re.fullmatch(pattern, f.name))


def _named_like_residents(case: Case, unit: Unit) -> Iterator[Function]:
    for _, kernel in unit.launches:
        residents = unit.existing.get(_module(kernel) or "", {}).values()
        for function in _cloned(case, kernel):
            if any(other.name == function.name and other is not function for other in residents):
                yield function


def _named_like_host_globals(case: Case, unit: Unit) -> Iterator[Function]:
    return (f for f in unit.functions.values() if f.name.endswith(LOOKED_UP))


def _beginning(prefix: str) -> Finder:
    def find(case: Case, unit: Unit) -> Iterator[Function]:
        outlined = (f for _, kernel in unit.launches for f in reached(kernel, case.functions))
        written = (f for members in unit.existing.values() for f in members.values())
        return (f for f in (*outlined, *written) if f.name.startswith(prefix))

    return find


FINDERS: dict[str, Finder] = {
    UNLIKE_KERNELS: _named_like_kernels,
    UNLIKE_RESIDENTS: _named_like_residents,
    UNLIKE_HOST_GLOBALS: _named_like_host_globals,
    **{patch: _beginning(prefix) for patch, prefix in RESERVED_PREFIXES.items()},
}


def culprits(case: Case, patch: str) -> list[Function]:
    """Those that a patch would rename."""
    return [function for unit in units(case).values() for function in FINDERS[patch](case, unit)]


def for_ptx(name: str) -> str:
    """An identifier of PTX. Names that were equal, or began alike, still do."""
    spelled = re.sub(r"[^A-Za-z0-9_]", lambda match: f"${ord(match[0]):x}$", name)
    return f"n${spelled}" if re.match(r"[0-9]|_$", spelled) else spelled


def patched(case: Case) -> Case:
    """`case` with the names that its patches give it."""
    if PTX_IDENTIFIERS in case.patches:
        case = edit.rewrite(
            case, Function, lambda f: replace(f, name=for_ptx(f.name), scope=for_ptx(f.scope))
        )
    for patch in (patch for patch in FINDERS if patch in case.patches):
        for function in culprits(case, patch):
            # Not even as part of a name: the compiler makes more names from the new one.
            taken = " ".join(f"{f.name} {f.scope}" for f in case.functions.values())
            name = next(name for n in itertools.count() if (name := f"renamed{n}") not in taken)
            case = edit.with_function(case, replace(function, name=name))
    return case
