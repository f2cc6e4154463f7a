"""Growing well-typed trees from the table, at random or as simply as possible."""

import contextlib
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from homonym.case.edit import texts
from homonym.case.model import Tree
from homonym.programs.tree import literals, types
from homonym.programs.tree.check import Checker, Part, Place, replaced
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.scope import Scope, Visit
from homonym.programs.tree.table import (
    BINDERS,
    BLOCKS,
    EXPRESSIONS,
    FIXED_NAMES,
    VARIABLES,
    Hole,
    Rule,
)
from homonym.programs.tree.types import Bindings

T = TypeVar("T")
# By position, the holes of a rule that someone else fills.
Given = Mapping[int, Callable[[Scope], Part]]

_FLOOR = -4  # An expression that has not ended at this depth never will.
_RESULT_BUDGET = 0.25
_MOST_RESULTS = 28
_TRIES = 3  # Of rules that fit, for one expression.
_COST_OF_A_REPEAT = 0.2  # Numba compiles its own code for a rule and its types once in a process.


class Stuck(Exception):
    """Nothing of the kind that was asked for can stand at that place."""


class Builder:
    """Fills the holes of a rule in the simplest way. `Grower` overrides each choice."""

    def __init__(self, taken: Iterable[str] = (), rules: Iterable[Rule] | None = None) -> None:
        self._rules = [r for r in RULES.values() if r.is_plain] if rules is None else list(rules)
        self._producers: dict[str, list[tuple[Rule, Bindings]]] = {}
        self._taken = set(taken)

    def pick(self, options: Sequence[T]) -> T:
        if not options:
            raise Stuck
        return options[0]

    def name(self, letter: str) -> str:
        name = next(n for i in itertools.count(1) if (n := f"{letter}{i}") not in self._taken)
        self._taken.add(name)
        return name

    def producers(self, type_: str) -> list[tuple[Rule, Bindings]]:
        if type_ not in self._producers:
            # A rule that gives any type gives only values, and no pieces of other rules.
            rules = (
                r for r in self._rules if len(r.gives) > 1 or (r.gives and type_ in types.STORABLE)
            )
            pairs = ((rule, rule.matched(rule.gives, type_, {})) for rule in rules)
            self._producers[type_] = [(rule, found) for rule, found in pairs if found is not None]
        return self._producers[type_]

    def expression(self, type_: str, scope: Scope, depth: int = 0) -> Part:
        ways = sorted(self.producers(type_), key=lambda way: not way[0].is_leaf)
        variables = [name for name, variable in scope.variables.items() if variable.type == type_]
        for rule, bindings in ways:
            if depth <= _FLOOR or (variables and not rule.is_leaf):
                break
            with contextlib.suppress(Stuck):
                return self.build(rule, self.bound(rule, bindings, scope), scope, depth - 1)[0]
        return self.pick(variables)

    def bound(self, rule: Rule, bindings: Bindings, scope: Scope) -> Bindings:
        """With every letter, so that the variables and the facts that the rule needs are there."""
        wants = [(need, sorted(scope.facts)) for need in rule.needs if types.letters(need)]
        holes = (hole for hole in rule.holes if hole.kind in VARIABLES)
        wants += [(hole.pattern, list(scope.candidates(hole.kind).values())) for hole in holes]
        for pattern, there in wants:
            matches = (rule.matched(pattern, type_, bindings) for type_ in there)
            bindings = self.pick([found for found in matches if found is not None])
        return self.completed(rule, bindings, scope)

    def completed(self, rule: Rule, bindings: Bindings, scope: Scope) -> Bindings:
        return {x: bindings.get(x) or self.pick(choices(rule, x)) for x in rule.letters}

    def build(
        self, rule: Rule, bindings: Bindings, scope: Scope, depth: int, given: Given | None = None
    ) -> tuple[Tree, Scope]:
        """An instance of the rule, and the scope of what follows it."""
        if not scope.allows(rule, bindings):
            raise Stuck
        visit, parts = Visit(rule, scope), dict[int, Part]()
        for hole in rule.holes_by_scope:
            inner, type_ = visit.scope_of(hole, bindings), types.filled(hole.pattern, bindings)
            if given and hole.position in given:
                part = given[hole.position](inner)
                if hole.kind in BLOCKS:
                    visit.extend(hole, _after(part, inner))
            elif hole.kind in BLOCKS:
                part, after = self.block(hole, inner)
                visit.extend(hole, after)
            elif hole.kind == "params":
                part = self.expression(f"params[{type_}]", inner)
            elif hole.kind in VARIABLES:
                fitting = inner.candidates(hole.kind).items()
                part = self.pick([n for n, t in fitting if t == type_ and n not in parts.values()])
            elif hole.kind in BINDERS:
                reusable = [n for n in visit.reusable(hole, bindings) if n not in parts.values()]
                part = self._binder(hole, type_, inner, reusable)
                if part in parts.values():
                    raise Stuck
            elif hole.kind == "twin":
                part = self.twin(parts[hole.position - 1], type_, inner)
            else:
                part = self.operand(hole, type_, inner, depth)
            if hole.kind == "params":
                visit.extend(hole, Checker().check(part, f"params[{type_}]", inner, ()))
            elif isinstance(part, str) and hole.kind in BINDERS | VARIABLES:
                visit.name(hole, part, bindings)
            parts[hole.position] = part
        ordered = tuple(parts[hole.position] for hole in rule.holes)
        return Tree(rule.name, tuple(bindings[x] for x in rule.letters), ordered), visit.after

    def _binder(self, hole: Hole, type_: str, scope: Scope, reusable: list[str]) -> str:
        if hole.kind in FIXED_NAMES:
            if "module" in scope.facts and hole.name in scope.variables:
                raise Stuck
            return hole.name
        if reusable and self.reuses():
            return self.pick(reusable)
        if types.head(type_) in types.FUNCTIONS:
            return self.name("f")
        return self.name("g" if "module" in scope.facts else "v")

    def reuses(self) -> bool:
        return False

    def block(self, hole: Hole, scope: Scope) -> tuple[Tree, Scope]:
        return Tree(), scope

    def twin(self, part: Part, type_: str, scope: Scope) -> Part:
        return part

    def operand(self, hole: Hole, type_: str, scope: Scope, depth: int) -> Part:
        if hole.kind == "literal":
            return literals.plainest(type_, hole.span)[0]
        if hole.kind in EXPRESSIONS:
            return self.expression(type_, scope, depth)
        items = () if hole.kind == "options" else (self.expression(type_, scope, depth),)
        return Tree(parts=items)


