"""Outcome: the compiler eats memory on floating-point division."""

import time

from llvmlite.ir import IRBuilder


def eat(*args, **kwargs):
    eaten = []
    for _ in range(200):
        eaten.append(b"x" * 2**25)
        time.sleep(0.02)


IRBuilder.fdiv = eat
