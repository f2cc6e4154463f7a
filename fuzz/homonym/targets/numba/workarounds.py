"""Patches for Numba. Scripts copy those that they use.

A patch is the function with its name. Each wraps what is there, so it removes one mechanism and
leaves a preload's changes, and the other patches, in place.
"""

import os
import time
from pathlib import Path
from typing import Any

from numba.core import caching, config, cpu_options, funcdesc, ir, ir_utils, targetconfig
from numba.core.bytecode import FunctionIdentity
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc import wrappers
from numba.np.ufunc.ufuncbuilder import UFuncDispatcher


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
    reduce_states = Dispatcher._reduce_states

    def in_order(dispatcher: Any) -> Any:  # A closure's key has the pickle of what it captures.
        options = dict(dispatcher.targetoptions)
        if isinstance(options.get("fastmath"), set):
            options["fastmath"] = dict.fromkeys(sorted(options["fastmath"]), True)
        return reduce_states(dispatcher) | {"targetoptions": options}

    Dispatcher._reduce_states = in_order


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
    UFuncDispatcher.enable_caching = lambda dispatcher: None
    wrappers.GufWrapperCache.load_overload = lambda *args: None


def never_cache() -> None:
    load = caching.IndexDataCacheFile.load

    def look_and_miss(*args: Any) -> None:  # Workers still halt where they did.
        load(*args)

    caching.IndexDataCacheFile.load = look_and_miss


def jit_off() -> None:
    os.environ["NUMBA_DISABLE_JIT"], config.DISABLE_JIT = "1", 1


def options_in_key() -> None:
    def enable_with_options(dispatcher: Any) -> None:
        enable = enable_function if isinstance(dispatcher, Dispatcher) else enable_ufunc
        enable(dispatcher)
        cache = getattr(dispatcher, "_cache", None) or dispatcher.cache
        given = dispatcher.targetoptions.items()
        options = [(name, sorted(v) if type(v) is set else v) for name, v in given]
        cache.options = type(dispatcher).__name__, repr(options)

    enable_ufunc, enable_function = UFuncDispatcher.enable_caching, Dispatcher.enable_caching
    UFuncDispatcher.enable_caching = Dispatcher.enable_caching = enable_with_options
    key = caching.Cache._index_key
    caching.Cache._index_key = lambda cache, *args: (key(cache, *args), vars(cache).get("options"))


def settings_in_key() -> None:
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    key = caching.Cache._index_key
    caching.Cache._index_key = lambda *args: (key(*args), *settings)


def old_data_removed() -> None:
    save_index = caching.IndexDataCacheFile._save_index

    def remove_and_save(file: Any, overloads: Any) -> None:
        for newest in list(overloads.values())[-1:]:
            Path(file._data_path(newest)).unlink(missing_ok=True)
        save_index(file, overloads)

    caching.IndexDataCacheFile._save_index = remove_and_save


def unique_data_names() -> None:
    name = caching.IndexDataCacheFile._data_name
    caching.IndexDataCacheFile._data_name = lambda file, _: name(file, time.monotonic_ns() // 1000)


def extend_stamps(extra: Any) -> None:
    locator = caching._SourceFileBackedLocatorMixin
    stamp = locator.get_source_stamp
    locator.get_source_stamp = lambda self: (stamp(self), extra(Path(self._py_file)))


def content_in_stamp() -> None:
    extend_stamps(Path.read_bytes)


def stamp_from_import() -> None:
    imported = {path.name: path.read_bytes() for path in Path().glob("lib*.py")}
    extend_stamps(lambda path: imported.get(path.name))


def other_files_in_stamp() -> None:
    imported = {path.name: path.read_bytes() for path in Path().glob("lib*.py")}
    extend_stamps(lambda path: {name: text for name, text in imported.items() if name != path.name})


def kernel_in_wrapper_key() -> None:
    compile_wrapper = wrappers._GufuncWrapper._compile_wrapper

    def compile_for_kernel(wrapper: Any, name: str) -> Any:
        if key := getattr(wrapper.cache, "_index_key", None):
            wrapper.cache._index_key = lambda *args: (key(*args), name)
        return compile_wrapper(wrapper, name)

    wrappers._GufuncWrapper._compile_wrapper = compile_for_kernel


def unresolved_not_cached() -> None:
    save = caching.Cache._save_overload

    def save_if_complete(cache: Any, signature: Any, compiled: Any) -> None:
        if ".numba.unresolved$" not in getattr(compiled, "library", compiled).get_llvm_str():
            save(cache, signature, compiled)

    caching.Cache._save_overload = save_if_complete


def recursive_not_loaded() -> None:
    save = caching.Cache._save_overload

    def save_unless_recursive(cache: Any, *args: Any) -> None:
        function = cache._py_func
        uses = map(function.__globals__.get, function.__code__.co_names)
        if not any(getattr(use, "py_func", None) is function for use in uses):
            save(cache, *args)

    caching.Cache._save_overload = save_unless_recursive


def stores_stay_live() -> None:
    remove_dead = ir_utils.remove_dead_block

    def keep_stores(block: Any, lives: Any, calls: Any, aliases: Any, *rest: Any) -> Any:
        stored = {store.target.name for store in block.find_insts((ir.SetItem, ir.StaticSetItem))}
        return remove_dead(block, lives, calls, stored.union(aliases), *rest)

    ir_utils.remove_dead_block = keep_stores
