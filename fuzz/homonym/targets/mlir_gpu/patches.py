"""The patches for MLIR's GPU pipeline. All but one rename.

`renaming.py` applies them to a graph, and `programs/launches/renaming.py` to a user's module.
"""

from homonym.targets.switches import Patch

UNLIKE_KERNELS = "callees-unlike-kernels"
UNLIKE_RESIDENTS = "callees-unlike-residents"
UNLIKE_HOST_GLOBALS = "names-unlike-host-globals"
PTX_IDENTIFIERS = "ptx-identifiers"
# Each of these renames the device symbols that begin as the compiler's own do.
RESERVED_PREFIXES = {
    "names-unlike-workgroup-buffers": "__wg_",
    "names-unlike-c-wrappers": "_mlir_ciface_",
}

_NO_STAGE = "!failed-in-outlining !failed-in-lowering !failed-in-assembly"

PATCHES = (
    Patch(UNLIKE_KERNELS, ("failed-in-outlining", "misbound")),
    Patch(UNLIKE_RESIDENTS, ("failed-in-outlining", "misbound")),
    Patch("inner-modules-first", ("failed-in-outlining nested",)),
    Patch(UNLIKE_HOST_GLOBALS, (_NO_STAGE,)),
    Patch(PTX_IDENTIFIERS, ("failed-in-assembly",)),
    *(Patch(name, ("failed-in-lowering",)) for name in RESERVED_PREFIXES),
)
