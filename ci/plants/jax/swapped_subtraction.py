"""Subtraction is lowered with its operands swapped."""

from jax._src.interpreters import mlir
from jax._src.lax import lax

mlir.register_lowering(
    lax.sub_p, mlir.lower_fun(lambda a, b: lax.add(b, lax.neg(a)), multiple_results=False)
)
