"""The part of the probe that makes compiles cheaper, and changes nothing that they make."""

from __future__ import annotations

import gc
import importlib
import itertools
import sys
from typing import Any

import numba
from numba.core import bytecode, codegen

_optimize_functions = codegen.CPUCodeLibrary._optimize_functions


def warm() -> None:
    """A process's first compile fills many tables. Arrays would leave Numba's own code compiled."""
    for lazy in ("numba.typed.typeddict", "numba.typed.typedlist", "numba.experimental.jitclass"):
        importlib.import_module(lazy)
    identity = bytecode.FunctionIdentity
    if "preload" not in sys.modules:  # What it does to a compile has to show in a case.
        first = next(identity._unique_ids)
        numba.njit(lambda x: x)(0)
        identity._unique_ids = itertools.count(first)
    codegen.CPUCodeLibrary._optimize_functions = _optimize_definitions
    gc.set_threshold(200_000)


def optimize_as_usual() -> None:
    """For a run in which LLVM's passes are counted, as they would be in a script."""
    codegen.CPUCodeLibrary._optimize_functions = _optimize_functions


class _Definitions:
    """A module without its declarations, for each of which Numba would build a pipeline."""

    def __init__(self, module: Any) -> None:
        vars(self)["_module"] = module

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._module, name, value)

    def __getattr__(self, name: str) -> Any:
        if name == "functions":
            return [function for function in self._module.functions if not function.is_declaration]
        return getattr(self._module, name)


def _optimize_definitions(library: Any, module: Any) -> None:
    _optimize_functions(library, _Definitions(module))
