"""Outcome: the compiler loops for ever on floating-point division."""

import itertools

from llvmlite.ir import IRBuilder

IRBuilder.fdiv = lambda *args, **kwargs: all(itertools.repeat(True))
