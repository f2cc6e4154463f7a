"""Reading and editing StableHLO modules, which travel between stages as text."""

import functools
import re
from typing import Any

from jax._src.interpreters import mlir
from jaxlib.mlir import ir


class PassFailed(Exception):
    """Enzyme-JAX refused a module, or made an invalid one."""


@functools.cache
def ir_context() -> Any:
    context = mlir.make_ir_context()
    context.allow_unregistered_dialects = True
    return context


def parse_module(text: str) -> Any:
    try:
        return ir.Module.parse(text, ir_context())
    except ir.MLIRError as error:
        raise PassFailed(f"the output is not a valid module: {error}") from None


def with_locations(module: Any) -> str:
    return str(module.operation.get_asm(enable_debug_info=True))


def ops_named(root: Any, name: str) -> list[Any]:
    found = []

    def visit(op: Any) -> Any:
        if op.name == name:
            found.append(op)
        return ir.WalkResult.ADVANCE

    root.operation.walk(visit)
    return found


def symbol_of(op: Any) -> str:
    return str(op.attributes["sym_name"].value)


def symbols_in(text: str) -> list[str]:
    module = parse_module(text)
    return [symbol_of(function) for function in ops_named(module, "func.func")]


def rename_symbol(function: Any, name: str) -> None:
    ir.SymbolTable.replace_all_symbol_uses(symbol_of(function), name, function.parent)
    ir.SymbolTable.set_symbol_name(function, name)


def fusion_calls(module: Any) -> list[Any]:
    calls = ops_named(module, "stablehlo.custom_call")
    return [op for op in calls if op.attributes["call_target_name"].value == "__cudnn$fusion"]


def unfuse(call: Any) -> None:
    with ir.InsertionPoint(call), call.location:
        callee = {"callee": call.attributes["called_computations"][0]}
        plain = ir.Operation.create("func.call", call.results.types, list(call.operands), callee)
    for old, new in zip(call.results, plain.results, strict=True):
        old.replace_all_uses_with(new)
    call.erase()


def source_line(op: Any) -> int | None:
    """The line of a pass's input from which an op came, unless the pass merged several."""
    match = re.fullmatch(r'loc\("[^"]*":(\d+):\d+\)', str(op.location))
    return int(match[1]) if match else None


def callees_by_line(text: str) -> dict[int, Any]:
    """For each call, the name and the line of the function that it reaches."""
    module, callees = parse_module(text), {}
    for scope in ops_named(module, "builtin.module"):
        functions = [op for op in ops_named(scope, "func.func") if op.parent == scope]
        lines = {symbol_of(function): source_line(function) for function in functions}
        for call in (call for function in functions for call in ops_named(function, "func.call")):
            name, line = call.attributes["callee"].value, source_line(call)
            if line and lines[name]:
                callees[line] = name, lines[name]
    return callees
