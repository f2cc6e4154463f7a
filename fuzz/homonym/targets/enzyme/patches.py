"""The patches for Enzyme-JAX, and for XLA:GPU behind it. They are in `probe/workarounds.py`."""

from homonym.targets.jax_cudnn.patches import BY_CUDNN, SCALES, SLICES, VECTORS
from homonym.targets.switches import CONSEQUENCES, Patch

_IN_THE_OPTIMIZER = "stopped-in-enzyme-hlo-opt"

PATCHES = (
    Patch(
        "unique-fusion-names",
        ("rejected stopped-in-enzymexla-cudnn-hlo-opt", "unstable-name"),
    ),
    Patch(
        "own-names-taken",
        (f"!{_IN_THE_OPTIMIZER} !stopped-in-enzymexla-cudnn-hlo-opt",),
        CONSEQUENCES,
    ),
    Patch("whole-dots", (f"{_IN_THE_OPTIMIZER} matmul",)),
    Patch("slices-apart", (f"{_IN_THE_OPTIMIZER} slice",)),
    Patch("opaque-bits", ("and", "xor"), ("wrong-result",)),
    Patch("no-deduplication", ("several-fusions",), ("rejected",)),
    Patch("row-major-fusions", ("fusions_requested",), ("rejected",)),
    Patch("unfuse-unfusible", ("fusions_of_no_matrix_product",), ("crash", "rejected")),
    SCALES,
    Patch("unfuse-scalar-products", ("fusions_requested",), ("crash", "rejected")),
    SLICES,
    VECTORS,
    Patch(
        "unfuse-two-batch-axes",
        tuple(f"fusions_with_two_batch_axes {sign}" for sign in BY_CUDNN),
        ("wrong-result",),
    ),
)
