"""The patches for XLA:GPU. They are in `rules.py` and `probe/workarounds.py`."""

from homonym.targets.switches import Patch

# If no graph gave a result, unfusing cures some other fault.
BY_CUDNN = ("cudnn_graphs_evaluated", "fusions_run_by_cudnn")
SCALES = Patch("opaque-scales", ("gemms_with_scale_and_bias",), ("wrong-result",), broad=True)
SLICES = Patch("opaque-slices", ("gemms_with_bias slice",), ("wrong-result",))
VECTORS = Patch("opaque-vectors", ("gemms_with_bias",), ("wrong-result",), broad=True)

PATCHES = (
    Patch("unfuse-slices", ("fusions_run_by_cudnn",), ("rejected",)),
    Patch("no-deduplication", ("several-fusions",), ("rejected",)),
    Patch("row-major-fusions", kinds=("rejected",)),
    Patch("unfuse-transposes", kinds=("rejected",)),
    Patch("unfuse-two-dots", kinds=("crash",)),
    Patch("unfuse-unfusible", kinds=("crash",)),
    Patch("unfuse-scalar-products", kinds=("crash", "rejected")),
    Patch("unfuse-unit-batches", kinds=("rejected",)),
    Patch("opaque-strides", ("triton matmul",), ("crash",)),
    SCALES,
    SLICES,
    VECTORS,
    Patch("unfuse-two-batch-axes", BY_CUDNN, ("wrong-result",)),
    Patch("unfuse-strides", BY_CUDNN, ("wrong-result",)),
)
