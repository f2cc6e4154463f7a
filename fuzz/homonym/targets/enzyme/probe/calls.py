"""All that a worker's script takes from the probe, where a reproducer has a copy."""

from homonym.targets.jax_cudnn.probe.calls import (
    at_depth_compiled,
    at_depth_device,
    at_depth_graph,
)

from .running import on_cpu, on_gpu
from .stages import inline_calls, nest, optimize, outline, rename_around, unnest
from .workarounds import (
    has_two_batch_axes,
    hide_broadcasts,
    hide_constants,
    hide_what_is_sliced,
    is_no_matrix_product,
    is_scalar_product,
    optimize_with_whole_dots,
    outline_with_unique_names,
    pin_fusion_layouts,
    rename_all_around,
    unfuse_if_the_dot,
    with_opaque_bits,
    with_slices_apart,
)

__all__ = [
    "at_depth_compiled",
    "at_depth_device",
    "at_depth_graph",
    "has_two_batch_axes",
    "hide_broadcasts",
    "hide_constants",
    "hide_what_is_sliced",
    "inline_calls",
    "is_no_matrix_product",
    "is_scalar_product",
    "nest",
    "on_cpu",
    "on_gpu",
    "optimize",
    "optimize_with_whole_dots",
    "outline",
    "outline_with_unique_names",
    "pin_fusion_layouts",
    "rename_all_around",
    "rename_around",
    "unfuse_if_the_dot",
    "unnest",
    "with_opaque_bits",
    "with_slices_apart",
]
