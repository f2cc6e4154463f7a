"""The probe's view of the program's functions: what each is made of, and how a script names it."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numba
import numpy as np
from numba.core import sigutils
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher

# The options and settings that change what compiled code does, and not only how fast.
_OPTIONS = ("fastmath", "error_model", "boundscheck", "nogil", "parallel")
_SETTINGS = ("NUMBA_BOUNDSCHECK",)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _digest_of(value: object) -> str:
    return digest(repr(value).encode())


def is_programs_module(name: str | None) -> bool:
    return bool(re.fullmatch(r"__main__|lib(_\d+)?", name or ""))


def is_programs(dispatcher: Any) -> bool:
    return is_programs_module(dispatcher.py_func.__module__)


def is_function(value: Any) -> bool:
    return isinstance(value, (Dispatcher, UFuncDispatcher))


def _unwrapped(value: Any) -> Any:
    return value._dispatcher if isinstance(value, DUFunc) else value


def captures(dispatcher: Any) -> list[tuple[str, Any]]:
    function = dispatcher.py_func
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())  # noqa: B905
    return [(name, _unwrapped(cell.cell_contents)) for name, cell in cells]


def _globals(dispatcher: Any) -> list[Any]:
    function = dispatcher.py_func
    uses = (_unwrapped(function.__globals__.get(name)) for name in function.__code__.co_names)
    return [use for use in uses if is_function(use)]


def recurs(dispatcher: Any) -> bool:
    return dispatcher in _globals(dispatcher)


def reachable(*dispatchers: Any) -> list[Any]:
    found = [inner for inner in map(_unwrapped, dispatchers) if is_function(inner)]
    for outer in found:
        uses = [*(value for _, value in captures(outer)), *_globals(outer)]
        found.extend(use for use in uses if is_function(use) and use not in found)
    return found


def _place(dispatcher: Any) -> tuple[str, int]:
    return dispatcher.py_func.__module__, dispatcher.py_func.__code__.co_firstlineno


def _code(code: CodeType) -> object:
    return code.co_code, [_code(c) if isinstance(c, CodeType) else c for c in code.co_consts]


def _options(dispatcher: Any) -> dict[str, Any]:
    given = sorted(dispatcher.targetoptions.items())
    return {k: sorted(v) if isinstance(v, (set, dict)) else v for k, v in given}


def _effective_options(dispatcher: Any) -> object:
    given = _options(dispatcher)
    chosen = [(k, given[k]) for k in _OPTIONS if given.get(k) not in (None, False, "python")]
    return isinstance(dispatcher, UFuncDispatcher), chosen


def _outline(dispatcher: Any) -> object:
    """A function without the insides of those that it uses."""
    held = [_place(v) if is_function(v) else _held(v) for _, v in captures(dispatcher)]
    code = _code(dispatcher.py_func.__code__)
    return _place(dispatcher), code, _effective_options(dispatcher), held


def _parts(dispatcher: Any) -> dict[str, str]:
    module = dispatcher.py_func.__module__
    named = [other for other in reachable(*_globals(dispatcher)) if other is not dispatcher]
    near = [_outline(other) for other in named if other.py_func.__module__ == module]
    parts = {
        "definition": _place(dispatcher),
        "source": (_code(dispatcher.py_func.__code__), near),
        "imports": [_outline(other) for other in named if other.py_func.__module__ != module],
        "captures": [_held(value) for _, value in captures(dispatcher)],
        "options": _effective_options(dispatcher),
        "settings": [os.environ.get(name) for name in _SETTINGS],
    }
    return {name: _digest_of(part) for name, part in parts.items()}


def construction(dispatcher: Any) -> str:
    return _digest_of(_parts(dispatcher))


def _held(value: Any) -> str:
    """A capture is the same under any settings."""
    if is_function(value):
        return _digest_of(_parts(value) | {"settings": ""})
    if isinstance(value, tuple):
        return repr([_held(item) for item in value])
    if isinstance(value, (np.ndarray, np.generic)):
        return f"{value.dtype}{value.shape}{digest(value.tobytes())}"
    return repr(value.key if isinstance(value, numba.types.ExternalFunction) else value)


def pickles_alike(dispatcher: Any, received: list[Any]) -> bool:
    """Whether every closure with this construction has the same pickle, and so the same key.

    A symbol has a uid in it, and a ufunc lists what it has compiled. A copy need not pickle as its
    original does. And a pickle records whether two equal objects are one object.
    """
    captured = [value for outer in reachable(dispatcher) for _, value in captures(outer)]
    if any(isinstance(value, numba.types.ExternalFunction) for value in captured):
        return False
    held = reachable(*(value for _, value in captures(dispatcher)))
    if any(isinstance(function, UFuncDispatcher) for function in held):
        return False
    objects = [_held(value) for value in captured if isinstance(value, tuple)]
    for function in filter(is_function, captured):
        parts = _parts(function)
        objects.append(parts["definition"] + parts["captures"])
    copied = any(value is copy for value in captured for copy in received)
    return not copied and len(set(objects)) == len(objects)


def _label(value: Any) -> str:
    if is_function(value):
        held = ", ".join(f"{name}={_label(v)}" for name, v in captures(value))
        name: str = value.py_func.__qualname__.replace(".<locals>", "")
        return f"{name}{{{held}}}" if held else name
    if isinstance(value, tuple):
        return f"({', '.join(map(_label, value))})"
    if isinstance(value, np.ndarray):
        return np.array2string(value.ravel(), separator=", ", threshold=4, edgeitems=2)
    return "<symbol>" if isinstance(value, numba.types.ExternalFunction) else str(value)


def subject(dispatcher: Any, signature: Any, unnamed: str) -> dict[str, Any]:
    """`unnamed` is the expression for a function that no variable of the script leads to yet."""
    arguments = tuple(sigutils.normalize_signature(signature)[0])
    parts = _parts(dispatcher)
    # A key holds the signature as it was spelled. Two classes of one name print alike.
    context = (
        type(signature).__name__,
        [getattr(getattr(a, "instance_class", a), "serial", None) for a in arguments],
        [_options(function) for function in reachable(dispatcher)],
        sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_")),
    )
    return {
        "construction": _digest_of(parts),
        "signature": str(arguments),
        "label": _label(dispatcher),
        "expression": next((text for text, value in _in_scope() if value is dispatcher), unnamed),
        "parts": list(parts.items()),
        "context": _digest_of(context),
    }


def _in_scope() -> Iterator[tuple[str, Any]]:
    """Each dispatcher that the script can name right now, the plainest expressions first."""
    script = vars(sys.modules["__main__"])
    names: dict[str, Any] = {}
    frame: Any = sys._getframe()
    while frame:
        if frame.f_globals is script and re.fullmatch(r"main|process_\d+", frame.f_code.co_name):
            names = {**frame.f_locals, **names}
        frame = frame.f_back
    found = [item for item in {**script, **names}.items() if isinstance(item[1], Dispatcher)]
    for text, dispatcher in found:
        yield text, dispatcher
        function = dispatcher.py_func
        uses = [
            (f"{text}.py_func.__closure__[{n}].cell_contents", value)
            for n, (_, value) in enumerate(captures(dispatcher))
        ]
        uses += [
            (f"{text}.py_func.__globals__[{name!r}]", function.__globals__.get(name))
            for name in function.__code__.co_names
        ]
        known = [value for _, value in found]
        found.extend(u for u in uses if isinstance(u[1], Dispatcher) and u[1] not in known)
