"""Histories: who makes and calls which function, in which process, in what order."""

from homonym.case.model import Call, Process, Step
from homonym.generate.draft import Draft, Recipe

_HASH_SEEDS = (0, 1, 2)  # Few, because each one needs a fork server of its own.
_MOST_PROCESSES = 6


def history(draft: Draft) -> Process:
    writer = HistoryWriter(draft)
    settings = writer.usual_settings()
    return Process(writer.steps({}, depth=0), settings=settings)


class HistoryWriter:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.choose, self.profile = draft, draft.choose, draft.profile
        self.processes = 1
        self.used: list[Recipe] = []  # By the processes that have ended.
        share = self.profile.share_with_settings
        self.varies_settings = (
            share < 1 and bool(self.profile.settings) and self.choose.feature("settings", share)
        )
        if self.varies_settings:
            self.choose.decide({"fresh processes": True, "grandchildren": False})

    def steps(
        self, made: dict[Recipe, str], depth: int, first: list[Recipe] | None = None
    ) -> tuple[Step, ...]:
        choose = self.choose
        children = 0
        if depth == 0 and choose.feature("processes", self.profile.share_with_processes):
            children = choose.between(1, 3)
        elif depth == 1 and choose.uses("grandchildren", 0.15):
            children = choose.between(1, 2)
        uses = 1 + choose.chance(0.3) if depth else choose.between(2, 3)
        plan = ["child"] * children + ["use"] * uses
        if self.profile.forks_after_compiling and choose.feature("parent works early", 0.4):
            plan = choose.shuffled(plan)
        steps: list[Step] = []
        here: list[Recipe] = []
        for action in plan:
            if action == "use" and not first and len(here) >= len(self.draft.entries):
                continue
            if action == "use":
                recipe = first.pop() if first else self.next_recipe(here)
                here.append(recipe)
                callee = self.make(recipe, made, steps)
                steps += (Call(callee, args) for args in recipe.inputs)
            elif self.processes < _MOST_PROCESSES:
                steps.append(self.child(made, steps, depth + 1))
        self.used += here
        return tuple(steps)

    def next_recipe(self, here: list[Recipe]) -> Recipe:
        """A history matters only where processes use the same function, or a lookalike of it."""
        entries = self.draft.entries
        unused = [recipe for recipe in entries if recipe not in here] or entries
        again = [recipe for recipe in unused if recipe in self.used]
        functions = [recipe.function for recipe in (*self.used, *here)]
        alike = [r for r in unused if r not in again and any(r.function is f for f in functions)]
        callers = [
            r for r in unused if any(callee in self.used for callee in (*r.callees, *r.named))
        ]
        return self.choose.pick(
            self.choose.pick([pool for pool in (unused, again, alike, callers) if pool])
        )

    def make(self, recipe: Recipe, made: dict[Recipe, str], steps: list[Step]) -> str:
        if recipe.global_id:
            return recipe.global_id
        if recipe not in made or self.choose.uses("making again", 0.2):
            callee_ids = {callee: self.make(callee, made, steps) for callee in recipe.callees}
            made[recipe] = self.choose.new_id("h")
            steps.append(recipe.make(made[recipe], callee_ids))
        return made[recipe]

    def child(self, made: dict[Recipe, str], steps: list[Step], depth: int) -> Process:
        choose = self.choose
        self.processes += 1
        sent: dict[Recipe, str] = {}
        sendable = [r for r in self.draft.entries if r.portable and not r.global_id]
        if self.profile.sends and sendable and choose.uses("sending", 0.2, here=0.7):
            for _ in range(choose.between(1, 2)):
                recipe = choose.pick(sendable)
                sent[recipe] = self.make(recipe, made, steps)
        receives = tuple(sent.values())
        if not choose.uses("fresh processes", 0.5, here=0.7):
            return Process(self.steps(made | sent, depth, list(sent)), "fork", receives=receives)
        seed, settings = self.start()
        return Process(self.steps(dict(sent), depth, list(sent)), "fresh", seed, settings, receives)

    def start(self) -> tuple[int, tuple[str, ...]]:
        """The hash seed and settings of a fresh child. Each pair needs a fork server."""
        choose, profile = self.choose, self.profile
        if self.varies_settings:
            return 0, self.draft.options(profile.settings, 1.0)
        seed = choose.pick(_HASH_SEEDS) if choose.feature("hash seeds", 0.6) else 0
        return seed, self.usual_settings()

    def usual_settings(self) -> tuple[str, ...]:
        """Empty, unless the profile gives settings to every case."""
        always = self.profile.share_with_settings == 1
        return self.draft.options(self.profile.settings, 1.0) if always else ()
