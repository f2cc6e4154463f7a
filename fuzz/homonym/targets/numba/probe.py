"""Watches Numba from inside a worker. With the modules that it imports, it uses the private API."""

from __future__ import annotations

import functools
import importlib
import itertools
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, codegen, config, errors, lowering, targetconfig
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.np.ufunc import wrappers
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher

from homonym.channel import emit, observing
from homonym.targets.numba import refusals, skipping, subjects, warming
from homonym.targets.numba.subjects import digest

PACKAGES = ("numba", "llvmlite", "numpy")

_UID = re.compile(r"B\d+v\d+(?=B\d)|\.[0-9a-f]{16}$")
_NAME = re.compile(r'([@%])"([^"]*)"|^\s*"?([-\w.$]+)"?:', re.MULTILINE)
INHERITED = {"fastmath": False, "error_model": "python", "forceinline": False}

# The dispatchers being compiled, innermost last, each with its subject and its options.
_compiling: list[tuple[Any, dict[str, Any], dict[str, Any]]] = []
# As a reproducer counts them, in COMPILING and WRAPPER_LOADED.
_compiles, _wrapper_loads = itertools.count(), itertools.count()
_kernels: dict[Any, dict[str, Any]] = {}  # The latest subject of each ufunc's Python function.
_bodies: dict[str, str] = {}
# The functions that some compile has reached as a method, an argument or an overload.
_indirect: set[str] = set()
_received: list[Any] = []
_refusals: list[Exception] = []  # The caller of a ufunc that is refused gets a TypingError.
written: list[tuple[str, list[str]]] = []  # Of each library, a digest and its symbols.


def describe() -> dict[str, str]:
    return {"version": numba.__version__, "depth": "full"}


def load() -> None:
    """Load what every compile needs."""
    cpu_target.target_context.refresh()
    for lazy in ("numba.core.boxing", "numba.core.runtime.context", "numpy.ma"):
        importlib.import_module(lazy)


def warm() -> None:
    load()
    warming.warm()
    config.FULL_TRACEBACKS = 1
    wrap(Dispatcher, "compile", _compile)
    wrap(UFuncDispatcher, "compile", _compile)
    wrap(caching.Cache, "__init__", _stamp)
    wrap(wrappers.GufWrapperCache, "load_overload", _load_wrapper)
    wrap(wrappers.GufWrapperCache, "save_overload", _save)
    wrap(caching.FunctionCache, "load_overload", _load)
    wrap(caching.FunctionCache, "save_overload", _save)
    watch_code()


def watch_code() -> None:
    """What is lowered, written and loaded, whichever function it is for."""
    wrap(wrappers._GufuncWrapper, "_compile_wrapper", _compile_wrapper)
    wrap(codegen.CPUCodeLibrary, "add_ir_module", _add_module)
    wrap(codegen.CPUCodeLibrary, "serialize_using_object_code", _serialize)
    wrap(codegen.CPUCodegen, "unserialize_library", _unserialize)


def switch(off: list[str], dumps: Path | None) -> None:
    warming.optimize_as_usual()
    skipping.switch(off, dumps is not None, subjects.is_programs_function)


def is_refusal(error: BaseException) -> bool:
    wraps_one = isinstance(error, errors.TypingError) and bool(_refusals)
    return wraps_one or refusals.is_refusal(error)


def received(functions: tuple[Any, ...]) -> None:
    _received.extend(subjects.reachable(*functions))


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    setattr(owner, name, functools.partialmethod(wrapper, getattr(owner, name)))


def _compile(dispatcher: Any, original: Callable[..., Any], signature: Any, **options: Any) -> Any:
    if not subjects.is_programs(dispatcher):
        return original(dispatcher, signature, **options)
    with observing():
        subject = subjects.subject(dispatcher, signature, f"COMPILING[{next(_compiles)}]")
        own = {**dispatcher.targetoptions, **options}
        if isinstance(dispatcher, UFuncDispatcher):
            _kernels[dispatcher.py_func], own["error_model"] = subject, "numpy"
        if _compiling and dispatcher not in subjects.reachable(_compiling[-1][0]):
            _indirect.add(subject["construction"])
        _compiling.append((dispatcher, subject, own))
    try:
        return original(dispatcher, signature, **options)
    except Exception as error:
        with observing():
            if is_refusal(error):
                _refusals.append(error)
        raise
    finally:
        _compiling.pop()


def _subject_using(cache: Any) -> dict[str, Any] | None:
    if _compiling and any(cache is value for value in vars(_compiling[-1][0]).values()):
        return _compiling[-1][1]
    return getattr(cache, "homonym_subject", None)


