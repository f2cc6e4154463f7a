"""What Numba's names mean when CPython runs a program, from Numba's manual."""

import cmath
import collections
import contextlib
import enum
import functools
import heapq
import math
import operator
import re
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, NoReturn, Protocol

import numpy as np

from homonym.programs.tree.observing import shown

Function = Callable[..., Any]


class LoopWatcher(Protocol):
    unordered: int  # How many loops are open whose iterations may run in any order.
    left_a_loop: bool  # Whether an exception has left one.

    def trap(self, reason: str) -> NoReturn: ...


class _Names:
    """`types.int64` and the like, which only a compiler looks into."""

    StructRef = object

    def __getattr__(self, name: str) -> Any:
        return self

    def __call__(self, *_: object) -> Any:
        return self

    __getitem__ = __call__


class List(list[Any]):
    @classmethod
    def empty_list(cls, *_: object) -> "List":
        return cls()

    def copy(self) -> "List":
        return List(self)

    def __getitem__(self, at: Any) -> Any:
        item = super().__getitem__(at)
        return List(item) if isinstance(at, slice) else item

    def __iter__(self) -> Iterator[Any]:
        size = len(self)
        for item in super().__iter__():
            yield item
            if len(self) != size:
                raise RuntimeError("a typed list changed its size in a loop over it")


class Dict(dict[Any, Any]):
    @classmethod
    def empty(cls, *_: object) -> "Dict":
        return cls()

    def copy(self) -> "Dict":
        return Dict(self)


class Set(set[Any]):
    @classmethod
    def empty(cls, *_: object) -> "Set":
        return cls()


def _optional_call(decorate: Callable[..., Function]) -> Function:
    """A decorator that can be used bare, or called with settings."""

    def decorator(*args: Any, **options: Any) -> Any:
        if args and callable(args[0]) and not isinstance(args[0], _Names):
            return decorate(args[0])
        return lambda function: decorate(function, *args, **options)

    return decorator


def _define_proxy(proxy: type, _: object, fields: list[str]) -> None:
    def initialize(self: object, *values: object) -> None:
        vars(self).update(zip(fields, values, strict=True))

    proxy.__init__ = initialize  # type: ignore[misc]


def _overload_method(_: object, name: str) -> Function:
    def attach(chooser: Function) -> None:
        implementation = chooser(*[None] * chooser.__code__.co_argcount)
        setattr(chooser.__globals__["Cell"], name, implementation)

    return attach


class _Around:
    """An array as a stencil's kernel sees it, from one element."""

    def __init__(self, array: Any, centre: tuple[int, ...]) -> None:
        self._array, self._centre = array, centre

    def __getitem__(self, offset: Any) -> Any:
        at = np.add(self._centre, offset)
        if (at < 0).any() or (at >= self._array.shape).any():
            raise _AtTheBorder
        return self._array[tuple(at)]


class _AtTheBorder(Exception):
    pass


