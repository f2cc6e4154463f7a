"""A tree program under construction: its sections and types, its definitions and their inputs."""

import contextlib
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from homonym.case.model import MAIN, Call, Definition, Make, Module, Tree
from homonym.generate.draft import Draft, Plan
from homonym.programs.tree import types
from homonym.programs.tree.check import renamed
from homonym.programs.tree.forest import defined_by
from homonym.programs.tree.grow import Given, Stuck
from homonym.programs.tree.rules import RULES, SECTIONS
from homonym.programs.tree.scope import Scope
from homonym.programs.tree.statements import Author
from homonym.programs.tree.table import Rule, Section
from homonym.programs.tree.types import Bindings

_CHEAP = 1  # What a section may cost, and not count as costly.
_TINY = 0.3  # In a small program, which every process of its history compiles again.
_MOST_COSTLY = 3  # Sections in one program.
_FEW_RULES = (5, 10, 20)  # Of a section, in a narrow program.

# A broad program has many rules, once each. A narrow one has few, which meet in many ways.
Shape = Literal["small", "narrow", "broad", "singles"]


@dataclass(eq=False)
class TreePlan:
    function: str
    inputs: list[Tree]
    is_cached: bool = False
    global_id: str | None = None
    given: Tree | None = None  # For a factory. It names each of `callees` by that one's function.
    callees: Sequence["TreePlan"] = ()
    named: Sequence["TreePlan"] = ()
    route: str = ""
    portable: bool = True
    stand_in: str = field(default="")  # What `given` of another plan calls it.

    def make(self, id_: str, callee_ids: Mapping[Plan, str]) -> Make:
        names = {callee.stand_in: callee_ids[callee] for callee in self.callees}
        given = self.given and renamed(self.given, names)
        assert not isinstance(given, str)
        return Make(id_, self.function, (), given, self.route)  # type: ignore[arg-type]

    def calls(self, callee: str) -> list[Call]:
        return [Call(callee, given=args) for args in self.inputs]


class Workshop:
    def __init__(self, draft: Draft, shape: Shape) -> None:
        self.draft, self.shape = draft, shape
        self.source = source = random.Random(
            f"{draft.choose.random().random()} {draft.choose.random().random()}"
        )
        if shape == "narrow":
            self.sections = _few_sections(source)
        elif shape == "singles":
            self.sections = []
        elif shape == "small":
            drawn = _some_sections(source, 0.1 if draft.profile.is_core else 0.6)
            self.sections = [section for section in drawn if section.cost <= _TINY]
        else:
            self.sections = _with_companions(_affordable(source, _some_sections(source, 1)))
        self.rules = _rules(source, self.sections, shape)
        palette = [source.choice(types.PLAIN), "int"]
        for section in (section for section in self.sections if section.brings):
            palette += source.choices(section.brings, k=2 if shape == "narrow" else 3)
        self.author = Author(source, self.rules, palette)
        self.scope = Scope()
        self.definitions: list[Definition] = []
        self.in_library = 0  # How many of the first definitions are.
        # Types such as enums need a definition. Those that no function uses are pruned.
        for rule in RULES.values():
            if "module" in rule.needs and not rule.letters and rule.holes:
                self.define(rule, {}, 0)

    def has(self, section: str) -> bool:
        return any(each.name == section for each in self.sections)

    def define(
        self,
        rule: Rule,
        bindings: Bindings,
        budget: float,
        given: Given | None = None,
        is_cached: bool = False,
    ) -> list[str]:
        """Add a definition, and give the names that it binds."""
        author, given = self.author, dict(given or {})
        author.budget = budget if rule.is_plain else budget + rule.section.cost
        for hole in (hole for hole in rule.holes if hole.kind == "options" and is_cached):
            options = author.operand(hole, hole.pattern, self.scope, 0)
            assert isinstance(options, Tree)
            cached = Tree("cached" if hole.pattern == "option" else "cached:flag")
            given[hole.position] = lambda _, parts=(cached, *options.parts): Tree(parts=parts)  # type: ignore[misc]
        bindings = author.bound(rule, bindings, self.scope)
        statement, self.scope = author.build(rule, bindings, self.scope, 1, given)
        self.definitions.append(Definition(statement))
        return defined_by(statement)

    def define_some(self, rules: Sequence[Rule], budget: float) -> list[str]:
        for rule in self.author.by_weight(rules, lambda rule: rule)[:3]:
            with contextlib.suppress(Stuck):
                return self.define(rule, {}, budget)
        return []

    def type_of(self, name: str) -> str:
        return self.scope.variables[name].type

    @property
    def constants(self) -> Scope:
        return replace(self.scope, facts=frozenset(["const"]))

    def inputs(self, function_type: str, count: int) -> list[Tree]:
        """Most differ only in their literals, since each new signature costs a compile."""
        author, wanted = self.author, f"args[{types.split(function_type)[1][0]}]"
        author.budget, edges, found = 1, author.edges, []
        first = author.expression(wanted, self.constants, 2)
        for n in range(count):
            author.edges = 0.3 if 3 * n >= 2 * count else 0
            is_new = n == 1 and author.chance(0.25)
            args = author.expression(wanted, self.constants, 2) if is_new else first
            found.append(author.redrawn(args, wanted, self.constants))
        author.edges = edges
        return [args for args in dict.fromkeys(found) if isinstance(args, Tree)]

    def plan(self, name: str, count: int, is_cached: bool = False) -> TreePlan:
        return TreePlan(
            name, self.inputs(self.type_of(name), count), is_cached, name, stand_in=name
        )

    def modules(self) -> tuple[Module, ...]:
        library, main = self.definitions[: self.in_library], self.definitions[self.in_library :]
        modules = Module("lib", (), tuple(library)), Module(MAIN, (), tuple(main))
        return modules if library else modules[1:]


