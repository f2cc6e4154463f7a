"""Small functions that are built to coincide, their callers, and a history for them all.

Twins have one signature, and differ in one constant, default, global, keyword or called name.
"""

import contextlib
from typing import Literal

from homonym.case.edit import texts
from homonym.case.model import Definition, Process, Step, Tree
from homonym.generate.draft import REVISIONS
from homonym.history.generate.disruptions import disrupted_history
from homonym.history.generate.processes import HistoryWriter, history
from homonym.programs.tree import types
from homonym.programs.tree.check import Checker, renamed, rule_of
from homonym.programs.tree.forest import ABSENT, defined_by
from homonym.programs.tree.generate.workshop import TreePlan, Workshop
from homonym.programs.tree.grow import Stuck
from homonym.programs.tree.rules import RULES
from homonym.programs.tree.scope import Scope

_INPUTS = 3
_STARTS: tuple[Literal["fork", "fresh"], ...] = ("fork", "fresh")
_BUDGETS = (-0.2, -0.2, 0.1, 0.5)
_SPELLINGS = ("def", "namesake", "namesake", "lambda", "lambda:two on a line", "recur")


def twins(shop: Workshop) -> Process:
    draft, author = shop.draft, shop.author
    draft.plan_disruptions()
    family = _Family(shop)
    for _ in range(author.pick([0, 0, 2])):
        shop.define(RULES["global"], {"V": family.result}, 0)
    for _ in range(author.pick([1, 1, 2])):
        family.closures() if author.chance(0.6) else family.functions()
    is_chain = not draft.disruptions and author.chance(0.15)
    for n in range(author.pick([2, 3] if is_chain else [0, 1, 1, 2])):
        family.caller(family.plans[-1:] if is_chain and n else None, is_last=not is_chain)
    family.lay_out()
    draft.entries += family.plans
    if draft.disruptions:
        return disrupted_history(draft, ["lib"] if shop.in_library else [])
    if is_chain:
        return _chain(shop, family.plans)
    return _pool(shop, family.plans) if author.chance(0.3) else history(draft)


def _pool(shop: Workshop, plans: list[TreePlan]) -> Process:
    """Workers that start alike each take one function, and their parent then uses them all."""
    writer, start = HistoryWriter(shop.draft), shop.author.pick(_STARTS)
    shared = shop.source.sample(plans, min(len(plans), 3))
    workers = [Process(tuple(writer.uses([plan], {})), start) for plan in shared]
    return Process((*workers, *writer.uses(shared, {})))


def _chain(shop: Workshop, plans: list[TreePlan]) -> Process:
    """Each process loads what the last one cached, and caches a caller of it."""
    writer, processes = HistoryWriter(shop.draft), list[Step]()
    for n, plan in enumerate(plans[-5:]):
        earlier = shop.source.sample(plans[-5:][:n], min(n, shop.author.pick([0, 1, 1])))
        steps = writer.uses([*earlier, plan], {})
        processes.append(Process(tuple(steps), shop.author.pick(_STARTS)))
    return Process(tuple(processes))


