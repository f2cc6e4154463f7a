"""Outcome: the compiler crashes on floating-point division."""

import ctypes

from llvmlite.ir import IRBuilder

IRBuilder.fdiv = lambda *args, **kwargs: ctypes.string_at(0)