def _stamp(cache: Any, original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    original(cache, *args, **kwargs)
    emit("Noted", trait="stamp")


def _load_wrapper(cache: Any, original: Callable[..., Any], *args: Any) -> Any:
    library = original(cache, *args)
    with observing():
        kernel = _kernels[cache._py_func]
        cache.homonym_subject = subject = kernel | {
            "signature": f"{kernel['signature']}, as a gufunc",
            "expression": f"WRAPPER_LOADED[{next(_wrapper_loads)}]",
        }
        if library is None:
            emit("Missed", subject=subject, repeatable=False)  # It may be for another kernel.
        else:
            emit("Loaded", subject=subject, entry=getattr(library, "homonym_entry", ""))
    return library


def _compile_wrapper(wrapper: Any, original: Callable[..., Any], name: str) -> Any:
    library = original(wrapper, name)
    with observing():
        if name.encode() not in getattr(library, "homonym_code", name.encode()):
            emit("Noted", trait="foreign-wrapper")
    return library


def _load(cache: Any, original: Callable[..., Any], *args: Any) -> Any:
    result = original(cache, *args)
    with observing():
        subject = _subject_using(cache)
        if subject and result is not None:
            emit("Loaded", subject=subject, entry=getattr(result.library, "homonym_entry", ""))
            if subjects.recurs(_compiling[-1][0]):
                emit("Noted", trait="recursion-loaded")
        elif subject:
            dispatcher = _compiling[-1][0]
            holds = any(subjects.is_function(value) for _, value in subjects.captures(dispatcher))
            repeatable = subjects.pickles_alike(dispatcher, _received)
            emit(
                "Missed",
                subject=subject,
                repeatable=repeatable,
                traits=["captures-function"] if holds else [],
            )
    return result


def _save(cache: Any, original: Callable[..., Any], *args: Any) -> None:
    written.clear()
    original(cache, *args)
    with observing():
        if subject := _subject_using(cache):
            for entry, symbols in written:
                emit("Stored", subject=subject, entry=entry, symbols=symbols)


def _serialize(library: Any, original: Callable[..., Any]) -> Any:
    state = original(library)
    with observing():
        written.append((digest(state[2][0]), [f.name for f in library.get_defined_functions()]))
    return state


def _unserialize(generator: Any, original: Callable[..., Any], state: Any) -> Any:
    library = original(generator, state)
    with observing():
        library.homonym_code = state[2][0]
        library.homonym_entry = digest(state[2][0])
        if b".numba.unresolved$" in state[2][0]:
            emit("Noted", trait="unresolved-reference")
    return library


def _add_module(library: Any, original: Callable[..., Any], module: Any) -> Any:
    """Bodies are fingerprinted as lowered, because each caller optimizes its copy differently."""
    with observing():
        for function in module.functions:
            if not function.is_declaration and _is_body(function):
                define(function.name, module)
    return original(library, module)


def _is_body(function: Any) -> bool:
    """Whether this is a compiled Python function, and not a wrapper or a local helper."""
    # A function that calls itself is declared twice, and the second time names it "retptr.1".
    returns = any(arg.name.startswith("retptr") for arg in function.args)
    return returns and bool(function.linkage != "internal")


def define(symbol: str, module: Any) -> None:
    body = _bodies[symbol] = _fingerprint(symbol, module)
    dispatcher, subject, options = _compiling[-1] if _compiling else (None, {}, {})
    if not dispatcher or not _is_lowering(dispatcher, symbol):
        emit("Defined", symbol=symbol, body=body)
        return
    flags = targetconfig.ConfigStack().top()
    inherited = any(
        name not in options and (getattr(flags, name) or False) != default
        for name, default in INHERITED.items()
    )
    stem, traits = _UID.sub("", symbol), ["inherited-flags"] if inherited else []
    if isinstance(options.get("fastmath"), set) and len(options["fastmath"]) > 1:
        traits.append("set-of-flags")
    emit("Defined", symbol=symbol, body=body, subject=subject, stem=stem, traits=traits)
    meant = [subjects.construction(callee) for callee in subjects.reachable(dispatcher)]
    meant += sorted(_indirect)
    for function in module.functions:
        if function.is_declaration and function.name.startswith("_ZN"):
            emit("Bound", subject=subject, symbol=function.name, meant=meant)


def _is_lowering(dispatcher: Any, symbol: str) -> bool:
    """Whether it is this function's own: not a generator's `next`, nor one of Numba's functions."""
    frame: Any = sys._getframe()
    while frame and not isinstance(frame.f_locals.get("self"), lowering.BaseLower):
        frame = frame.f_back
    if frame is None:
        return False
    lowerer = frame.f_locals["self"]
    # A block in object mode is lowered apart, under its function's name.
    if not isinstance(lowerer, lowering.Lower):
        return False
    is_own = lowerer.func_ir.func_id.func is dispatcher.py_func
    return is_own and bool(lowerer.fndesc.mangled_name == symbol)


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
    # Code that makes an array holds the address of a Python object, which varies by process.
    values = (v for v in module.global_values if not v.name.startswith("numba.dynamic.globals."))
    parts = (str(value) for value in values if value.name not in external)
    return digest(_NAME.sub(rename, "".join(parts)).encode())
