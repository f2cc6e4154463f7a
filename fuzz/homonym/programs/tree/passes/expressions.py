"""Passes that put something simpler in the place of an expression."""

import contextlib
import functools
from collections.abc import Iterator, Sequence, Set

from homonym.case.model import Case, Tree
from homonym.programs.tree import types
from homonym.programs.tree.check import Part, Place, bindings_of, nodes, rule_of
from homonym.programs.tree.forest import Forest
from homonym.programs.tree.grow import Builder, Stuck
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.scope import Scope
from homonym.programs.tree.table import Rule
from homonym.programs.tree.validate import Typed, is_expression, mended

_MOST_OPERANDS = 3


def _weight(part: Part) -> tuple[int, int]:
    rules = [rule_of(node) for node in nodes(part)]
    return sum(not rule.is_plain for rule in rules), len(rules)


def _inside(typed: Typed, outer: Place) -> list[Place]:
    """The expressions in another that could stand in its scope, the nearest first."""
    depth = len(outer.path)
    found = (s for s in typed.sites if len(s.path) > depth and s.path[:depth] == outer.path)
    usable = (s for s in found if is_expression(s) or (s.hole and s.hole.kind == "var"))
    visible = (s for s in usable if isinstance(s.part, Tree) or s.part in outer.scope.variables)
    return sorted(visible, key=lambda site: len(site.path))


def _simplest(typed: Typed, site: Place) -> list[Part]:
    with contextlib.suppress(Stuck):
        return [Builder(typed.forest.names).expression(site.type, site.scope)]
    return []


def simpler_expressions(case: Case, failing: int) -> Iterator[Case]:
    """The simplest of its type, one of its own operands, or a variable."""
    typed = Typed(case)
    for site in typed.sites:
        if (
            isinstance(site.part, str)
            or not is_expression(site)
            or site.type in ("seen", "results")
        ):
            continue
        operands = [s.part for s in _inside(typed, site) if s.type == site.type][:_MOST_OPERANDS]
        if "const" not in site.scope.facts and _weight(site.part)[0]:
            operands += [n for n, v in site.scope.variables.items() if v.type == site.type][-1:]
        for part in dict.fromkeys([*_simplest(typed, site), *operands]):
            if _weight(part) < _weight(site.part):
                yield typed.forest.with_parts({site.path: [part]})


def name_constants(case: Case, failing: int) -> Iterator[Case]:
    """A new variable for a number, where Python would fold the operation around a literal."""
    typed = Typed(case)
    for site in typed.sites:
        root = typed.forest.roots[site.path[0]]
        body = next((hole.position for hole in rule_of(root).holes if hole.kind == "body"), None)
        is_computed = site.type in types.DTYPES and _family(site.part) and is_expression(site)
        if body is not None and is_computed and site.hole and not site.hole.is_inner:
            name = Builder(typed.forest.names).name("v")
            let = Tree("let", (site.type,), (name, Builder().expression(site.type, Scope())))
            forest = Forest(typed.forest.with_parts({site.path: [name]}))
            block = forest.at((site.path[0], body))
            yield forest.with_parts({(site.path[0], body): [Tree(parts=(let, *block.parts))]})


def return_operands(case: Case, failing: int) -> Iterator[Case]:
    """Look at an operand of any type, in place of what is computed from it."""
    typed = Typed(case)
    for site in typed.sites:
        if site.type == "seen":
            inner = (s for s in _inside(typed, site) if len(s.path) > len(site.path) + 1)
            seen = (s for s in inner if RULES["seen"].admits({"V": s.type}) and _weight(s.part)[0])
            for operand in list(seen)[:_MOST_OPERANDS]:
                part = Tree("seen", (operand.type,), (operand.part,))
                yield typed.forest.with_parts({site.path: [part]})


def earlier_rules(case: Case, failing: int) -> Iterator[Case]:
    """The first rule that takes the same parts, so that one fault ends with one set of features."""
    typed = Typed(case)
    for site in typed.sites:
        if _family(site.part) and _is_open(site) and (others := _alike(site)):
            yield typed.forest.with_parts({site.path: others[:1]})


def earlier_globals(case: Case, failing: int) -> Iterator[Case]:
    """The first global of its type, so that later ones can go."""
    typed = Typed(case)
    for site in typed.sites:
        is_name = isinstance(site.part, str) and site.hole and site.hole.kind in ("", "var")
        if is_name and (variable := site.scope.variables[str(site.part)]).is_global:
            first = next(name for name, v in site.scope.variables.items() if v == variable)
            if first != site.part:
                yield typed.forest.with_parts({site.path: [first]})


def _is_open(site: Place) -> bool:
    """Whether it is a statement or an expression, and no option."""
    return not site.type or is_expression(site)


def without(case: Case, family: str, avoided: Set[str]) -> Iterator[Case]:
    """Each instance gives way to a like rule, and then to the simplest thing, or to nothing."""
    for keeps_operands in (True, False):
        changed = case
        for _ in range(len(Typed(case).forest.nodes)):
            typed = Typed(changed)
            sites = (s for s in reversed(typed.sites) if _is_open(s) and _family(s.part) == family)
            site = next(sites, None)
            if site is None:
                yield changed
                break
            alike = [t for t in _alike(site) if keeps_operands and rule_of(t).family not in avoided]
            new: Sequence[Part] = alike[:1] or (_simplest(typed, site) if site.type else [])
            if types.head(site.type) == "rough" and not new:  # No literal has such a type.
                site = next(outer for outer in typed.sites if outer.path == site.path[:-1])
                new = _simplest(typed, site)
            if site.type and not new:
                break
            changed = mended(typed.forest.with_parts({site.path: new}))


def _family(part: Part) -> str:
    return "" if isinstance(part, str) or rule_of(part).is_plain else rule_of(part).family


def _alike(site: Place) -> list[Tree]:
    """Earlier rules of the table, with the same parts."""
    assert isinstance(site.part, Tree)
    rule, found = rule_of(site.part), []
    parts = [site.part.parts[position] for _, _, position in _shape(rule, site.part.types)]
    for other, letters in _earlier(rule, site.part.types):
        if site.scope.allows(other, dict(zip(other.letters, letters, strict=True))):
            placed = sorted(zip((hole[2] for hole in _shape(other, letters)), parts, strict=True))
            found.append(Tree(other.name, letters, tuple(part for _, part in placed)))
    return found


def _shape(rule: Rule, letters: tuple[str, ...]) -> list[tuple[str, str, int]]:
    """Each hole's kind, type and position, in an order that does not depend on the template."""
    bindings = dict(zip(rule.letters, letters, strict=True))
    holes = sorted(rule.holes, key=lambda hole: hole.kind)
    return [(hole.kind, types.filled(hole.pattern, bindings), hole.position) for hole in holes]


@functools.lru_cache(maxsize=4096)
def _earlier(rule: Rule, letters: tuple[str, ...]) -> list[tuple[Rule, tuple[str, ...]]]:
    shape, found = _shape(rule, letters), []
    gives = types.filled(rule.gives, bindings_of(Tree(rule.name, letters)))
    for other in RULES.values():
        if other is rule:
            break
        holes = sorted(other.holes, key=lambda hole: hole.kind)
        if [hole.kind for hole in holes] != [kind for kind, _, _ in shape]:
            continue
        bindings = other.matched(other.gives, gives, {})
        for hole, (_, type_, _) in zip(holes, shape, strict=True):
            bindings = None if bindings is None else other.matched(hole.pattern, type_, bindings)
        if bindings is not None and bindings.keys() >= set(other.letters):
            found.append((other, tuple(bindings[letter] for letter in other.letters)))
    return found