class _Family:
    def __init__(self, shop: Workshop) -> None:
        self.shop, self.author = shop, shop.author
        self.result = self.author.pick([t for t in self.author.palette if t in types.IMMUTABLE])
        self.signature = f"one[{self.result}]"
        if self.author.chance(0.4):
            self.signature = self.author.signature(shop.scope)
        self.bindings = {"S": self.signature, "R": self.result}
        self.type = f"fn[{self.signature},{self.result}]"
        self.inputs = shop.inputs(self.type, _INPUTS)
        self.plans: list[TreePlan] = []
        self.links: list[TreePlan] = []  # Those of the family's own type, which can be called.

    def add(self, name: str, is_cached: bool) -> TreePlan:
        is_own = self.shop.type_of(name) == self.type
        plan = TreePlan(name, self.inputs, is_cached, name, stand_in=name)
        self.plans.append(plan if is_own else self.shop.plan(name, _INPUTS, is_cached))
        if is_own:
            self.links.append(plan)
        return self.plans[-1]

    def functions(self) -> None:
        shop, author, is_cached = self.shop, self.author, self.shop.draft.cached()
        rule, before = RULES[author.pick(_SPELLINGS)], shop.scope
        bindings = self.bindings | {"P": self.result, "T": self.result}
        names = shop.define(rule, bindings, author.pick(_BUDGETS), is_cached=is_cached)
        if len(names) == 1 and author.chance(0.25):
            given = {2: lambda _: names[0]}
            signature = types.split(shop.type_of(names[0]))[1][0]
            bindings = {"S": signature, "R": self.result}
            names += shop.define(RULES["rewrap"], bindings, 0, given, is_cached)
        elif len(names) == 1:
            twin = author.twin(shop.definitions[-1].statement, "", before)
            twin = renamed(twin, {names[0]: author.name("f")})
            assert isinstance(twin, Tree)
            shop.scope = Checker().check(twin, "", shop.scope, ())
            shop.definitions.append(Definition(twin))
            names += defined_by(twin)
        for name in names:
            self.add(name, is_cached)

    def closures(self) -> None:
        shop, author, is_cached = self.shop, self.author, self.shop.draft.cached()
        captured = self.result if author.chance(0.7) else author.pick(types.CONSTANTS)
        author.owed = [] if captured == self.result else ["k"]
        bindings = self.bindings | {"V": captured}
        (factory,) = shop.define(RULES["factory"], bindings, author.pick(_BUDGETS), None, is_cached)
        wanted = f"args[single[{captured}]]"
        given = author.expression(wanted, shop.constants, 1)
        for _ in range(author.pick([2, 2, 3])):
            assert isinstance(given, Tree)
            self.links.append(self.made(factory, given, (), is_cached))
            given = author.twin(given, wanted, shop.constants)

    def made(
        self, factory: str, given: Tree, callees: tuple[TreePlan, ...], is_cached: bool
    ) -> TreePlan:
        """A closure that each process makes for itself, or that the module makes on import."""
        shop = self.shop
        plan = TreePlan(factory, self.inputs, is_cached, None, given, callees)
        plan.stand_in = self.author.name("f")
        if all(callee.global_id for callee in callees) and self.author.chance(0.25):
            arguments, type_ = types.split(shop.type_of(factory))[1]
            parts = {0: lambda _: plan.stand_in, 1: lambda _: factory, 2: lambda _: given}
            (plan.global_id,) = shop.define(RULES["made"], {"C": arguments, "F": type_}, 0, parts)  # type: ignore[arg-type]
        self.plans.append(plan)
        return plan

    def caller(self, callees: list[TreePlan] | None, is_last: bool) -> None:
        """Of two functions: by their names if both have one, and otherwise as its captures."""
        shop, author, is_cached = self.shop, self.author, self.shop.draft.cached()
        if not self.links:
            return
        first = (callees or [author.pick(self.links)])[0]
        alike = [
            plan for plan in self.links if plan.function == first.function and plan is not first
        ]
        second = author.pick(alike if alike and author.chance(0.8) else self.links)
        is_link = not is_last or author.chance(0.3)
        bindings = {"S": self.signature, "R": self.result if is_link else "results"}
        if first.global_id and second.global_id and author.chance(0.7):
            author.owed = [first.global_id, second.global_id]
            (name,) = shop.define(RULES["def"], bindings, 0, is_cached=is_cached)
            self.add(name, is_cached).named = first, second
            return
        author.owed = ["k", "m"]
        bindings |= {"V": self.type, "W": self.type}
        (factory,) = shop.define(RULES["factory:two"], bindings, 0, is_cached=is_cached)
        given = Tree("args:positional", (self.type, self.type), (first.stand_in, second.stand_in))
        plan = self.made(factory, given, (first, second), is_cached)
        if is_link:
            self.links.append(plan)

    def lay_out(self) -> None:
        """Move the first definitions into a library, which may be edited, or run again."""
        shop, author = self.shop, self.author
        used = {
            text
            for each in shop.definitions
            for text in texts(each.statement)
            if text not in defined_by(each.statement)
        }
        used |= {
            text
            for plan in self.plans
            for tree in (*plan.inputs, plan.given or "")
            for text in texts(tree)
        }
        is_fixed = any(
            "fixed" in rule_of(d.statement).marks and used.intersection(defined_by(d.statement))
            for d in shop.definitions
        )
        for plan in self.plans:
            plan.portable = not is_fixed
        ends = [n for n, each in enumerate(shop.definitions, 1) if rule_of(each.statement).letters]
        if "edit" in shop.draft.disruptions:
            shop.in_library = author.pick([ends[-1], author.pick(ends)])
            self.revise()
        elif author.chance(0.35):
            shop.in_library = author.pick([ends[-1], author.pick(ends)])
            if not is_fixed and author.chance(0.6):
                self.run_again()

    def revise(self) -> None:
        """Each revision changes some definitions, and may add or remove one that nothing uses."""
        shop, author, scope = self.shop, self.author, Scope()
        for n, definition in enumerate(shop.definitions[: shop.in_library]):
            versions = [definition.statement]
            for _ in range(REVISIONS):
                twin = author.twin(versions[-1], "", scope) if author.chance(0.7) else versions[-1]
                assert isinstance(twin, Tree)
                versions.append(twin)
            shop.definitions[n] = Definition(versions[0], tuple(versions[1:]))
            scope = Checker().check(definition.statement, "", scope, ())
        with contextlib.suppress(Stuck):
            if author.chance(0.4):
                rule, author.budget = RULES["def"], 0
                spare = author.build(rule, author.bound(rule, {"R": "int"}, Scope()), Scope(), 1)[0]
                first, later = author.source.sample([spare, ABSENT], 2)
                shop.definitions.insert(
                    author.pick(range(shop.in_library)), Definition(first, (later,))
                )
                shop.in_library += 1

    def run_again(self) -> None:
        """Plans that get a library's function from another run of its file."""
        library = self.shop.definitions[: self.shop.in_library]
        names = {name for each in library for name in defined_by(each.statement)}
        route = self.author.pick(["exec", "alias"])
        for plan in [plan for plan in self.plans if plan.function in names and not plan.callees]:
            again = TreePlan(plan.function, plan.inputs, plan.is_cached, None, plan.given)
            again.route, again.portable = route, False
            self.plans.append(again)
