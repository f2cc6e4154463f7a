"""The patches for JAX on the CPU. They are in `helpers.py`, or change the spelling."""

from homonym.targets.switches import STALE_ENTRY, Patch

PATCHES = (
    Patch("captures-in-closures", kinds=("wrong-result",)),
    Patch(
        "no-ynn-fusions",
        ("matmul sum", "matmul amax", "matmul grad"),
        ("wrong-result",),
        broad=True,
    ),
    STALE_ENTRY,
)
