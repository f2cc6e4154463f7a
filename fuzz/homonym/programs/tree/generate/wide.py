"""Functions with many independent computations, after the definitions that they use.

A compile costs far more than a call, so each returns all its variables, and runs on many inputs.
"""

from homonym.case.model import Process, Step
from homonym.programs.tree import types
from homonym.programs.tree.generate.workshop import Workshop
from homonym.programs.tree.rules import RULES

_INPUTS = 9
_NARROW_ENTRIES = 2  # Numba has compiled its own part of the second one already.
_BUDGETS = {"narrow": (2.5, 4, 6), "broad": (6, 10, 16)}
_CALLEE_BUDGETS = (0.3, 1, 2.2)


def wide(shop: Workshop) -> Process:
    author, names = shop.author, list[str]()
    is_cached = author.chance(0.12)
    for _ in range(author.pick([0, 0, 1, 2])):
        names += shop.define_some([RULES["global"]], 0)
    for section in shop.sections:
        rules = [r for r in shop.rules if r.section is section and "module" in r.needs]
        rules = [r for r in rules if r.weight and r.letters and r.name != "global"]
        for _ in range(
            author.pick([0, 0, 1, 2] if section.share == 1 else [1, 1, 2]) if rules else 0
        ):
            names += shop.define_some(rules, author.pick(_CALLEE_BUDGETS))
    rule = RULES["parallel" if shop.has("parallel") else "def"]
    plans = []
    for _ in range(_NARROW_ENTRIES if shop.shape == "narrow" else 1):
        author.owed = [name for name in names if not shop.type_of(name).startswith("host")]
        budget = author.pick(_BUDGETS[shop.shape])
        if shop.has("parallel"):
            budget += 4
        (entry,) = shop.define(rule, {"R": "results"}, budget, is_cached=is_cached)
        plans.append(shop.plan(entry, _INPUTS))
    for name in (name for name in names if shop.type_of(name) in types.CALLABLE):
        if shop.type_of(name).startswith("host") or author.chance(0.3):
            plans.append(shop.plan(name, 3))
    author.source.shuffle(plans)
    steps: list[Step] = [call for plan in plans for call in plan.calls(plan.function)]
    if is_cached:
        steps = [Process(tuple(steps), "fresh"), *steps]
    return Process(tuple(steps))
