"""Results: the pass generic_rewrites swaps the operands of a subtraction."""

import operator

from numba.core.untyped_passes import GenericRewrites

run_pass = GenericRewrites.run_pass


def swapping(self, state):
    if not state.func_id.modname.startswith("numba"):
        for block in state.func_ir.blocks.values():
            for binop in block.find_exprs("binop"):
                if binop.fn is operator.sub:
                    binop.lhs, binop.rhs = binop.rhs, binop.lhs
    return run_pass(self, state)


GenericRewrites.run_pass = swapping