class StandIns:
    def __init__(self, watcher: LoopWatcher) -> None:
        self._watcher = watcher

    def namespace(self) -> dict[str, Any]:
        modules = (cmath, enum, functools, heapq, math, operator)
        unchanged = _optional_call(lambda function, *_, **__: function)
        return {
            **{module.__name__: module for module in modules},
            "np": np,
            "namedtuple": collections.namedtuple,
            "types": _Names(),
            "List": List,
            "Dict": Dict,
            "Set": Set,
            "typeof": _Names(),
            **dict.fromkeys(["literal_unroll", "literally"], lambda value: value),
            **dict.fromkeys(["jitclass", "register_jitable"], unchanged),
            **{name: _optional_call(getattr(self, name)) for name in _DECORATORS},
            "overload": lambda *_, **__: unchanged,
            "overload_method": _overload_method,
            "structref": SimpleNamespace(
                register=unchanged, StructRefProxy=object, define_proxy=_define_proxy
            ),
            "prange": lambda *bounds: self.in_any_order(range(*bounds)),
            "pndindex": lambda *shape: self.in_any_order(np.ndindex(*shape)),
            "objmode": self.without_exceptions,
            "print": self.print,
        }

    def print(self, *values: object) -> None:
        if self._watcher.unordered:
            self._watcher.trap("it prints from iterations that have no order")
        print(*map(_printed, values))

    def in_any_order(self, items: Any) -> Iterator[Any]:
        self._watcher.unordered += 1
        try:
            yield from items
        except GeneratorExit:
            self._watcher.left_a_loop = True
            raise
        finally:
            self._watcher.unordered -= 1

    @contextlib.contextmanager
    def without_exceptions(self, **_: object) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._watcher.trap("an exception leaves code that cannot pass it on")

    def njit(self, function: Function, *_: object, parallel: object = False, **__: object) -> Any:
        def call(*args: object, **kwargs: object) -> Any:
            if self._watcher.unordered:
                self._watcher.trap("parallel regions nest")
            return function(*args, **kwargs)

        compiled: Any = call if parallel else functools.partial(function)
        compiled.py_func = function
        return compiled

    def cfunc(self, function: Function, *_: object, **__: object) -> Function:
        return self.without_exceptions()(function)

    def vectorize(self, kernel: Function, *_: object, **__: object) -> Function:
        @self.without_exceptions()
        def ufunc(*args: Any) -> Any:
            arrays = np.broadcast_arrays(*args)
            out = np.empty_like(arrays[0], order="C")
            for at in self.in_any_order(np.ndindex(out.shape)):
                out[at] = kernel(*(array[at] for array in arrays))
            return out[()]

        def reduce(array: Any, axis: int = 0, initial: Any = None) -> Any:
            items = list(np.moveaxis(array.copy(), axis, 0))
            return functools.reduce(ufunc, items if initial is None else [initial, *items])

        def reduceat(array: Any, starts: Any, axis: int = 0) -> Any:
            """A part that would be empty is its first element."""
            items, ends = np.moveaxis(array, axis, 0), [*starts[1:], array.shape[axis]]
            parts = (items[a : max(b, a + 1)] for a, b in zip(starts, ends, strict=True))
            return np.stack([reduce(part) for part in parts], axis).astype(array.dtype)

        def at(array: Any, indices: Any, values: Any) -> None:
            for index, value in np.broadcast(indices, values):
                array[index] = ufunc(array[index], value)

        vars(ufunc).update(reduce=reduce, reduceat=reduceat, at=at)
        return ufunc

    def guvectorize(self, kernel: Function, _: object, layout: str, **__: object) -> Function:
        *cores, result = (re.findall(r"\w", group) for group in re.findall(r"\(.*?\)", layout))

        @self.without_exceptions()
        def gufunc(*args: Any) -> Any:
            pairs = [(np.asarray(arg), core) for arg, core in zip(args, cores, strict=True)]
            sizes: dict[str, int] = {}
            for array, core in pairs:
                for name, size in zip(reversed(core), reversed(array.shape), strict=False):
                    if sizes.setdefault(name, size) != size:
                        raise ValueError(layout)
            outer = np.broadcast_shapes(*(a.shape[: a.ndim - len(core)] for a, core in pairs))
            shapes = ((*outer, *(sizes[name] for name in core)) for core in cores)
            arrays = list(map(np.broadcast_to, args, shapes))
            out = np.zeros((*outer, *(sizes[name] for name in result)), arrays[0].dtype)
            for at in self.in_any_order(np.ndindex(outer)):
                kernel(*(array[at] for array in arrays), out[at] if result else out[(*at, None)])
            return out[()]

        return gufunc

    def stencil(
        self, kernel: Function, cval: Any = 0, standard_indexing: tuple[str, ...] = (), **_: object
    ) -> Function:
        """The kernel has to read every neighbour before it does anything else."""

        @self.without_exceptions()
        def apply(array: Any, *others: Any) -> Any:
            if min(array.shape) < 3 or any(other.shape != array.shape for other in others):
                raise ValueError("an array is smaller than the stencil")
            out = np.full(array.shape, cval, array.dtype)
            for at in self.in_any_order(np.ndindex(array.shape)):
                with contextlib.suppress(_AtTheBorder):
                    seen = others if standard_indexing else [_Around(a, at) for a in others]
                    out[at] = kernel(_Around(array, at), *seen)
            return out

        return apply


_DECORATORS = ("njit", "cfunc", "vectorize", "guvectorize", "stencil")


def _printed(value: Any) -> str:
    """Numba prints the Python object that it would return."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {item}' for key, item in value.items())}}}"
    return value if isinstance(value, str) else shown(value)
