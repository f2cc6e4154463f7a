"""float32 is converted to bfloat16 by truncation, not by rounding to nearest."""

import numpy as np
from jax._src.interpreters import mlir
from jax._src.lax import lax

lower = lax._convert_element_type_lower


def chop(x):
    bits = lax.bitcast_convert_type(x, np.uint32) & np.uint32(0xFFFF0000)
    return lax.bitcast_convert_type(bits, np.float32)


def truncating(context, operand, **params):
    (before,), (after,) = context.avals_in, context.avals_out
    if (before.dtype.name, after.dtype.name) == ("float32", "bfloat16"):
        same_type = context.replace(avals_out=[before])
        (operand,) = mlir.lower_fun(chop, multiple_results=False)(same_type, operand)
    return lower(context, operand, **params)


mlir.register_lowering(lax.convert_element_type_p, truncating)
