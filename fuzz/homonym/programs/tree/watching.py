"""Running a program in CPython, with a trap wherever Numba is free to do something else.

The source is the program's own, with a call around each expression and before each statement.
Those calls change no value. A trap sets a flag, so no `except` in the program can swallow it.
"""

import dis
import itertools
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from homonym.case.model import Tree
from homonym.programs.tree import literals, types
from homonym.programs.tree.check import Part, Path, bindings_of
from homonym.programs.tree.render import Writer
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.rules.conditions import dyadic
from homonym.programs.tree.table import EXPRESSIONS, Hole

FILE = "<program>"
MOST_STEPS = 20_000  # Of one call.
MOST_ELEMENTS = 2_000  # Of one value.
_FLOATING = (float, np.floating, np.ndarray)
_RAISE = dis.opmap["RAISE_VARARGS"]
_RANGES = {"int": range(-(2**63), 2**63), "small": range(9), "index": range(-9, 10)}
_CLASSES: dict[str, Any] = {
    "date": np.datetime64,
    "days": np.timedelta64,
    "float": float,
    "bool": bool | np.bool_,
    "complex": complex,
    "str": str,
}


class Trap(BaseException):
    pass


class Watcher(Writer):
    """Writes the source, and is `_w` in it."""

    def __init__(self, marks: frozenset[str]) -> None:
        self._marks = marks
        self._sites: list[tuple[Path, Part, str]] = []
        self._held: dict[tuple[int, int], dict[int, object]] = {}
        self.all_steps = 0
        self.reset()

    def reset(self) -> None:
        self.unordered = self._steps = 0
        self.left_a_loop = self.overlaps = self.has_caught = False
        self.trapped: tuple[Path, str] | None = None  # Where, and why.
        self._at = -1
        self._held.clear()

    def node(self, part: Part, type_: str, path: Path) -> str:
        number = len(self._sites)
        self._sites.append((path, part, type_))
        text = super().node(part, type_, path)
        if types.head(type_) in types.PIECES:
            return text
        named = self._named_operands(part, number) if isinstance(part, Tree) else ""
        if not type_:
            return "\n".join(filter(None, [f"_w.step({number})", named, text]))
        text = f"({named}, {text})[1]" if named else text
        return f"_w.leave(_w.enter({number}), {number}, {text})"

    def hole(self, tree: Tree, hole: Hole, type_: str, path: Path) -> str:
        text = super().hole(tree, hole, type_, path)
        rule = RULES[tree.rule]
        if not (rule.when and hole.kind in EXPRESSIONS and hole in rule.operands):
            return text
        number = next(n for n in reversed(range(len(self._sites))) if self._sites[n][0] == path)
        return f"_w.hold({number}, {{{hole.position}: {text}}})"

    def block(self, statements: list[str], hole: Hole) -> str:
        return "\n".join(statements) or "_w.step(None)"

    def _named_operands(self, tree: Tree, number: int) -> str:
        rule, items = RULES[tree.rule], []
        if not rule.when:
            return ""
        for hole in rule.operands:
            text = str(tree.parts[hole.position])
            if hole.kind == "literal":
                text = literals.spelled(text, types.filled(hole.pattern, bindings_of(tree)))
            if hole.kind not in EXPRESSIONS:
                items.append(f"{hole.position}: {text}")
        return f"_w.hold({number}, {{{', '.join(items)}}})" if items else ""

    def trap(self, reason: str) -> NoReturn:
        self.trapped = self.trapped or (self._sites[self._at][0] if self._sites else (), reason)
        raise Trap

    def step(self, number: int | None) -> None:
        if isinstance(error := sys.exception(), BaseException) and _is_programs(error):
            self.has_caught = True
            self.examine(error)
        if self.left_a_loop:
            self.trap("it goes on after leaving a parallel loop")
        self.enter(self._at if number is None else number)

    def enter(self, number: int) -> int:
        self._steps += 1
        self.all_steps += 1
        if self.trapped or self._steps > MOST_STEPS:
            self.trap(f"it takes more than {MOST_STEPS} steps")
        outer, self._at = self._at, number
        return outer

    def leave(self, outer: int, number: int, value: Any) -> Any:
        self._at = number
        if not _has_type(value, self._sites[number][2]):
            self.trap(f"a value is out of range for {self._sites[number][2]}")
        if "fastmath" in self._marks and isinstance(value, _FLOATING) and not dyadic(value):
            self.trap("fastmath may round a value in another way")
        self._at = outer
        return value

    def hold(self, number: int, operands: dict[int, object]) -> object:
        """Gives the operand back. Once it has them all, it tries the rule's condition."""
        tree = self._sites[number][1]
        assert isinstance(tree, Tree)
        rule, key = RULES[tree.rule], (number, id(sys._getframe(1)))
        held = self._held.setdefault(key, {})
        held.update(operands)
        if len(held) == len(rule.operands):
            self._at = number
            del self._held[key]
            assert rule.when
            self.overlaps |= not rule.gives and _overlap(list(held.values()))
            with np.errstate(all="ignore"):
                if not np.all(rule.when(*(value for _, value in sorted(held.items())))):
                    self.trap(f"{rule.name} is not defined for these operands")
        return next(iter(operands.values()))

    def examine(self, error: BaseException) -> None:
        """Numba promises only the exceptions that a program raises itself, and these two."""
        if type(error) is ZeroDivisionError and "numpy-errors" not in self._marks:
            return
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        code = last and last.tb_frame.f_code
        is_own = last and code and code.co_filename == FILE
        is_raised = last and code and code.co_code[last.tb_lasti] == _RAISE
        if is_own and (is_raised or type(error) is KeyError):
            return
        self.trap(f"{type(error).__name__}: {error}")

    def run(self, action: Callable[[], Any]) -> Any:
        with np.errstate(all="ignore", over="call", call=lambda *_: self.trap("overflow")):
            return action()


def _overlap(values: list[Any]) -> bool:
    """Whether two of them are arrays in the same memory."""
    pairs = itertools.combinations((v for v in values if isinstance(v, np.ndarray)), 2)
    return any(np.may_share_memory(a, b) for a, b in pairs)


def _is_programs(error: BaseException) -> bool:
    """Or else it is being handled by whoever asked for this run."""
    return (
        error.__traceback__ is not None and error.__traceback__.tb_frame.f_code.co_filename == FILE
    )


def _has_type(value: Any, type_: str) -> bool:
    word, parts = types.split(type_)
    if word in _RANGES:
        return type(value) in (int, np.int64) and int(value) in _RANGES[word]
    if word in types.RANKS:
        if not isinstance(value, np.ndarray) or value.size > MOST_ELEMENTS:
            return False
        fits = (value.ndim, value.dtype.name) == (types.RANKS[word], types.dtype_name(parts[0]))
        return fits and (parts[0] not in types.COMPLEXES or dyadic(value))
    if word in types.DTYPES and word not in _CLASSES:
        fits = isinstance(value, np.generic) and value.dtype.name == word
    else:
        fits = isinstance(value, _CLASSES.get(word, object))
    if word in ("number", *types.COMPLEXES):
        return fits and dyadic(value)
    return fits and not (isinstance(value, str | list | set | dict) and len(value) > MOST_ELEMENTS)
