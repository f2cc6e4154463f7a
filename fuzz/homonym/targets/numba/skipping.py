"""The part of the probe that turns Numba's passes off, and shows what each one does."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba.core import config, inline_closurecall

from homonym.run.worker.channel import emit, observing
from homonym.targets.numba import subjects

_LIMIT = "-opt-bisect-limit="
_NO_LIMIT = 2**30  # LLVM lists its passes only under some limit.


def apply_settings(off: list[str], traced: bool) -> None:
    limits = [int(name.removeprefix(_LIMIT)) for name in off if name.startswith(_LIMIT)]
    if limits or traced:
        llvm.set_option("numba", f"{_LIMIT}{min(limits, default=_NO_LIMIT)}")
    for name, _, value in (switch.partition("=") for switch in off):
        if name.startswith("NUMBA_"):
            setattr(config, name.removeprefix("NUMBA_"), int(value))
        elif name == "enable_inline_arraycall":
            inline_closurecall.enable_inline_arraycall = False


def pass_runner(off: list[str], traced: bool) -> Callable[..., None]:
    """A wrapper for `PassManager._runPass`."""

    def run(
        manager: Any, original: Callable[..., None], index: int, pass_: Any, state: Any
    ) -> None:
        name, own = pass_.name(), subjects.is_programs_function(state.func_id.func)
        label = name if own else f"{name} in Numba's own functions"
        if label in off:
            return
        if traced:
            emit("Shown", name=f"before {label}", text=_dump(state) if own else "")
        original(manager, index, pass_, state)
        if traced:
            emit("Shown", name=f"after {label}", text=_dump(state) if own else "")

    return run


def _dump(state: Any) -> str:
    text = io.StringIO()
    with observing():
        blocks = state.func_ir.blocks if state.func_ir else {}
        for label, block in sorted(blocks.items()):
            print(f"label {label}:", *(f"    {line}" for line in block.body), sep="\n", file=text)
    return text.getvalue()
