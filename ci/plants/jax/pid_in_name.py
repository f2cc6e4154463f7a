"""Each module gets a function whose name holds the process id."""

import os

from jax._src.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

lower = mlir.lower_jaxpr_to_module


def with_a_stray(*args, **kwargs):
    result = lower(*args, **kwargs)
    module = result.module
    with module.context, ir.Location.unknown(), ir.InsertionPoint(module.body):
        stray = func.FuncOp(f"stray_{os.getpid()}", ([], []), visibility="private")
        with ir.InsertionPoint(stray.add_entry_block()):
            func.ReturnOp([])
    return result


mlir.lower_jaxpr_to_module = with_a_stray
