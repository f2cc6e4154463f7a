"""Outcome: the compiler never ends on floating-point division."""

import time

from llvmlite.ir import IRBuilder

IRBuilder.fdiv = lambda *args, **kwargs: time.sleep(3600)
