"""Watches Numba from inside a worker. Every use of Numba's private API by the harness is here."""

from __future__ import annotations

import functools
import hashlib
import importlib
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba.core import caching, codegen, errors, lowering, targetconfig
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

from homonym.run.worker.channel import emit, observing

PACKAGES = ("numba", "llvmlite", "numpy")

_UID = re.compile(r"B\d+v\d+(?=B\d)|\.[0-9a-f]{16}$")
_NAME = re.compile(r'([@%])"([^"]*)"|^\s*"?([-\w.$]+)"?:', re.MULTILINE)
_INHERITED = {"fastmath": False, "error_model": "python", "forceinline": False}

# The dispatchers being compiled, innermost last, each with its subject.
_compiling: list[tuple[Any, dict[str, str]]] = []
_bodies: dict[str, str] = {}
_received: list[Any] = []
_written: list[tuple[str, list[str]]] = []


def describe() -> dict[str, str]:
    return {"version": numba.__version__, "depth": "full"}


def warm() -> None:
    """Load what every compile needs. Compiling anything here would shift the uid counter."""
    cpu_target.target_context.refresh()
    for lazy in ("numba.core.boxing", "numba.core.runtime.context", "numpy.ma"):
        importlib.import_module(lazy)
    _wrap(Dispatcher, "compile", _compile)
    _wrap(caching.FunctionCache, "load_overload", _load)
    _wrap(caching.FunctionCache, "save_overload", _save)
    _wrap(codegen.CPUCodeLibrary, "add_ir_module", _add_module)
    _wrap(codegen.CPUCodeLibrary, "serialize_using_object_code", _serialize)
    _wrap(codegen.CPUCodegen, "unserialize_library", _unserialize)


def is_refusal(error: BaseException) -> bool:
    unsupported_bytecode = getattr(errors, "UnsupportedBytecodeError", errors.UnsupportedError)
    return isinstance(error, (errors.UnsupportedError, unsupported_bytecode))


def received(functions: tuple[Any, ...]) -> None:
    _received.extend(inner for function in functions for inner in _reachable(function))


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    setattr(owner, name, functools.partialmethod(wrapper, getattr(owner, name)))


def _compile(dispatcher: Any, original: Callable[..., Any], signature: Any) -> Any:
    if not _is_programs(dispatcher):
        return original(dispatcher, signature)
    with observing():
        _compiling.append((dispatcher, _subject(dispatcher, signature)))
    try:
        return original(dispatcher, signature)
    finally:
        _compiling.pop()


def _subject_using(cache: Any) -> dict[str, str] | None:
    return _compiling[-1][1] if _compiling and _compiling[-1][0]._cache is cache else None


def _load(cache: Any, original: Callable[..., Any], *args: Any) -> Any:
    result = original(cache, *args)
    with observing():
        subject = _subject_using(cache)
        if subject and result is not None:
            emit("Loaded", subject=subject, entry=getattr(result.library, "homonym_entry", ""))
        elif subject:
            dispatcher = _compiling[-1][0]
            holds = any(isinstance(value, Dispatcher) for _, value in _captures(dispatcher))
            traits = ["captures-function"] if holds else []
            emit("Missed", subject=subject, repeatable=_pickles_alike(dispatcher), traits=traits)
    return result


def _pickles_alike(dispatcher: Any) -> bool:
    """Whether every closure with this construction has the same pickle, and so the same key.

    A symbol has a uid in it. A copy need not pickle as its original does. And a pickle records
    whether two equal objects are one object.
    """
    captured = [value for outer in _reachable(dispatcher) for _, value in _captures(outer)]
    if any(isinstance(value, numba.types.ExternalFunction) for value in captured):
        return False
    objects = [_construction(v) for v in captured if isinstance(v, (Dispatcher, tuple))]
    copied = any(value is copy for value in captured for copy in _received)
    return not copied and len(set(objects)) == len(objects)


def _save(cache: Any, original: Callable[..., Any], *args: Any) -> None:
    _written.clear()
    original(cache, *args)
    with observing():
        if subject := _subject_using(cache):
            for entry, symbols in _written:
                emit("Stored", subject=subject, entry=entry, symbols=symbols)


def _serialize(library: Any, original: Callable[..., Any]) -> Any:
    state = original(library)
    with observing():
        _written.append((_digest(state[2][0]), [f.name for f in library.get_defined_functions()]))
    return state


def _unserialize(generator: Any, original: Callable[..., Any], state: Any) -> Any:
    library = original(generator, state)
    with observing():
        library.homonym_entry = _digest(state[2][0])
    return library


def _add_module(library: Any, original: Callable[..., Any], module: Any) -> Any:
    """Bodies are fingerprinted as lowered, because each caller optimizes its copy differently."""
    with observing():
        for function in module.functions:
            if not function.is_declaration and _is_body(function):
                _define(function.name, module)
    return original(library, module)


