"""The part of the probe that turns Numba's passes off, and shows what each one does."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler_machinery, config, inline_closurecall

from homonym.channel import emit, observing

_LIMIT = "-opt-bisect-limit="
_NO_LIMIT = 2**30  # LLVM lists its passes only under some limit.


def switch(off: list[str], traced: bool, is_own: Callable[[Any], bool]) -> None:
    """`is_own` tells the program's functions from Numba's."""
    _apply_settings(off, traced)
    run_pass = compiler_machinery.PassManager._runPass

    def run(manager: Any, index: int, pass_: Any, state: Any) -> None:
        name, own = pass_.name(), is_own(state.func_id.func)
        label = name if own else f"{name} in Numba's own functions"
        if label in off:
            return
        if traced:
            emit("Shown", name=f"before {label}", text=_dump(state) if own else "")
        run_pass(manager, index, pass_, state)
        if traced:
            emit("Shown", name=f"after {label}", text=_dump(state) if own else "")

    compiler_machinery.PassManager._runPass = run


def _apply_settings(off: list[str], traced: bool) -> None:
    limits = [int(name.removeprefix(_LIMIT)) for name in off if name.startswith(_LIMIT)]
    if limits or traced:
        llvm.set_option("numba", f"{_LIMIT}{min(limits, default=_NO_LIMIT)}")
    for name, _, value in (switch.partition("=") for switch in off):
        if name.startswith("NUMBA_"):
            setattr(config, name.removeprefix("NUMBA_"), int(value))
        elif name == "enable_inline_arraycall":
            inline_closurecall.enable_inline_arraycall = False


def _dump(state: Any) -> str:
    text = io.StringIO()
    with observing():
        blocks = state.func_ir.blocks if state.func_ir else {}
        for label, block in sorted(blocks.items()):
            print(f"label {label}:", *(f"    {line}" for line in block.body), sep="\n", file=text)
    return text.getvalue()
