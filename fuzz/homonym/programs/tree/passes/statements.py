"""Passes over blocks and lists."""

from collections.abc import Iterator

from homonym.case.edit import texts
from homonym.case.model import Call, Case, Tree
from homonym.history.passes import steps
from homonym.programs.tree.check import Path, Place, rule_of
from homonym.programs.tree.forest import defined_by, prune
from homonym.programs.tree.table import BLOCKS, LISTS
from homonym.programs.tree.validate import Typed, is_expression
from homonym_oracles.verdict import Verdict


def _groups(typed: Typed) -> list[list[Place]]:
    """The items of each block and list, outermost first."""
    groups: dict[Path, list[Place]] = {}
    for site in typed.sites:
        if site.hole and site.hole.kind in BLOCKS | LISTS:
            groups.setdefault(site.path[:-1], []).append(site)
    return [groups[path] for path in sorted(groups, key=lambda path: (len(path), -path[0]))]


def focused(case: Case, verdict: Verdict) -> Iterator[Case]:
    """Only the failing call and its wrong result: with what that may depend on, or with all."""
    step = case.steps[verdict.step]
    if not isinstance(step, Call) or verdict.oracle not in ("results", "outcome"):
        return
    case = steps.merged(prune(steps.only_call(case, verdict.step)))
    typed = Typed(case)
    own = {
        group[0].hole.kind: group
        for group in reversed(_groups(typed))
        if group[0].hole and step.callee in defined_by(typed.forest.roots[group[0].path[0]])
    }
    results, body = own.get("all", []), own.get("body", [])
    kept = results[verdict.output : verdict.output + 1] if verdict.aspect == "value" else []
    others = [site for site in results if site not in (kept or results[:1])]
    if kept:
        live, dead = set(texts(kept[0].part)), []
        for site in reversed(body):
            assert isinstance(site.part, Tree)
            names = set(texts(site.part)) & {*site.scope.variables, *defined_by(site.part)}
            if live.isdisjoint(defined_by(site.part) if site.part.rule == "let" else names):
                dead.append(site)
            else:
                live |= names
        yield typed.forest.with_parts({site.path: () for site in (*others, *dead)})
    yield typed.forest.with_parts({site.path: () for site in others})


def drop_items(case: Case, failing: int) -> Iterator[Case]:
    """Statements, results and options: all of a group, then halves, down to each."""
    typed = Typed(case)
    for group in _groups(typed):
        kind, size = group[0].hole and group[0].hole.kind, len(group)
        if kind == "many":  # As a rule, other operands need the same length.
            yield typed.forest.with_parts({site.path: () for site in group[1:]})
            continue
        while size:
            for start in reversed(range(0, len(group), size)):
                if size < len(group) or kind != "all":
                    yield typed.forest.with_parts({s.path: () for s in group[start : start + size]})
            size = (size + 1) // 2 if size > 1 else 0


def hoist_blocks(case: Case, failing: int) -> Iterator[Case]:
    """What a block holds, in the place of the statement around it."""
    typed = Typed(case)
    for site in typed.sites:
        if not site.type and site.hole and isinstance(site.part, Tree):
            for hole in (hole for hole in rule_of(site.part).holes if hole.kind in BLOCKS):
                block = site.part.parts[hole.position]
                if isinstance(block, Tree) and block.parts:
                    yield typed.forest.with_parts({site.path: block.parts})


def inline_variables(case: Case, failing: int) -> Iterator[Case]:
    """The value of a variable that is read once, where it is read. An assignment is the value."""
    typed = Typed(case)
    for site in reversed(typed.sites):
        if isinstance(site.part, Tree) and site.part.rule in ("let", "global", "assign"):
            name, value = site.part.parts
            uses = [s for s in typed.sites if s.part == name and s.path > site.path]
            uses = [use for use in uses if use.path[: len(site.path)] != site.path]
            if site.part.rule == "assign":
                uses = [use for use in uses if use.path[0] == site.path[0]]
            is_short = isinstance(value, str) or value.rule == "literal"
            if uses and (len(uses) == 1 or is_short) and all(map(is_expression, uses)):
                yield typed.forest.with_parts({site.path: (), **{u.path: [value] for u in uses}})
