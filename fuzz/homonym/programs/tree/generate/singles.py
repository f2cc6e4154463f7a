"""Functions of one operation each, with its operands as parameters, on many inputs.

In a longer function an operation sees few values, and most of them are ordinary. Here it sees
dozens, of any one type that its row allows, at the price of a few small compiles.
"""

import contextlib
import functools
import itertools
import random

from homonym.case.model import Call, Process, Tree
from homonym.programs.tree import types
from homonym.programs.tree.check import Part
from homonym.programs.tree.generate.workshop import Workshop
from homonym.programs.tree.grow import Given, Stuck, choices, parameters, same
from homonym.programs.tree.rules import RULES, SECTIONS
from homonym.programs.tree.scope import Scope
from homonym.programs.tree.statements import Author
from homonym.programs.tree.table import BLOCKS, Rule
from homonym.programs.tree.types import Bindings

_BUDGET = 16  # For a program, in a section's units of cost.
_COST_OF_A_FUNCTION = 1
_TRIES = 8  # At a way to return what a rule gives.
_TYPINGS = 200  # Few of all types can be a container's items.
_INPUTS = 16  # For each length of sequence.
_OTHER_LENGTHS = (1, 2, 4, 5, 8, 20)
_PARALLEL = 0.25  # Of the programs that are about arrays.


class _Operands(Author):
    """Has a new parameter for each value that a caller can pass, while there are names for them."""

    def __init__(self, source: random.Random) -> None:
        plain = (rule for rule in RULES.values() if rule.is_plain)
        super().__init__(source, [*plain, RULES["list-of"]], types.PLAIN)  # To see an iterable.
        self.parameters: dict[str, str] = {}
        self._chosen: dict[object, Bindings] = {}

    def typed(self, rule: Rule) -> Bindings:
        """Any types that the row allows: if they fit, those of the last rule with that choice."""
        allowed = tuple((letter, choices(rule, letter)) for letter in rule.letters)
        drawn = ({x: self.pick(options) for x, options in allowed} for _ in range(_TYPINGS))
        earlier = [self._chosen[allowed]] if allowed in self._chosen else []
        for bindings in itertools.chain(earlier, drawn):
            if rule.is_usual(bindings):
                self._chosen[allowed] = bindings
                return bindings
        raise Stuck

    def expression(self, type_: str, scope: Scope, depth: int = 0) -> Part:
        free = "pqr"[len(self.parameters) :]
        # Numba has other code for some operands that are constants.
        if free and type_ in types.OPERANDS and "const" not in scope.facts and self.chance(0.9):
            self.parameters[free[0]] = type_
            return free[0]
        return super().expression(type_, scope, depth)


def singles(shop: Workshop) -> Process:
    """A program keeps to one section and a few types, so that Numba's own helpers compile once."""
    author, source, calls = _Operands(shop.source), shop.source, list[Call]()
    sections = _operations()
    weights = [len(rules) / _cost(rules[0]) ** 0.5 for rules in sections]
    (rules,) = source.choices(sections, weights)
    # Only what works on arrays is compiled in another way for threads.
    is_parallel = rules[0].section.opens == "read" and author.chance(_PARALLEL)
    definition = RULES["parallel" if is_parallel else "def"]
    count = min(round(_BUDGET / _cost(rules[0])), len(rules))
    for rule in source.sample(rules, count):
        for _ in range(_TRIES):
            with contextlib.suppress(Stuck):
                calls += _calls(shop, _define(shop, author, definition, rule))
                break
    return Process(tuple(calls))


def _cost(rule: Rule) -> float:
    return _COST_OF_A_FUNCTION + rule.section.cost


@functools.cache
def _operations() -> list[list[Rule]]:
    """By section."""
    found = ([rule for rule in section.rules if _stands_alone(rule)] for section in SECTIONS)
    return [rules for rules in found if rules]


def _stands_alone(rule: Rule) -> bool:
    if rule.is_plain or not rule.weight or types.head(rule.gives) in types.PIECES:
        return False
    if any(hole.kind in BLOCKS or hole.is_inner for hole in rule.holes):
        return False
    return all(need == "read" or need.startswith("!") for need in rule.needs)


def _define(shop: Workshop, author: _Operands, definition: Rule, rule: Rule) -> str:
    author.parameters, bindings = {}, {"R": "results"}
    inside = shop.scope.opened([types.filled(fact, bindings) for fact in definition.opens])
    body, after = author.featuring(rule, author.typed(rule), {}, inside)
    results = author.expression("results", after)
    bindings["S"], params = parameters(list(author.parameters.values()))
    parts = {
        "options": Tree(),
        "params": params,
        "body": Tree(parts=tuple(body)),
        "": results,
    }
    holes = (hole for hole in definition.holes if hole.kind in parts)
    given: Given = {hole.position: functools.partial(same, parts[hole.kind]) for hole in holes}
    return shop.define(definition, bindings, 0, given)[0]


def _calls(shop: Workshop, function: str) -> list[Call]:
    inputs: list[Tree] = []
    usual = shop.author.length
    for length in (usual, shop.author.pick(_OTHER_LENGTHS)):
        shop.author.length = length
        inputs += shop.inputs(shop.type_of(function), _INPUTS)
    shop.author.length = usual
    return [Call(function, given=args) for args in dict.fromkeys(inputs)]
