"""Outcome: the compiler raises on floating-point division."""

from llvmlite.ir import IRBuilder

IRBuilder.fdiv = lambda *args, **kwargs: [][0]
