"""Enzyme-JAX as the enzyme-ad package has it. All compiles of a process share its state."""

from collections.abc import Sequence

from enzyme_ad.jax import enzyme_call
from jaxlib.mlir import ir

from .modules import PassFailed, parse_module, symbol_of, with_locations


def run_passes(text: str, pipeline: str, taken: Sequence[str] = ()) -> str:
    try:
        entry, text = enzyme_call.run_pass_pipeline(list(taken), text, pipeline)
    except ValueError as error:
        raise PassFailed(str(error).split("Pipeline failed:\n")[-1]) from None
    module = parse_module(text)
    for op in module.body:
        if symbol_of(op) == entry:  # It was made private, for a caller to inline.
            ir.SymbolTable.set_visibility(op, "public")
    return with_locations(module)
