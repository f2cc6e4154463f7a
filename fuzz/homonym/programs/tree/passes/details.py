"""Passes over types, literals and names."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Case, Make, Process, Tree
from homonym.programs.tree import literals, types
from homonym.programs.tree.check import NAME, Part, Place, renamed, rule_of
from homonym.programs.tree.forest import Forest
from homonym.programs.tree.grow import Builder
from homonym.programs.tree.table import BINDERS
from homonym.programs.tree.validate import Typed

_PLAINER = dict.fromkeys(types.NARROW, "int") | {"float32": "float", "complex64": "complex"}
_PLAINER |= {"complex": "float", "cube": "vec", "mat": "vec", "str": "int", "tlist": "list"}


def plain_types(case: Case, failing: int) -> Iterator[Case]:
    forest = Forest(case)
    words = {word for node in forest.nodes for type_ in node.types for word in types.words(type_)}

    def retyped(part: Part, word: str) -> Part:
        if isinstance(part, str):
            return part
        new = tuple(re.sub(rf"\b{word}\b", _PLAINER[word], type_) for type_ in part.types)
        rule = "literal" if part.rule == "literal:sized" and new[0] in types.PLAIN else part.rule
        return Tree(rule, new, tuple(retyped(inner, word) for inner in part.parts))

    for word in sorted(words & _PLAINER.keys()):
        yield forest.with_parts({(n,): [retyped(r, word)] for n, r in enumerate(forest.roots)})


def _odd_literals(typed: Typed) -> dict[tuple[int, ...], list[Part]]:
    """Short ones are left, since a reader gains nothing from a 1 for a 3."""

    def is_odd(site: Place) -> bool:
        is_literal = site.hole is not None and site.hole.kind == "literal" and not site.hole.span
        return is_literal and not re.fullmatch(
            r"-?\d(\.\d)?|True|False|[a-z]{0,2}|1j", str(site.part)
        )

    return {s.path: [literals.plainest(s.type)[0]] for s in typed.sites if is_odd(s)}


def all_literals(case: Case, failing: int) -> Iterator[Case]:
    typed = Typed(case)
    yield typed.forest.with_parts(_odd_literals(typed))


def plain_literals(case: Case, failing: int) -> Iterator[Case]:
    """And a lone result, with no tuple around it."""
    typed = Typed(case)
    for site in typed.sites:
        if isinstance(site.part, Tree) and site.part.rule == "results":
            (items,) = site.part.parts
            if isinstance(items, Tree) and len(items.parts) == 1:
                yield typed.forest.with_parts({site.path: [Tree("results:one", (), items.parts)]})
    for path, plain in _odd_literals(typed).items():
        yield typed.forest.with_parts({path: plain})


def plain_names(case: Case, failing: int) -> Iterator[Case]:
    """Numbered in the order in which they are read."""
    forest, builder = Forest(case), Builder()
    bound = [
        str(node.parts[hole.position])
        for node in forest.nodes
        for hole in rule_of(node).holes
        if hole.kind in BINDERS
    ]
    olds = dict.fromkeys([*filter(NAME.fullmatch, bound), *(make.id for make in case.makes)])
    names = {old: builder.name(old[0]) for old in olds}
    case = forest.with_parts({(n,): [renamed(root, names)] for n, root in enumerate(forest.roots)})
    case = edit.rewrite(case, Call, lambda call: replace(call, callee=names[call.callee]))
    case = edit.rewrite(
        case, Make, lambda m: replace(m, id=names[m.id], function=names[m.function])
    )
    yield edit.rewrite(
        case, Process, lambda p: replace(p, receives=tuple(names[id_] for id_ in p.receives))
    )
