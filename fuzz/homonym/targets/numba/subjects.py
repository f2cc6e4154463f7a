"""The probe's view of the program's functions: what each is made of, and how a script names it."""

from __future__ import annotations

import enum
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
_CONSTANTS = (int, float, complex, str, bytes, tuple, enum.Enum, np.ndarray, np.generic)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _digest_of(value: object) -> str:
    return digest(repr(value).encode())


def is_programs_module(name: str | None) -> bool:
    return bool(re.fullmatch(r"__main__|lib(_\d+)?", name or ""))


def is_programs(dispatcher: Any) -> bool:
    return is_programs_function(dispatcher.py_func)


def is_programs_function(function: Any) -> bool:
    """One that `exec` has made may have no module."""
    in_a_file = re.fullmatch(r"lib(_\d+)?\.py", _file(function))
    return is_programs_module(function.__module__) or bool(in_a_file and not function.__module__)


def _file(function: Any) -> str:
    return str(os.path.basename(function.__code__.co_filename))


def is_function(value: Any) -> bool:
    return isinstance(value, (Dispatcher, UFuncDispatcher))


def _unwrapped(value: Any) -> Any:
    return value._dispatcher if isinstance(value, DUFunc) else value


def captures(dispatcher: Any) -> list[tuple[str, Any]]:
    function = dispatcher.py_func
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())  # noqa: B905
    return [(name, _unwrapped(cell.cell_contents)) for name, cell in cells]


def _names(code: CodeType) -> list[str]:
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c))
    return list(dict.fromkeys([*code.co_names, *inner]))


def _globals(dispatcher: Any) -> list[Any]:
    function = dispatcher.py_func
    uses = (_unwrapped(function.__globals__.get(name)) for name in _names(function.__code__))
    return [use for use in uses if is_function(use)]


def _constants(dispatcher: Any, imported: bool) -> list[tuple[str, str]]:
    """The globals that it reads: those of its own file, or those that a library has given it."""
    function, library = dispatcher.py_func, vars(sys.modules.get("lib", os))
    is_library = _file(function) == "lib.py"
    found = ((name, function.__globals__.get(name)) for name in _names(function.__code__))
    return [
        (name, _held(value))
        for name, value in found
        if isinstance(value, _CONSTANTS) and imported == (name in library and not is_library)
    ]


def recurs(dispatcher: Any) -> bool:
    return dispatcher in _globals(dispatcher)


def reachable(*dispatchers: Any) -> list[Any]:
    found = [inner for inner in map(_unwrapped, dispatchers) if is_function(inner)]
    for outer in found:
        uses = [*(value for _, value in captures(outer)), *_globals(outer)]
        found.extend(use for use in uses if is_function(use) and use not in found)
    return found


def _place(dispatcher: Any) -> tuple[str, int]:
    """A file's cache is the same under whatever name it is imported."""
    return _file(dispatcher.py_func), dispatcher.py_func.__code__.co_firstlineno


def _code(code: CodeType) -> object:
    constants = [_code(c) if isinstance(c, CodeType) else _held(c) for c in code.co_consts]
    return code.co_code, code.co_names, constants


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
    function = dispatcher.py_func
    defaults = _held((function.__defaults__, *(function.__kwdefaults__ or {}).values()))
    source = _code(function.__code__), _constants(dispatcher, imported=False), defaults
    return _place(dispatcher), source, _effective_options(dispatcher), held


def _parts(dispatcher: Any) -> dict[str, str]:
    file = _file(dispatcher.py_func)
    # A second dispatcher of a recursive function calls the first, which is no other code.
    own = _outline(dispatcher)
    named = [(_file(other.py_func), _outline(other)) for other in reachable(*_globals(dispatcher))]
    near = [outline for its_file, outline in named if its_file == file and outline != own]
    far = [outline for its_file, outline in named if its_file != file]
    parts = {
        "definition": _place(dispatcher),
        "source": (
            _code(dispatcher.py_func.__code__),
            _constants(dispatcher, imported=False),
            near,
        ),
        "imports": (_constants(dispatcher, imported=True), far),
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
    if isinstance(value, frozenset):
        return repr(sorted(map(_held, value)))
    text = repr(value.key if isinstance(value, numba.types.ExternalFunction) else value)
    return text if isinstance(value, str) else re.sub(r" at 0x[0-9a-f]+", "", text)


def pickles_alike(dispatcher: Any, received: list[Any]) -> bool:
    """Whether every closure with this construction has the same pickle, and so the same key.

    A symbol has a uid in it, a view is pickled by its layout, and a ufunc lists what it has
    compiled. A class of the script is pickled with a random id. A copy need not pickle as its
    original does. And a pickle records whether two equal objects are one object.
    """
    captured = [value for outer in reachable(dispatcher) for _, value in captures(outer)]
    if any(isinstance(value, numba.types.ExternalFunction) for value in captured):
        return False
    if any(isinstance(value, np.ndarray) and not value.flags.owndata for value in captured):
        return False
    held = reachable(*(value for _, value in captures(dispatcher)))
    if any(isinstance(function, UFuncDispatcher) for function in held):
        return False
    used = (f.py_func.__globals__.get(name) for f in held for name in _names(f.py_func.__code__))
    if any(isinstance(value, type) and value.__module__ == "__main__" for value in used):
        return False
    objects = [_held(value) for value in captured if isinstance(value, (tuple, str))]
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
    # A key holds the signature as it was spelled. Two classes of one name print alike, and so do a
    # tuple and the star arguments of a compiled caller. Equal arrays may differ in layout.
    context = (
        [type(each).__name__ for each in (signature, *arguments)],
        [str(each) for each in arguments],  # Only this shows the constants that fill a list.
        [function.py_func.__module__ for function in reachable(dispatcher)],
        [getattr(getattr(a, "instance_class", a), "serial", None) for a in arguments],
        [_options(function) for function in reachable(dispatcher)],
        [_layouts(value) for each in reachable(dispatcher) for _, value in captures(each)],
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


def _layouts(value: Any) -> object:
    if isinstance(value, tuple):
        return [_layouts(item) for item in value]
    return (value.strides, value.flags.writeable) if isinstance(value, np.ndarray) else None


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
