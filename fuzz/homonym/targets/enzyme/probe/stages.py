"""The stages through which a module can go. Each takes text and returns text."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from .modules import parse_module, symbol_of, with_locations

if os.environ.get("HOMONYM_OPT"):
    from .tool import run_passes as run_passes
else:
    from .library import run_passes as run_passes

Stage = Callable[[str], str]


def inline_calls(text: str) -> str:
    return run_passes(text, "inline")


def optimize(text: str) -> str:
    return run_passes(text, "enzyme-hlo-opt,drop-unsupported-attributes")


def outline(text: str) -> str:
    return run_passes(text, "enzymexla-cudnn-hlo-opt")


def nest(text: str) -> str:
    # Two copies, so that each name occurs in two symbol tables.
    body = "\n".join(str(function) for function in parse_module(text).body)
    return f"module {{ module @first {{ {body} }} module @second {{ {body} }} }}"


def unnest(text: str) -> str:
    outer = parse_module(text)
    return with_locations(next(op for op in outer.body if symbol_of(op) == "second"))


def rename_around(*taken: str) -> Stage:
    # As enzyme_jax_ir does, before it moves the functions into a module that has these names.
    return lambda text: run_passes(text, "", taken)


def stablehlo_of(fn: Any, args: Sequence[Any]) -> str:
    return str(jax.jit(fn.__wrapped__, keep_unused=True).lower(*args).as_text())


def apply_stage(stage: Stage, text: str) -> str:
    return str(parse_module(stage(text)))


MODULES: dict[object, str] = {}


def transformed(fn: Any, args: Sequence[Any], stages: Sequence[Stage]) -> str:
    """A function is compiled once, however often it is called."""
    arrays = [np.asarray(arg) for arg in args]
    key = (fn, *((x.dtype, x.shape) for x in arrays))
    if key not in MODULES:
        text = stablehlo_of(fn, arrays)
        for stage in stages:
            text = apply_stage(stage, text)
        MODULES[key] = text
    return MODULES[key]
