"""Helpers and remedies for Numba scripts. Nothing imports this: scripts copy what they use.

A remedy is the function with its name. Each wraps what is there, so it removes one mechanism and
leaves a preload's changes in place.
"""

import os
import re
from typing import Any

from numba import njit, types  # noqa: F401
from numba.core import caching, codegen, cpu_options, funcdesc, targetconfig
from numba.core.bytecode import FunctionIdentity
from numba.core.dispatcher import Dispatcher
from numba.core.errors import UnsupportedError  # noqa: F401


def by_symbol(callee: Any, *arguments: Any) -> Any:
    callee.compile(arguments)
    compiled = callee.overloads[arguments]
    return types.ExternalFunction(compiled.fndesc.llvm_cfunc_wrapper_name, compiled.signature)


def symbol(function: Any, signature: str) -> Any:
    compiled = {str(arguments): result for arguments, result in function.overloads.items()}
    return compiled[signature].fndesc.mangled_name


def without_uid(name: str) -> str:
    return re.sub(r"B\d+v\d+(?=B\d)", "", name)


def count(counter: Any, signature: str) -> int:
    return sum(n for arguments, n in counter.items() if str(arguments) == signature)


REFERENCES: dict[str, set[str]] = {}


def record_references() -> None:
    add = codegen.CPUCodeLibrary.add_ir_module

    def record(library: Any, module: Any) -> None:
        declared = {f.name for f in module.functions if f.is_declaration}
        REFERENCES.update({f.name: declared for f in module.functions if not f.is_declaration})
        add(library, module)

    codegen.CPUCodeLibrary.add_ir_module = record


def own_symbols(function: Any) -> set[str]:
    """The symbols of a function and of all that it can call."""
    code, names = function.py_func.__code__, function.py_func.__globals__
    uses = [cell.cell_contents for cell in function.py_func.__closure__ or ()]
    uses += [names.get(name) for name in code.co_names]
    found = {result.fndesc.mangled_name for result in function.overloads.values()}
    return found.union(*(own_symbols(use) for use in uses if isinstance(use, Dispatcher)))


def strangers(function: Any, signature: str) -> list[str]:
    unexplained = REFERENCES[symbol(function, signature)] - own_symbols(function)
    return sorted(name for name in unexplained if re.match(r"_ZN\d+(__main__|lib)", name))


def random_uids() -> None:
    FunctionIdentity._unique_ids = iter(lambda: int.from_bytes(os.urandom(8), "big"), None)


def own_flags() -> None:
    inherit = targetconfig.TargetConfig.inherit_if_not_set
    defaults = {"fastmath": False, "error_model": "python", "forceinline": False}

    def inherit_less(flags: Any, name: str, **default: Any) -> None:
        if name not in defaults:
            inherit(flags, name, **default)
        elif not flags.is_set(name):
            setattr(flags, name, defaults[name])

    targetconfig.TargetConfig.inherit_if_not_set = inherit_less


def sorted_fastmath() -> None:
    cpu_options.FastMathOptions.encode = lambda options: str(sorted(options.flags))


def keys_without_uuids() -> None:
    index_key, uuid = caching.Cache._index_key, Dispatcher._uuid

    def key_without_uuids(*args: Any) -> Any:
        Dispatcher._uuid = "any"
        try:
            return index_key(*args)
        finally:
            Dispatcher._uuid = uuid

    caching.Cache._index_key = key_without_uuids


def fresh_names() -> None:
    describe = funcdesc.FunctionDescriptor.__init__

    def describe_uniquely(descriptor: Any, *args: Any, **kwargs: Any) -> None:
        describe(descriptor, *args, **kwargs)
        suffix = f".{os.urandom(8).hex()}"
        descriptor.mangled_name += suffix
        descriptor.env_name += suffix

    funcdesc.FunctionDescriptor.__init__ = describe_uniquely


def cache_off() -> None:
    Dispatcher.enable_caching = lambda dispatcher: None