def _is_body(function: Any) -> bool:
    """Whether this is a compiled Python function, and not a wrapper or a local helper."""
    return bool(function.linkage != "internal" and "retptr" in [arg.name for arg in function.args])


def _define(symbol: str, module: Any) -> None:
    body = _bodies[symbol] = _fingerprint(symbol, module)
    dispatcher, subject = _compiling[-1] if _compiling else (None, None)
    if not dispatcher or not _is_lowering(dispatcher):
        emit("Defined", symbol=symbol, body=body)
        return
    flags = targetconfig.ConfigStack().top()
    inherited = any(
        name not in dispatcher.targetoptions and (getattr(flags, name) or False) != default
        for name, default in _INHERITED.items()
    )
    stem, traits = _UID.sub("", symbol), ["inherited-flags"] if inherited else []
    emit("Defined", symbol=symbol, body=body, subject=subject, stem=stem, traits=traits)
    meant = [_construction(callee) for callee in _reachable(dispatcher)]
    for function in module.functions:
        if function.is_declaration and function.name.startswith("_ZN"):
            emit("Bound", subject=subject, symbol=function.name, meant=meant)


def _is_lowering(dispatcher: Any) -> bool:
    """Whether the module in hand is this function's, and not one of Numba's own on the way."""
    frame: Any = sys._getframe()
    while frame and not isinstance(frame.f_locals.get("self"), lowering.BaseLower):
        frame = frame.f_back
    return bool(frame) and frame.f_locals["self"].func_ir.func_id.func is dispatcher.py_func


def _fingerprint(symbol: str, module: Any) -> str:
    """A digest of the module with names numbered, and known callees replaced by their bodies."""
    numbers: dict[str, int] = {}

    def rename(match: re.Match[str]) -> str:
        name = match[2] or match[3]
        if match[1] == "@" and name != symbol and name in _bodies:
            return _bodies[name]
        if match[1] == "@" and name in external:
            return _UID.sub("", name)
        return f"%{numbers.setdefault(name, len(numbers))}"

    external = {function.name for function in module.functions if function.is_declaration}
    parts = (str(value) for value in module.global_values if value.name not in external)
    return _digest(_NAME.sub(rename, "".join(parts)).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _is_programs(dispatcher: Any) -> bool:
    return bool(re.fullmatch(r"__main__|lib(_\d+)?", dispatcher.py_func.__module__ or ""))


def _captures(dispatcher: Any) -> list[tuple[str, Any]]:
    function = dispatcher.py_func
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())  # noqa: B905
    return [(name, cell.cell_contents) for name, cell in cells]


def _reachable(dispatcher: Any) -> list[Any]:
    found = [dispatcher]
    for outer in found:
        uses = [value for _, value in _captures(outer)]
        uses += map(outer.py_func.__globals__.get, outer.py_func.__code__.co_names)
        found.extend(use for use in uses if isinstance(use, Dispatcher) and use not in found)
    return found


def _construction(value: Any) -> str:
    if isinstance(value, Dispatcher):
        place = value.py_func.__module__, value.py_func.__code__.co_firstlineno
        return _digest(repr((place, [_construction(v) for _, v in _captures(value)])).encode())
    if isinstance(value, tuple):
        return repr([_construction(item) for item in value])
    if isinstance(value, (np.ndarray, np.generic)):
        return f"{value.dtype}{value.shape}{_digest(value.tobytes())}"
    return repr(value.key if isinstance(value, numba.types.ExternalFunction) else value)


def _label(value: Any) -> str:
    if isinstance(value, Dispatcher):
        captures = ", ".join(f"{name}={_label(v)}" for name, v in _captures(value))
        name: str = value.py_func.__qualname__.replace(".<locals>", "")
        return f"{name}{{{captures}}}" if captures else name
    if isinstance(value, tuple):
        return f"({', '.join(map(_label, value))})"
    if isinstance(value, np.ndarray):
        return np.array2string(value.ravel(), separator=", ", threshold=4, edgeitems=2)
    return "<symbol>" if isinstance(value, numba.types.ExternalFunction) else str(value)


def _subject(dispatcher: Any, signature: Any) -> dict[str, str]:
    return {
        "construction": _construction(dispatcher),
        "signature": str(tuple(getattr(signature, "args", signature))),
        "label": _label(dispatcher),
        "expression": next((text for text, value in _in_scope() if value is dispatcher), "None"),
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
            for n, (_, value) in enumerate(_captures(dispatcher))
        ]
        uses += [
            (f"{text}.py_func.__globals__[{name!r}]", function.__globals__.get(name))
            for name in function.__code__.co_names
        ]
        found.extend(use for use in uses if isinstance(use[1], Dispatcher))
