"""A fusion is bound to the first body in its module that has the same name and type."""

import re

from jax._src.interpreters import mlir
from jaxlib.mlir import ir

lower = mlir.lower_jaxpr_to_module


def rebinding(*args, **kwargs):
    result = lower(*args, **kwargs)
    types = {op.attributes["sym_name"].value: op for op in result.module.body}
    firsts = {}

    def rebind(op):
        if "called_computations" in op.attributes and len(op.attributes["called_computations"]):
            called = op.attributes["called_computations"]
            name = ir.FlatSymbolRefAttr(called[0]).value
            key = re.sub(r"_\d+$", "", name), str(types[name].attributes["function_type"])
            op.attributes["called_computations"] = firsts.setdefault(key, called)
        return ir.WalkResult.ADVANCE

    result.module.operation.walk(rebind)
    return result


mlir.lower_jaxpr_to_module = rebinding
