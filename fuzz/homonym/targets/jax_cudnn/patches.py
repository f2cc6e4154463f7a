"""Patches."""

from homonym.targets.switches import Patch

PATCHES: tuple[Patch, ...] = ()
