"""The patches for JAX on the CPU. They are in `helpers.py`, or change the spelling."""

from homonym.targets.switches import STALE_ENTRY, Patch

PATCHES = (
    Patch("captures-in-closures", kinds=("wrong-result",)),
    Patch("no-ynn-fusions", when=()),  # Only for cases that have it: one pass off does the same.
    STALE_ENTRY,
)
