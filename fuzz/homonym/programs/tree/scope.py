"""What can be named and done at a place in a tree. The checker and the generator share this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from homonym.programs.tree import types
from homonym.programs.tree.table import Hole, Rule
from homonym.programs.tree.types import Bindings

# Facts that hold for a rule's own operands, and not for theirs.
_FLEETING = frozenset(["read"])
_UNCHANGING = types.words(" ".join([*types.IMMUTABLE, "optional number"]))


class Variable(NamedTuple):
    type: str
    is_global: bool
    is_assignable: bool


@dataclass(frozen=True)
class Scope:
    variables: Mapping[str, Variable] = field(default_factory=dict)
    facts: frozenset[str] = frozenset(["module", "const"])

    def bound(self, name: str, type_: str, is_assignable: bool = True) -> "Scope":
        is_global = "module" in self.facts
        variable = Variable(type_, is_global, is_assignable and not is_global)
        return Scope({**self.variables, name: variable}, self.facts)

    def allows(self, rule: Rule, bindings: Bindings) -> bool:
        if "const" in self.facts:
            is_piece = types.head(rule.gives) in types.PIECES
            if not (rule.is_leaf or is_piece or "module" in rule.needs):
                return False
            if "const" in rule.needs and "nested" in self.facts:  # Numba would have to build it.
                return False
        for need in rule.needs:
            fact = types.filled(need.removeprefix("!"), bindings)
            if (fact in self.facts) == need.startswith("!"):
                return False
        return True

    def candidates(self, kind: str) -> dict[str, str]:
        """The type of each variable that a hole of this kind can name."""
        writes = kind in ("set", "own")
        return {n: v.type for n, v in self.variables.items() if v.is_assignable or not writes}

    def opened(self, facts: list[str]) -> "Scope":
        """With these facts too. A few of them also change what can be named, or end the others."""
        variables, held = self.variables, set(self.facts)
        if {"function", "threads"}.intersection(facts):
            variables = {n: v._replace(is_assignable=False) for n, v in variables.items()}
            is_nested = "nested" in held or ("function" in held and "function" in facts)
            held = held & {"threads", "function"} | ({"nested"} if is_nested else set())
        if "threads" in facts:
            variables = {n: shared for n, v in variables.items() if (shared := _in_threads(v))}
        if "sealed" in facts:
            variables = {n: v for n, v in variables.items() if types.head(v.type) != "frozen"}
        if "closed" in facts:
            variables = {n: v for n, v in variables.items() if v.is_global}
        return Scope(variables, frozenset(held.union(facts)))


def _in_threads(variable: Variable) -> Variable | None:
    """Iterations of a parallel loop may share only what none of them can change."""
    word = types.head(variable.type)
    if word in types.RANKS:
        return variable._replace(type=f"frozen[{variable.type}]")
    is_safe = word in ("frozen", "fn") or types.words(variable.type) <= _UNCHANGING
    return variable if is_safe or variable.is_global else None


class Visit:
    """The scopes of one rule's holes, as they are gone through in `holes_by_scope`."""

    def __init__(self, rule: Rule, scope: Scope) -> None:
        self.after = scope  # Of the statement that follows.
        self._rule, self._hidden = rule, set[str]()
        self._inner: Scope | None = None
        fleeting = scope.facts & _FLEETING if "same" in rule.opens else frozenset()
        facts = scope.facts - _FLEETING | fleeting | _FLEETING.intersection(rule.opens)
        self._outer = scope if facts == scope.facts else replace(scope, facts=facts)

    def scope_of(self, hole: Hole, bindings: Bindings) -> Scope:
        if hole.kind == "const":
            constants = self._outer.opened(["closed"])
            return replace(constants, facts=constants.facts & {"nested"} | {"const"})
        if not (hole.is_inner or hole.kind in ("each", "then", "param", "capture", "params")):
            return self._outer
        if self._inner is None:
            variables = {n: v for n, v in self._outer.variables.items() if n not in self._hidden}
            facts = [types.filled(fact, bindings) for fact in self._rule.opens if fact != "same"]
            self._inner = replace(self._outer, variables=variables).opened(facts)
        return self._inner

    def reusable(self, hole: Hole, bindings: Bindings) -> list[str]:
        """The variables that a loop may rebind, or a comprehension shadow, with this hole."""
        if hole.kind != "each":
            return []
        wanted = types.filled(hole.pattern, bindings)
        if wanted not in types.ASSIGNABLE:
            return []
        scope = self.scope_of(hole, bindings)
        candidates = scope.candidates("var" if self._rule.gives else "set")
        return [name for name, type_ in candidates.items() if type_ == wanted]

    def name(self, hole: Hole, name: str, bindings: Bindings) -> None:
        """Note the name that a hole binds or takes."""
        type_ = types.filled(hole.pattern, bindings)
        if hole.kind == "own":
            self._hidden.add(name)
        elif hole.kind in ("new", "named"):
            self.after = self.after.bound(name, type_)
            if hole.is_inner:
                self._inner = self.scope_of(hole, bindings).bound(name, type_, is_assignable=False)
        elif hole.kind in ("each", "then", "param"):
            self._inner = self.scope_of(hole, bindings).bound(name, type_)
        elif hole.kind == "capture":
            self._inner = self.scope_of(hole, bindings).bound(name, type_, is_assignable=False)

    def extend(self, hole: Hole, scope: Scope) -> None:
        """`scope` is that at the end of a hole. Later holes see what a body or parameters bind."""
        if hole.kind in ("body", "params"):
            self._inner = scope
