"""The part of the probe that tells what Numba declines by design from what it fails at."""

from __future__ import annotations

import operator
import traceback
from typing import Any

from numba.core import errors, ir, typeinfer, types

from homonym.targets.numba import subjects

_UNSUPPORTED = (
    getattr(errors, "UnsupportedBytecodeError", errors.UnsupportedError),
    errors.UnsupportedError,
    errors.UnsupportedParforsError,
    errors.UnsupportedRewriteError,
)


def is_refusal(error: BaseException) -> bool:
    if isinstance(error, errors.TypingError):
        owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
        if any(isinstance(o, typeinfer.TypeInferer) and _computes_with_none(o) for o in owners):
            return True
    return isinstance(error, _UNSUPPORTED)


def _computes_with_none(inferer: Any) -> bool:
    """A value has no type but None once constants have ruled out each path that gives it another.

    So has the result of a function that always raises. Python never runs the code that uses it,
    but Numba has to find types for that code, and cannot.
    """
    if not subjects.is_programs_function(inferer.func_id.func):
        return False
    used = []
    for block in inferer.blocks.values():
        for expression in block.find_exprs():
            is_test = expression.op == "binop" and expression.fn in (operator.is_, operator.is_not)
            if not is_test and expression.op not in ("cast", "phi", "build_tuple"):
                used += expression.list_vars()
        used += (store.value for store in block.find_insts((ir.SetItem, ir.StaticSetItem)))
    names = (variable.name for variable in used if not variable.name.startswith("$const"))
    return any(inferer.typevars[name].type == types.none for name in names)
