"""Tells a clean "not supported" from a fault of the compiler."""

import jax

# XLA files these under INTERNAL, NOT_FOUND or INVALID_ARGUMENT, the codes of its own faults too,
# so only the wording can tell. Each says that no GEMM back end takes a fusion's body.
REFUSAL_PHRASES = (
    "No supported config found for HLO",
    "No backend with default config found",
    # jax 0.10 tries a single configuration when there is no device, and passes on its complaint.
    "Couldn't find output tile sizes",
    "Couldn't find a symbolic tiled instruction",
    "No tile sizes found for instruction",
    "Failed to analyze the computation",
    "FissionBackend expected isomorphic",
    "padding is not supported",
)


def is_refusal(error: BaseException) -> bool:
    if not isinstance(error, jax.errors.JaxRuntimeError):
        return isinstance(error, NotImplementedError)
    message = str(error)
    if message.startswith("UNIMPLEMENTED:"):
        return True
    return "RET_CHECK" not in message and any(phrase in message for phrase in REFUSAL_PHRASES)
