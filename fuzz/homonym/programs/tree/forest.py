"""All the trees of a case, as one list of roots. A path starts with a root's place in it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.edit import texts
from homonym.case.model import MAIN, Call, Case, Definition, Edit, Make, Tree
from homonym.programs.tree.check import Part, Path, nodes, replaced, rule_of
from homonym.programs.tree.table import Rule

ABSENT = Tree("pass")  # In the place of a definition that some revision lacks.


class Forest:
    """Each revision of each definition is a root, and then the arguments of each step."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.roots: list[Tree] = []
        self.firsts: dict[tuple[str, int], int] = {}  # By module and position: of revision 0.
        for module in case.program:
            for position, definition in enumerate(module.definitions):
                self.firsts[module.name, position] = len(self.roots)
                self.roots += [definition.statement, *definition.revisions]
        self.defined = len(self.roots)
        self.of_step: dict[int, int] = {}
        for number, step in enumerate(case.steps):
            if isinstance(step, Make | Call) and step.given is not None:
                self.of_step[number] = len(self.roots)
                self.roots.append(step.given)

    @cached_property
    def nodes(self) -> list[Tree]:
        return [node for root in self.roots for node in nodes(root)]

    @cached_property
    def rules(self) -> list[Rule]:
        """Each once. Raises BadInput for one that is not in the table."""
        return list(dict.fromkeys(map(rule_of, self.nodes)))

    @cached_property
    def marks(self) -> frozenset[str]:
        return frozenset(mark for rule in self.rules for mark in rule.marks)

    @cached_property
    def names(self) -> frozenset[str]:
        """And the text of literals."""
        made = (step.id for step in self.case.steps if isinstance(step, Make))
        return frozenset(text for root in self.roots for text in texts(root)).union(made)

    def statements(self, revisions: dict[str, int]) -> Iterator[int]:
        """The roots that a process runs as it starts, in order."""
        for module in self.case.program:
            for position, definition in enumerate(module.definitions):
                revision = min(revisions.get(module.name, 0), len(definition.revisions))
                yield self.firsts[module.name, position] + revision

    def at(self, path: Path) -> Tree:
        part: Part = Tree(parts=tuple(self.roots))
        for position in path:
            assert isinstance(part, Tree)
            part = part.parts[position]
        assert isinstance(part, Tree)
        return part

    def with_roots(self, roots: Sequence[Tree]) -> Case:
        left = iter(roots)

        def definition(old: Definition) -> Definition:
            return Definition(next(left), tuple(next(left) for _ in old.revisions))

        program = tuple(
            replace(module, definitions=tuple(map(definition, module.definitions)))
            for module in self.case.program
        )
        steps = self.case.steps
        edits = {n: [replace(steps[n], given=roots[root])] for n, root in self.of_step.items()}
        return edit.splice(replace(self.case, program=program), edits)

    def with_parts(self, changes: Mapping[Path, Sequence[Part]]) -> Case:
        """An item of a block or a list can give way to any number. A root with none is absent."""
        roots = list(self.roots)
        for (root, *path), parts in sorted(changes.items(), key=lambda item: item[0], reverse=True):
            new = replaced(roots[root], tuple(path), *parts) if path else [*parts, ABSENT][0]
            roots[root] = new if isinstance(new, Tree) else roots[root]
        return self.with_roots(roots)


def defined_by(statement: Tree) -> list[str]:
    holes = rule_of(statement).holes
    return [str(statement.parts[hole.position]) for hole in holes if hole.kind in ("new", "named")]


def prune(case: Case) -> Case:
    """Without the definitions, revisions and steps that no call depends on."""
    needs: dict[str, list[str]] = {}
    forest = Forest(case)
    for root in forest.roots[: forest.defined]:
        for name in defined_by(root):
            needs.setdefault(name, []).extend(texts(root))
    pending: list[str] = []
    for step in case.steps:
        if isinstance(step, Make):
            needs[step.id] = [step.function, *texts(step.given or "")]
        elif isinstance(step, Call):
            pending += [step.callee, *texts(step.given or "")]
    live: set[str] = set()
    while pending:
        if (name := pending.pop()) not in live:
            live.add(name)
            pending += needs.get(name, ())
    modules = []
    for module in case.program:
        edits = (step for step in case.steps if isinstance(step, Edit))
        last = max((step.revision for step in edits if step.module == module.name), default=0)
        trimmed = [_trimmed(definition, last) for definition in module.definitions]
        is_used = [not live.isdisjoint(defined_by(each.statement)) for each in trimmed]
        # A definition that comes or goes moves the others, though nothing may use it.
        kept = (each for each, used in zip(trimmed, is_used, strict=True) if used or each.revisions)
        if any(is_used) or module.name == MAIN:
            modules.append(replace(module, definitions=tuple(kept)))
    live.update(module.name for module in modules[:-1])
    return replace(case, program=tuple(modules), history=edit.live_steps(case.history, live))


def _trimmed(definition: Definition, last: int) -> Definition:
    versions = [definition.statement, *definition.revisions[:last]]
    while versions[1:] and versions[-1] == versions[-2]:
        versions.pop()
    return Definition(versions[0], tuple(versions[1:]))
