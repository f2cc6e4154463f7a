"""What a call of a tree program did, as text. The reference imports this, and scripts copy it."""

import contextlib
import enum
import io
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def shown(value: Any) -> str:
    """The same for Python's values and for Numba's. Only in a complex number is -0.0 as 0.0."""
    if isinstance(value, np.ndarray):
        dtype = "records" if value.dtype.names else value.dtype.name
        return f"{dtype}{list(value.shape)} {shown(value.tolist())}"
    if isinstance(value, np.generic):
        return shown(value.item())
    if isinstance(value, complex):
        return repr(complex(value.real + 0.0, value.imag + 0.0))
    if isinstance(value, (str, bytes, enum.Enum)) or not hasattr(value, "__iter__"):
        return repr(value)
    items = list(map(shown, value.items() if isinstance(value, Mapping) else value))
    if isinstance(value, tuple):
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    return f"[{', '.join(sorted(items) if isinstance(value, set) else items)}]"


def outputs(result: Any, arguments: list[Any]) -> list[str]:
    """Each item of the result, and then each argument that the call may have changed."""
    items = result if isinstance(result, tuple) else [result]
    changeable = [a for a in arguments if type(a) in (np.ndarray, np.void, list, set)]
    return [shown(each) for each in (*items, *changeable)]


def observed(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> tuple[str, ...]:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        texts = outputs(function(*args, **kwargs), [*args, *kwargs.values()])
    return (*texts, repr(printed.getvalue()))


def raised(error: BaseException) -> str:
    """Python and Numba each have their own words for some errors."""
    if isinstance(error, (ZeroDivisionError, KeyError)):
        return type(error).__name__
    return f"{type(error).__name__}({', '.join(map(shown, error.args))})"


def caught(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        if any(frame.f_globals.get("__package__") for frame, _ in frames):
            raise  # It comes from the compiler, and not from the compiled code.
        return raised(error)
