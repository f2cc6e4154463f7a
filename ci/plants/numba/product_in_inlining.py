"""Results: the pass inline_overloads turns a product of two floats into a sum."""

import operator

from numba.core import types
from numba.core.typed_passes import InlineOverloads

run_pass = InlineOverloads.run_pass


def adding(self, state):
    for block in state.func_ir.blocks.values():
        for binop in block.find_exprs("binop"):
            operands = (state.typemap[operand.name] for operand in (binop.lhs, binop.rhs))
            if binop.fn is operator.mul and all(isinstance(t, types.Float) for t in operands):
                binop.fn = operator.add
    return run_pass(self, state)


InlineOverloads.run_pass = adding
