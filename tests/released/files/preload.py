"""Results: floating-point subtraction swaps its operands."""

from llvmlite.ir import IRBuilder

subtract = IRBuilder.fsub
IRBuilder.fsub = lambda builder, a, b, *args, **kwargs: subtract(builder, b, a, *args, **kwargs)
