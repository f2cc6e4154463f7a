"""The patches for MLIR's GPU pipeline. All but one rename, and are in `renaming.py`."""

from homonym.targets.switches import Patch

_NO_STAGE = "!failed-in-outlining !failed-in-lowering !failed-in-assembly"

PATCHES = (
    Patch("callees-unlike-kernels", ("failed-in-outlining", "misbound")),
    Patch("callees-unlike-residents", ("failed-in-outlining", "misbound")),
    Patch("inner-modules-first", ("failed-in-outlining nested",)),
    Patch("names-unlike-host-globals", (_NO_STAGE,)),
    Patch("ptx-identifiers", ("failed-in-assembly",)),
    Patch("names-unlike-workgroup-buffers", ("failed-in-lowering",)),
    Patch("names-unlike-c-wrappers", ("failed-in-lowering",)),
)
