"""Histories: who makes and calls which function, in which process, in what order."""

from homonym.case.model import Call, Process, Step
from homonym.generate.draft import Draft, Recipe

_HASH_SEEDS = (0, 1, 2)  # Few, because each one needs a fork server of its own.
_MOST_PROCESSES = 6


def history(draft: Draft) -> Process:
    writer = _Writer(draft)
    settings = draft.options(draft.profile.settings, 1.0)
    return Process(writer.steps({}, depth=0), settings=settings)


class _Writer:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.choose, self.profile = draft, draft.choose, draft.profile
        self.processes = 1

    def steps(self, made: dict[Recipe, str], depth: int, first: list[Recipe] | None = None) -> tuple[Step, ...]:
        choose = self.choose
        children = 0
        if depth == 0 and choose.feature("processes", self.profile.share_with_processes):
            children = choose.between(1, 3)
        elif depth == 1 and choose.uses("grandchildren", 0.15):
            children = choose.between(1, 2)
        uses = choose.between(1, 2 if depth else 3)
        plan = ["child"] * children + ["use"] * uses
        if self.profile.forks_after_compiling and choose.feature("parent works early", 0.4):
            plan = choose.shuffled(plan)
        steps: list[Step] = []
        for action in plan:
            if action == "use":
                # Later definitions call earlier ones, so the larger of two draws covers more.
                entries = self.draft.entries
                draws = [choose.between(0, len(entries) - 1) for _ in range(1 if depth else 2)]
                recipe = first.pop() if first else entries[max(draws)]
                callee = self.make(recipe, made, steps)
                steps += (Call(callee, args) for args in recipe.inputs)
            elif self.processes < _MOST_PROCESSES:
                steps.append(self.child(made, steps, depth + 1))
        return tuple(steps)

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
        seed = choose.pick(_HASH_SEEDS) if choose.feature("hash seeds", 0.6) else 0
        settings = self.draft.options(self.profile.settings, 1.0)
        return Process(self.steps(dict(sent), depth, list(sent)), "fresh", seed, settings, receives)
