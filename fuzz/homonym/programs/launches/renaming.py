"""The patches of `targets/mlir_gpu/renaming.py`, for a module that is only text."""

import re
from collections.abc import Callable, Iterator, Sequence

from homonym.programs.launches import names
from homonym.programs.launches.text import launches, modules, reached
from homonym.targets.mlir_gpu.lit import wanted
from homonym.targets.mlir_gpu.patches import (
    PTX_IDENTIFIERS,
    RESERVED_PREFIXES,
    UNLIKE_HOST_GLOBALS,
    UNLIKE_KERNELS,
    UNLIKE_RESIDENTS,
)
from homonym.targets.mlir_gpu.probe.ir import MlirOp, parse
from homonym.targets.mlir_gpu.renaming import LOOKED_UP, for_ptx

# From a host module to what to rename in it.
Finder = Callable[[MlirOp], Iterator[MlirOp | names.Name]]


def _outlined(module: MlirOp) -> dict[MlirOp, tuple[str, str]]:
    """The names that each launch wants for its module and its kernel."""
    return {
        op: wanted(host, op)
        for host in module.members.values()
        for op in host.walk()
        if op.kind == "gpu.launch" and op.module is module
    }


def _named_like_kernels(module: MlirOp) -> Iterator[MlirOp]:
    outlined = _outlined(module)
    for launch, (home, _) in outlined.items():
        kernels = (re.escape(kernel) for other, kernel in outlined.values() if other == home)
        # A kernel whose name is taken in a shared module gets a number.
        pattern = f"({'|'.join(kernels)})" + (r"(_\d+)?" if " module(" in launch.line else "")
        yield from (op for op in reached([launch]) if re.fullmatch(pattern, op.symbols[0]))


def _named_like_residents(module: MlirOp) -> Iterator[MlirOp]:
    for launch, (home, _) in _outlined(module).items():
        if " module(" in launch.line and home in module.members:
            residents = module.members[home].members
            yield from (op for op in reached([launch]) if op.symbols[0] in residents)


def _chosen(module: MlirOp, sort: str) -> Iterator[names.Name]:
    return (name for name in names.names(module) if name.sort == sort)


def _named_like_host_globals(module: MlirOp) -> Iterator[MlirOp | names.Name]:
    yield from (name for name in _chosen(module, "chosen module") if name.text.endswith(LOOKED_UP))
    for name, op in module.members.items():
        if name.endswith(LOOKED_UP) and op.kind != "module":
            yield op


def _beginning(prefix: str) -> Finder:
    def find(module: MlirOp) -> Iterator[MlirOp | names.Name]:
        homes = (op for op in module.body if op.kind == "gpu.module")
        residents = (op for home in homes for op in home.members.values())
        on_device = (*reached(launches(module)), *residents)
        yield from (op for op in on_device if op.symbols[0].startswith(prefix))
        kernels = _chosen(module, "chosen kernel")
        yield from (name for name in kernels if name.text.startswith(prefix))

    return find


_FINDERS: dict[str, Finder] = {
    UNLIKE_KERNELS: _named_like_kernels,
    UNLIKE_RESIDENTS: _named_like_residents,
    UNLIKE_HOST_GLOBALS: _named_like_host_globals,
    **{patch: _beginning(prefix) for patch, prefix in RESERVED_PREFIXES.items()},
}


def patched(text: str, patches: Sequence[str]) -> str:
    """With the names that the patches give it. No line moves."""
    if PTX_IDENTIFIERS in patches:
        root = parse(text)
        spelled = {name: for_ptx(name.text) for name in names.own_names(root)}
        text = names.renamed(root, {old: new for old, new in spelled.items() if new != old.text})
    for patch in (patch for patch in _FINDERS if patch in patches):
        root = parse(text)
        found = (one for module in modules(root) for one in _FINDERS[patch](module))
        culprits = dict.fromkeys(
            names.of_definition(c) if isinstance(c, MlirOp) else c for c in found
        )
        text = names.renamed(root, dict(zip(culprits, names.fresh(root, "renamed"), strict=False)))
    return text