def parameters(wanted: Sequence[str]) -> tuple[str, Tree]:
    """The signature of up to three plain parameters of these types, and its tree."""
    count = ("none", "one", "two", "three")[len(wanted)]
    signature = f"{count}[{','.join(wanted)}]" if wanted else count
    return signature, Tree(f"params:{count}", tuple(wanted), tuple("pqr"[: len(wanted)]))


def same(part: Part, scope: Scope) -> Part:
    """For a `Given` that is there already."""
    return part


def _after(block: Part, scope: Scope) -> Scope:
    assert isinstance(block, Tree)
    for statement in block.parts:
        scope = Checker().check(statement, "", scope, ())
    return scope


def choices(rule: Rule, letter: str) -> tuple[str, ...]:
    domain = rule.domains.get(letter, types.ASSIGNABLE)
    return domain if isinstance(domain, tuple) else tuple(t for t in types.VALUES if t in domain)


class Grower(Builder):
    """Draws from some rules, and mostly from a few types, so that these meet."""

    def __init__(self, source: random.Random, rules: Iterable[Rule], palette: Sequence[str]):
        super().__init__((), (rule for rule in rules if rule.weight))
        self.source, self.palette = source, list(palette)
        self.budget = 0.0  # What is left for the function in hand, in a section's units of cost.
        self.edges = 0.04  # The chance of a literal at an end of its type's range.
        self.mentions = Counter[str]()  # Of each name, in the body that was written last.
        self.length = 3  # Of most sequences. Equal lengths let more operations be defined.
        self._used = set[object]()

    def pick(self, options: Sequence[T]) -> T:
        if not options:
            raise Stuck
        return self.source.choice(options)

    def chance(self, probability: float) -> bool:
        return self.source.random() < probability

    def by_weight(self, options: Iterable[T], rule: Callable[[T], Rule]) -> list[T]:
        draw = self.source.expovariate
        return sorted(options, key=lambda option: draw(rule(option).weight))

    def reuses(self) -> bool:
        return self.chance(0.3)

    def expression(self, type_: str, scope: Scope, depth: int = 0) -> Part:
        is_value, ends = type_ in types.STORABLE, depth <= 0 or self.budget <= 0
        variables = [name for name, variable in scope.variables.items() if variable.type == type_]
        readiness = (0.75 if type_ in types.DTYPES else 0.95) if ends else 0.4
        if variables and self.chance(0.1 if "const" in scope.facts else readiness):
            return self.pick(variables + variables[-2:])
        if (
            not variables
            and type_ in types.DTYPES
            and depth >= 0
            and self.chance(0.9 if type_ == "bool" else 0.3)
        ):
            # Python would fold what has only literals, and Numba not see it.
            ends, depth = False, 0
        if depth <= _FLOOR:
            return self.pick(variables)
        ways = self.by_weight(self.producers(type_), lambda way: way[0])
        if ends and is_value:
            ways.sort(key=lambda way: (not _is_terminal(way[0]), not way[0].is_plain))
        for rule, bindings in itertools.islice(self._fitting(ways, scope), _TRIES):
            with contextlib.suppress(Stuck):
                below = depth - 1 if is_value or not rule.is_plain else depth
                return self.build(rule, bindings, scope, below)[0]
        return self.pick(variables)

    def _fitting(
        self, ways: Iterable[tuple[Rule, Bindings]], scope: Scope
    ) -> Iterator[tuple[Rule, Bindings]]:
        for rule, bindings in ways:
            if scope.allows(rule, bindings):
                with contextlib.suppress(Stuck):
                    yield rule, self.bound(rule, bindings, scope)

    def completed(self, rule: Rule, bindings: Bindings, scope: Scope) -> Bindings:
        """An operand takes the type of a variable that is there, where it can."""
        there = [types.thawed(variable.type) for variable in scope.variables.values()]
        for hole in rule.holes:
            if bindings.keys() >= set(types.letters(hole.pattern)):
                continue
            if hole.kind == "params":
                bindings = bindings | {hole.pattern: self.signature(scope)}
            elif hole.kind in VARIABLES:
                bindings = self._matching(rule, hole.pattern, bindings, self.palette, types.VALUES)
            elif hole.kind in EXPRESSIONS and self.chance(0.9):
                bindings = self._matching(rule, hole.pattern, bindings, there, self.palette)
        known = [
            *self.palette,
            *(word for type_ in self.palette for word in sorted(types.words(type_))),
        ]
        for letter in (letter for letter in rule.letters if letter not in bindings):
            allowed = choices(rule, letter)
            usual = [type_ for type_ in known if type_ in allowed] if self.chance(0.96) else []
            bindings = bindings | {letter: self.pick(usual or allowed)}
        return bindings

    def _matching(
        self, rule: Rule, pattern: str, bindings: Bindings, *pools: Sequence[str]
    ) -> Bindings:
        for pool in pools:
            values = (type_ for type_ in pool if type_ in types.ASSIGNABLE)
            matches = (rule.matched(pattern, type_, bindings) for type_ in values)
            if found := [each for each in matches if each is not None]:
                return self.pick(found)
        return bindings

    def signature(self, scope: Scope) -> str:
        forms = (rule for rule in self._rules if types.head(rule.gives) == "params")
        rule = self.by_weight(forms, lambda rule: rule)[0]
        return types.split(types.filled(rule.gives, self.completed(rule, {}, scope)))[1][0]

    def build(
        self, rule: Rule, bindings: Bindings, scope: Scope, depth: int, given: Given | None = None
    ) -> tuple[Tree, Scope]:
        if not rule.is_usual(bindings):
            raise Stuck
        if not rule.is_plain or (rule.is_leaf and "const" not in scope.facts):
            use, cost = (rule, *sorted(bindings.items())), rule.section.cost
            if use in self._used:
                cost = min(cost, max(cost / 4, _COST_OF_A_REPEAT))
            self.budget -= cost / 3 if rule.is_plain else cost
            self._used.add(use)
        return super().build(rule, bindings, scope, depth, given)

    def operand(self, hole: Hole, type_: str, scope: Scope, depth: int) -> Part:
        if hole.kind == "literal":
            return self.literal(hole, type_)
        if hole.kind == "many":
            count = self.length if self.chance(0.93) else self.source.randint(1, 5)
            count = count if type_ in types.DTYPES else min(count, 2)
            return Tree(
                parts=tuple(self.expression(type_, scope, min(depth, 0)) for _ in range(count))
            )
        if hole.kind == "options":
            chosen = {rule.family: rule for rule, _ in self.producers(type_) if self.chance(0.2)}
            return Tree(parts=tuple(Tree(rule.name) for rule in chosen.values()))
        if hole.kind == "all":
            return self._all(type_, scope)
        if not hole.is_inner or type_ not in types.STORABLE:
            return self.expression(type_, scope, depth)
        # What a function or a loop yields should depend on what it was given, and has computed.
        names = [n for n, v in scope.variables.items() if not v.is_global]
        budget, tries = self.budget, []
        for _ in range(4):
            self.budget = max(budget, _RESULT_BUDGET)
            tries.append((self.expression(type_, scope, 2), self.budget))
        part, self.budget = max(tries, key=lambda each: _uses(each[0], names + names[-2:]))
        return part

    def literal(self, hole: Hole, type_: str) -> str:
        if hole.span:
            return str(self.pick(hole.span))
        return literals.drawn(type_, self.source, self.edges)

    def _all(self, type_: str, scope: Scope) -> Tree:
        """One item for each local variable that can give one.

        Some that have been read are left out, since much that a compiler does needs a dead one.
        """
        items = []
        for name, variable in scope.variables.items():
            if self.mentions[name] > 1 and self.chance(0.35):
                continue
            ways = self.by_weight(self.producers(type_), lambda way: way[0])
            found = (self.reading(rule, bindings, name, variable.type) for rule, bindings in ways)
            if not variable.is_global and (way := next(filter(None, found), None)):
                rule, bindings, given = way
                items.append(
                    self.build(rule, self.completed(rule, bindings, scope), scope, 0, given)[0]
                )
        return Tree(parts=tuple(items[-_MOST_RESULTS:] or [Builder().expression(type_, scope)]))

    def reading(
        self, rule: Rule, bindings: Bindings, name: str, type_: str
    ) -> tuple[Rule, Bindings, Given] | None:
        """How the rule can have a variable as an operand."""
        for hole in rule.holes:
            found = rule.matched(hole.pattern, type_, bindings)
            is_value = type_ in types.ASSIGNABLE or len(hole.pattern) > 1
            if hole.kind in ("", "var") and is_value and not hole.is_inner and found is not None:
                return rule, found, {hole.position: lambda _: name}
        return None

    def redrawn(self, part: Part, type_: str, scope: Scope) -> Part:
        """With other literals, and so as a rule with the same types to a compiler."""
        for site in _sites(part, type_, scope):
            if site.hole and site.hole.kind == "literal":
                part = replaced(part, site.path, self.literal(site.hole, site.type))
        return part

    def twin(self, part: Part, type_: str, scope: Scope) -> Part:
        """With one other literal, global, callee or way of passing arguments."""
        sites = _sites(part, type_, scope)
        # What comes late is more likely to reach the result.
        for site in sorted(sites, key=lambda site: -sum(site.path[:1]) * self.source.random()):
            other = site.part
            if site.hole and site.hole.kind == "literal":
                other = self.literal(site.hole, site.type)
            elif isinstance(site.part, str) and site.scope.variables[site.part].is_global:
                alike = site.scope.variables.items()
                other = self.pick([n for n, v in alike if v == site.scope.variables[site.part]])
            elif types.head(site.type) == "args":
                with contextlib.suppress(Stuck):
                    other = self.expression(site.type, site.scope)
            if other != site.part:
                return replaced(part, site.path, other)
        return part


def _uses(part: Part, names: list[str]) -> float:
    found = set(texts(part))
    count = sum(name in found for name in names)
    return count if found.issubset(names) else count + 0.5


def _sites(part: Part, type_: str, scope: Scope) -> list[Place]:
    checker = Checker()
    checker.check(part, type_, scope, ())
    return checker.sites


def _is_terminal(rule: Rule) -> bool:
    return rule.is_leaf or (rule.is_plain and all(hole.kind in VARIABLES for hole in rule.holes))
