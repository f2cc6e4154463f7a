"""Making a drawn program mean something: run it, and change what most often traps."""

import contextlib
from collections import Counter

from homonym.case import edit
from homonym.case.model import Case, Tree
from homonym.errors import BadInput
from homonym.programs.tree import types
from homonym.programs.tree.check import Part, Path, Place, bindings_of, rule_of
from homonym.programs.tree.forest import prune
from homonym.programs.tree.grow import Builder, Stuck
from homonym.programs.tree.reference import Trapped, answers
from homonym.programs.tree.scope import Scope
from homonym.programs.tree.statements import Author
from homonym.programs.tree.table import BLOCKS, EXPRESSIONS
from homonym.programs.tree.validate import Typed, is_expression, mended

_MOST_ROUNDS = 24
_NEW_OPERANDS = 3  # So often a rule gets those, before it gives way.
_SHARE_THAT_MAY_TRAP = 0.5


def repaired(case: Case, author: Author) -> Case | None:
    case, tries = prune(case), Counter[Path]()
    author.edges = author.budget = 0
    try:
        for _ in range(_MOST_ROUNDS):
            typed, found = Typed(case), answers(case)
            traps = {n: answer.path for n, answer in found.items() if isinstance(answer, Trapped)}
            paths = Counter(path for path in traps.values() if path[:1] < (typed.forest.defined,))
            if not paths or len(traps) <= _SHARE_THAT_MAY_TRAP * len(found):
                break
            ((path, _),) = paths.most_common(1)
            site = _around(typed, path)
            tries[site.path] += 1
            changes = _changes(site, tries[site.path], author, typed)
            case = prune(mended(typed.forest.with_parts(changes)))
    except (BadInput, Stuck):
        return None
    return without_traps(case)


def without_traps(case: Case) -> Case | None:
    """A compiler may do anything in a call that traps, so each is left out."""
    try:
        traps = [n for n, answer in answers(case).items() if isinstance(answer, Trapped)]
        case = prune(edit.splice(case, dict.fromkeys(traps, ())))
        Typed(case)
        if any(isinstance(answer, Trapped) for answer in answers(case).values()):
            return None
    except BadInput:
        return None
    return case


def _around(typed: Typed, path: Path) -> Place:
    sites = (site for site in reversed(typed.sites) if site.path == path[: len(site.path)])
    for site in sites:
        if not site.type or is_expression(site):
            return site
    raise Stuck


def _changes(site: Place, tries: int, author: Author, typed: Typed) -> dict[Path, list[Part]]:
    if tries <= _NEW_OPERANDS and isinstance(site.part, Tree) and site.path[1:]:
        rule, old = rule_of(site.part), site.part.parts
        is_loop = any(hole.kind in BLOCKS for hole in rule.holes)
        # At first with other variables, and then with none.
        own = (
            hole
            for hole in rule.holes
            if hole.kind in EXPRESSIONS | {"literal"} and not hole.is_inner
        )
        fresh = {hole.position: hole for hole in own}
        parts = list(old)
        with contextlib.suppress(Stuck):
            for position, hole in fresh.items():
                type_ = types.filled(hole.pattern, bindings_of(site.part))
                parts[position] = author.operand(
                    hole, type_, _narrowed(site.scope, tries, type_), 0
                )
            if fresh and not (is_loop and tries > 1):
                return {site.path: [Tree(rule.name, site.part.types, tuple(parts))]}
    if not site.type:
        return {site.path: []}
    with contextlib.suppress(Stuck):
        simplest = Builder(typed.forest.names).expression(site.type, site.scope)
        if simplest != site.part and tries <= _NEW_OPERANDS + 1:
            return {site.path: [simplest]}
    return _changes(_around(typed, site.path[:-1]), _NEW_OPERANDS + 1, author, typed)


def _narrowed(scope: Scope, tries: int, type_: str) -> Scope:
    variables = {n: v for n, v in scope.variables.items() if tries == 1 or v.type != type_}
    return Scope(variables, scope.facts - {"read"})
