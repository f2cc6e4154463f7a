"""Results: in one process of three, floating-point subtraction swaps its operands."""

import functools
import os

from llvmlite.ir import IRBuilder

subtract = IRBuilder.fsub
is_unlucky = functools.cache(lambda pid: os.urandom(1)[0] % 3 == 0)


def sometimes(builder, a, b, *args, **kwargs):
    return subtract(builder, *((b, a) if is_unlucky(os.getpid()) else (a, b)), *args, **kwargs)


IRBuilder.fsub = sometimes
