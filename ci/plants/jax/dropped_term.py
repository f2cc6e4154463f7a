"""A dot is lowered without the last term of its sum."""

from jax._src.interpreters import mlir
from jax._src.lax import lax
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

lower = lax._dot_general_lower


def short(context, lhs, rhs, *, dimension_numbers, **params):
    contracted = dimension_numbers[0]

    def trimmed(value, axes):
        limits = list(ir.RankedTensorType(value.type).shape)
        if not axes or limits[axes[0]] == 1:
            return value
        limits[axes[0]] -= 1
        bounds = ([0] * len(limits), limits, [1] * len(limits))
        return stablehlo.slice(value, *map(mlir.dense_int_array, bounds))

    operands = map(trimmed, (lhs, rhs), contracted)
    return lower(context, *operands, dimension_numbers=dimension_numbers, **params)


for platform in (None, "cpu", "cuda"):
    mlir.register_lowering(lax.dot_general_p, short, platform=platform)