def _rules(source: random.Random, sections: list[Section], shape: Shape) -> list[Rule]:
    """Leaving rules out lets the rest occur together, and more than once."""
    share, most = source.choice([0.3, 0.6, 1]), source.choice(_FEW_RULES)
    rules = [rule for rule in RULES.values() if rule.is_plain]
    for section in sections:
        own = [rule for rule in section.rules if not rule.is_plain]
        if shape == "narrow":
            share = most / sum(rule.weight for rule in own)
        for rule in own:
            if _stays(rule) or source.random() < share * (rule.weight if shape == "narrow" else 1):
                rules.append(rule)
    if shape == "small":  # It may be given an array or a list, but builds none for a loop.
        return [rule for rule in rules if rule.section.cost <= _TINY or "over" not in rule.words]
    return rules


def _stays(rule: Rule) -> bool:
    return rule.weight >= 4 or rule.name == "assign" or "module" in rule.needs


def _some_sections(source: random.Random, scale: float) -> list[Section]:
    return [s for s in SECTIONS if s.share == 1 or source.random() < scale * s.share]


def _few_sections(source: random.Random) -> list[Section]:
    """Two or three subjects. A costly one is left to broad programs more often."""
    subjects = [section for section in SECTIONS if section.share < 1]
    subjects.sort(key=lambda s: source.expovariate(s.share / max(s.cost, _CHEAP) ** 0.5))
    always = [section for section in SECTIONS if section.share == 1]
    return _with_companions(always + subjects[: source.choice([2, 3, 3])])


def _affordable(source: random.Random, sections: list[Section]) -> list[Section]:
    costly = [section for section in sections if section.cost > _CHEAP]
    source.shuffle(costly)
    costly.sort(key=lambda section: section.name != "parallel")
    return [section for section in sections if section not in costly[_MOST_COSTLY:]]


def _with_companions(sections: list[Section]) -> list[Section]:
    for section in sections:
        sections.extend(other for other in section.along if other not in sections)
    return sections
