"""Telling a rule that a toolchain lacks from a typing error among rules that it has.

A rule is supported, for some types, if it compiles alone with every layout of its array operands,
and with both literal and computed integers.
"""

import contextlib
import functools
import random
from collections.abc import Hashable, Set

from homonym.case.model import MAIN, Call, Case, Definition, Module, Process, Tree
from homonym.programs.tree import types
from homonym.programs.tree.check import MOST_ITEMS, Part, bindings_of
from homonym.programs.tree.forest import Forest, prune
from homonym.programs.tree.grow import Builder, Given, Stuck, same
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.scope import Scope
from homonym.programs.tree.statements import Author
from homonym.programs.tree.table import VARIABLES, Hole
from homonym_oracles.evidence import Raised

# How Numba says that it has no implementation, or that one needs a package that is not there.
ERRORS = frozenset(["TypingError", "NumbaTypeError", "NumbaValueError", "NumbaNotImplementedError"])
ERRORS |= {"ImportError", "ModuleNotFoundError"}
_VARIANTS = ("literal", "strided", "transposed", "frozen")
_ZERO = Tree("literal", ("int",), ("0",))


def doubts(forest: Forest, raised: Raised) -> list[Set[Hashable]]:
    """Each construct is a tree with no parts. Those that the message names are tried first."""
    if raised.error not in ERRORS:
        return []
    found = {Tree(node.rule, node.types) for node in forest.nodes}
    rules = {construct: RULES[construct.rule] for construct in found}
    found = {
        c for c, rule in rules.items() if rule.section.share < 1 and "module" not in rule.needs
    }
    named = {c for c in found if rules[c].family.rpartition(".")[2] in raised.message}
    return [named, found - named]


def trial(target: str, constructs: Set[Hashable]) -> Case:
    """One function that has them all, in a branch that its one call does not take."""
    author, statements = _Plain(), list[Tree]()
    module = Scope()
    for rule in (r for r in RULES.values() if "module" in r.needs and "named" in r.template):
        if not rule.letters:
            statement, module = author.build(rule, {}, module, 0)
            statements.append(statement)
    ordered = sorted((c for c in constructs if isinstance(c, Tree)), key=repr)
    arrays = {t for c in ordered for _, t in _operands(c) if types.head(t) in types.RANKS}
    for type_ in sorted(arrays):
        statement, module = author.build(RULES["global"], {"V": f"frozen[{type_}]"}, module, 0)
        statements.append(statement)

    def body(scope: Scope) -> Tree:
        blocks: list[tuple[Tree, ...]] = [()]
        for construct in ordered:
            uses = author.uses(construct, scope)  # They share variables, and so a block.
            if len(blocks[-1]) + len(uses) > MOST_ITEMS:
                blocks.append(())
            blocks[-1] += tuple(uses)
        test = Tree("compare:>", ("int",), ("p", _ZERO))
        return Tree(parts=tuple(Tree("if", (), (test, Tree(parts=b))) for b in blocks if b))

    given: Given = {0: lambda _: Tree(), 1: lambda _: "f0", 3: body, 4: lambda _: "p"}
    statements.append(
        author.build(RULES["def"], {"S": "one[int]", "R": "int"}, module, 0, given)[0]
    )
    call = Call("f0", given=Tree("args:one", ("int",), (_ZERO,)))
    main = Module(MAIN, (), tuple(map(Definition, statements)))
    return prune(Case(target, (main,), Process((call,))))


def _operands(construct: Tree) -> list[tuple[Hole, str]]:
    holes = (hole for hole in RULES[construct.rule].holes if hole.kind in {"", *VARIABLES})
    return [(hole, types.filled(hole.pattern, bindings_of(construct))) for hole in holes]


class _Plain(Author):
    def __init__(self) -> None:
        rules = [rule for rule in RULES.values() if rule.is_plain or rule.name == "for"]
        super().__init__(random.Random(0), rules, types.PLAIN)
        self.edges = 0

    def block(self, hole: Hole, scope: Scope) -> tuple[Tree, Scope]:
        return Tree(), scope

    def uses(self, construct: Tree, scope: Scope) -> list[Tree]:
        """Nothing for a rule that needs a loop, a callee or the like around it."""
        operands, statements = _operands(construct), []
        has_arrays = any(types.head(type_) in types.RANKS for _, type_ in operands)
        for variant in _VARIANTS if has_arrays else _VARIANTS[:2]:
            with contextlib.suppress(Stuck):
                statements += self._use(construct, variant, scope)
        return statements

    def _use(self, construct: Tree, variant: str, scope: Scope) -> list[Tree]:
        statements, given = [], {}
        for hole, type_ in _operands(construct):
            operand = functools.partial(_operand, type_, variant)
            if hole.kind and type_ in types.STORABLE:
                let, scope = self.build(RULES["let"], {"V": type_}, scope, 0, {1: operand})
                statements.append(let)
                operand = functools.partial(same, let.parts[0])
            elif hole.kind:
                raise Stuck
            given[hole.position] = operand
        rule = RULES[construct.rule]
        return statements + self.featuring(rule, bindings_of(construct), given, scope)[0]


def _operand(type_: str, variant: str, scope: Scope) -> Part:
    plain = Builder().expression(type_, scope)
    word, parts = types.split(type_)
    is_computed = variant != "literal" and scope.candidates("var").get("p") == "int"
    if is_computed and word in ("int", "small", "index"):
        return "p" if word == "int" else Tree(f"{word}:remainder", (), ("p",))
    if word not in types.RANKS or variant == "literal":
        return plain
    if variant == "frozen" and "read" in scope.facts:
        frozen = (name for name, v in scope.variables.items() if v.type == f"frozen[{type_}]")
        return Tree("thawed", (type_,), (next(frozen),))
    view = "transpose" if variant == "transposed" and word != "vec" else "view:reversed"
    return Tree(view, (word, parts[0]), (plain,))
