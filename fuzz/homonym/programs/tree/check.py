"""Whether trees are well typed, and the scope of each of their parts."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from homonym.case.model import Tree
from homonym.errors import BadInput
from homonym.programs.tree import literals, types
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.scope import Scope, Visit
from homonym.programs.tree.table import BINDERS, BLOCKS, FIXED_NAMES, LISTS, VARIABLES, Hole, Rule
from homonym.programs.tree.types import Bindings

# No keyword, builtin or helper has this form, nor any name that a rule fixes.
NAME = re.compile(r"[a-z][0-9]{1,6}")
MOST_ITEMS = 64
_TYPE = re.compile(r"[a-z0-9,\[\]]{1,200}")

Part = Tree | str
Path = tuple[int, ...]


class Place(NamedTuple):
    """A statement, an expression, a variable that is read, or a literal."""

    path: Path
    part: Part
    type: str  # Empty for a statement.
    scope: Scope
    hole: Hole | None  # That of its parent, unless it is a root.


def rule_of(tree: Tree) -> Rule:
    if tree.rule not in RULES:
        raise BadInput(f"there is no rule {tree.rule[:40]!r}")
    return RULES[tree.rule]


def bindings_of(tree: Tree) -> Bindings:
    return dict(zip(RULES[tree.rule].letters, tree.types, strict=True))


def gives(tree: Tree) -> str:
    return types.filled(RULES[tree.rule].gives, bindings_of(tree))


def nodes(part: Part) -> Iterator[Tree]:
    """Each instance of a rule, outermost first."""
    if isinstance(part, Tree):
        if part.rule:
            yield part
        for inner in part.parts:
            yield from nodes(inner)


def replaced(part: Part, path: Path, *new: Part) -> Part:
    """An item of a block or a list may give way to any number of others."""
    if not path:
        return new[0]
    assert isinstance(part, Tree)
    at, rest = path[0], path[1:]
    middle = (replaced(part.parts[at], rest, *new),) if rest else new
    return Tree(part.rule, part.types, (*part.parts[:at], *middle, *part.parts[at + 1 :]))


def renamed(part: Part, names: Mapping[str, str]) -> Part:
    if isinstance(part, str):
        return names.get(part, part)
    return Tree(part.rule, part.types, tuple(renamed(inner, names) for inner in part.parts))


class Checker:
    """Each method raises BadInput at the first fault."""

    def __init__(self) -> None:
        self.sites: list[Place] = []
        self._declared: dict[str, str] = {}  # A name has one type, wherever it is bound.

    def check(
        self, part: Part, wanted: str, scope: Scope, path: Path, hole: Hole | None = None
    ) -> Scope:
        """Gives the scope of what follows."""
        self.sites.append(Place(path, part, wanted, scope, hole))
        if isinstance(part, str):
            _variable(part, wanted, scope, "var")
            return scope
        rule = rule_of(part)
        fits = (len(part.types), len(part.parts)) == (len(rule.letters), len(rule.holes))
        if not fits:
            raise BadInput(f"{rule.name} takes {len(rule.letters)} types, {len(rule.holes)} parts")
        bindings = bindings_of(part)
        if not (all(map(_TYPE.fullmatch, part.types)) and rule.admits(bindings)):
            raise BadInput(f"{rule.name} does not take the types {', '.join(part.types):.80}")
        if gives(part) != wanted:
            given = gives(part) or "a statement"
            raise BadInput(f"{rule.name} gives {given}, where {wanted or 'a statement'} belongs")
        if not scope.allows(rule, bindings):
            raise BadInput(f"{rule.name} cannot be used here")
        visit = Visit(rule, scope)
        for inner in rule.holes_by_scope:
            self._hole(inner, part.parts[inner.position], visit, bindings, (*path, inner.position))
        bound = [part.parts[h.position] for h in rule.holes if h.kind in BINDERS | {"own"}]
        if len(set(bound)) < len(bound):
            raise BadInput(f"{rule.name} binds one name twice")
        return visit.after

    def _hole(self, hole: Hole, part: Part, visit: Visit, bindings: Bindings, path: Path) -> None:
        scope, wanted = visit.scope_of(hole, bindings), types.filled(hole.pattern, bindings)
        if hole.kind in BLOCKS | LISTS:
            for n, item in enumerate(_items(part, hole)):
                scope = self.check(item, wanted, scope, (*path, n), hole)
            visit.extend(hole, scope)
        elif hole.kind == "params":
            visit.extend(hole, self.check(part, f"params[{wanted}]", scope, path, hole))
        elif hole.kind not in BINDERS | VARIABLES | {"literal"}:
            self.check(part, wanted, scope, path, hole)
        elif not isinstance(part, str):
            raise BadInput(f"{part.rule[:40]!r} stands where a name or a literal belongs")
        elif hole.kind in BINDERS:
            if part not in visit.reusable(hole, bindings):
                self._binder(hole, part, wanted, visit.after)
            visit.name(hole, part, bindings)
        else:
            self.sites.append(Place(path, part, wanted, scope, hole))
            if hole.kind in VARIABLES:
                _variable(part, wanted, scope, hole.kind)
                visit.name(hole, part, bindings)
            elif literals.parsed(part, wanted) not in (hole.span or ()) and hole.span:
                raise BadInput(f"{part} is not from {hole.span[0]} to {hole.span[-1]}")

    def _binder(self, hole: Hole, name: str, type_: str, scope: Scope) -> None:
        if hole.kind in FIXED_NAMES:
            if name != hole.name:
                raise BadInput(f"{name[:40]!r} must be named {hole.name}")
            if hole.kind != "named" or "module" not in scope.facts:
                return
        elif not NAME.fullmatch(name):
            raise BadInput(f"name {name[:40]!r} must be a lower-case letter and up to 6 digits")
        if name in scope.variables:
            raise BadInput(f"{name} is defined twice")
        if self._declared.setdefault(name, type_) != type_:
            raise BadInput(f"{name} has two types")


def _variable(name: str, wanted: str, scope: Scope, kind: str) -> None:
    variable = scope.variables.get(name)
    if variable is None:
        raise BadInput(f"{name[:40]!r} is not defined here")
    if variable.type != wanted:
        raise BadInput(f"{name} is {variable.type}, where {wanted or 'a statement'} belongs")
    if kind != "var" and not variable.is_assignable:
        raise BadInput(f"{name} cannot be assigned to here")


def _items(part: Part, hole: Hole) -> tuple[Part, ...]:
    if isinstance(part, str) or part.rule or part.types:
        raise BadInput('a block or a list must be an object with only "parts"')
    least = 1 if hole.kind in ("many", "all") else 0
    if not least <= len(part.parts) <= MOST_ITEMS:
        raise BadInput(f"a block or a list has from {least} to {MOST_ITEMS} parts")
    if hole.kind == "options":
        families = [rule_of(item).family for item in part.parts if isinstance(item, Tree)]
        if len(set(families)) < len(part.parts):
            raise BadInput("an option is given twice")
    return part.parts
