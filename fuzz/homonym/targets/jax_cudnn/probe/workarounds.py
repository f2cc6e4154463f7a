"""Switches that each take one mechanism out of XLA:GPU, for use as patches."""

from collections.abc import Callable
from typing import Any

import jax
from jax._src.cudnn import cudnn_fusion
from jax.experimental.layout import Layout, with_layout_constraint

from .options import CompilerOptions

# Equal fusions keep a body each (xla#48147).
NO_DEDUPLICATION: CompilerOptions = {"xla_disable_hlo_passes": "computation-deduplicator"}


def row_major_fusion(body: Callable[..., Any]) -> Callable[..., Any]:
    """`cudnn_fusion`, with no layout reaching the body from its neighbours (xla#48241)."""

    def pin(x: Any) -> Any:
        return with_layout_constraint(x, Layout(tuple(range(x.ndim)))) if x.ndim > 1 else x

    def fused(*args: Any) -> Any:
        return jax.tree.map(pin, cudnn_fusion(body)(*jax.tree.map(pin, args)))

    return fused
