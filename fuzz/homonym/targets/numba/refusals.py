"""The part of the probe that tells what Numba declines by design from what it fails at."""

from __future__ import annotations

import dis
import operator
import traceback
from types import CodeType
from typing import Any

from numba.core import errors, ir, typeinfer, types, untyped_passes

from homonym.targets.numba import subjects

_UNSUPPORTED = (
    getattr(errors, "UnsupportedBytecodeError", errors.UnsupportedError),
    errors.UnsupportedError,
    errors.UnsupportedParforsError,
    errors.UnsupportedRewriteError,
)
_PROPAGATING = untyped_passes.PropagateLiterals.run_pass.__code__


def is_refusal(error: BaseException) -> bool:
    if isinstance(error, errors.TypingError):
        for frame, _ in traceback.walk_tb(error.__traceback__):
            inferer = frame.f_locals.get("self")
            if isinstance(inferer, typeinfer.TypeInferer) and _has_no_type(
                inferer, frame.f_code.co_name
            ):
                return True
        if _is_undecidable(error):
            return True
    return isinstance(error, _UNSUPPORTED)


def _is_undecidable(error: BaseException) -> bool:
    """Numba decides `isinstance` and `hasattr` as it compiles, and declines where paths join."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(frame.f_code is _PROPAGATING for frame in frames[-1:])


def _has_no_type(inferer: Any, failing: str) -> bool:
    """Whether constants have left the program with a value that Numba says it cannot type."""
    if not subjects.is_programs_function(inferer.func_id.func):
        return False
    if failing == "check_var" and _never_fills_a_list(inferer.func_id.code):
        return True
    return _computes_with_none(inferer) or (failing == "typeof_const" and _is_too_large(inferer))


def _is_too_large(inferer: Any) -> bool:
    """Python folds constants with no limit, also on a path that never runs."""
    values = (a.value for block in inferer.blocks.values() for a in block.find_insts(ir.Assign))
    numbers = (v.value for v in values if isinstance(v, ir.Const) and type(v.value) is int)
    return any(not -(2**63) <= number < 2**64 for number in numbers)


def _never_fills_a_list(code: CodeType) -> bool:
    """Python drops the body of a comprehension whose condition is always false."""
    codes = [code, *(inner for inner in code.co_consts if isinstance(inner, CodeType))]
    steps = [step for each in codes for step in dis.get_instructions(each)]
    empty = sum(step.opname == "BUILD_LIST" and not step.arg for step in steps)
    return empty > sum(step.opname.startswith("LIST_") or step.argval == "append" for step in steps)


def _computes_with_none(inferer: Any) -> bool:
    """A value has no type but None once constants have ruled out each path that gives it another.

    So has the result of a function that always raises. Python never runs the code that uses it,
    but Numba has to find types for that code, and cannot.
    """
    used = []
    for block in inferer.blocks.values():
        for expression in block.find_exprs():
            is_test = expression.op == "binop" and expression.fn in (operator.is_, operator.is_not)
            if not is_test and expression.op not in ("cast", "phi", "build_tuple"):
                used += expression.list_vars()
        used += (store.value for store in block.find_insts((ir.SetItem, ir.StaticSetItem)))
    names = (variable.name for variable in used if not variable.name.startswith("$const"))
    return any(inferer.typevars[name].type == types.none for name in names)
