"""Histories: who makes and calls which function, in which process, in what order."""

from collections.abc import Sequence

from homonym.case.model import Process, Step
from homonym.generate.draft import Draft, Plan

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
        self.used: list[Plan] = []  # By the processes that have ended.
        share = self.profile.share_with_settings
        self.varies_settings = (
            share < 1 and bool(self.profile.settings) and self.choose.feature("settings", share)
        )
        if self.varies_settings:
            self.choose.decide({"fresh processes": True, "grandchildren": False})

    def steps(
        self, made: dict[Plan, str], depth: int, first: list[Plan] | None = None
    ) -> tuple[Step, ...]:
        choose = self.choose
        children = 0
        if depth == 0 and choose.feature("processes", self.profile.share_with_processes):
            children = choose.between(1, 3)
        elif depth == 1 and choose.uses("grandchildren", 0.15):
            children = choose.between(1, 2)
        uses = 1
        if depth == 0:
            uses = choose.between(2, 3)
        elif choose.chance(0.3):
            uses = 2
        actions = ["child"] * children + ["use"] * uses
        if self.profile.forks_after_compiling and choose.feature("parent works early", 0.4):
            actions = choose.shuffled(actions)
        steps: list[Step] = []
        here: list[Plan] = []
        for action in actions:
            if action == "use" and not first and len(here) >= len(self.draft.entries):
                continue
            if action == "use":
                plan = first.pop() if first else self.next_plan(here)
                here.append(plan)
                callee = self.make(plan, made, steps)
                steps += plan.calls(callee)
            elif self.processes < _MOST_PROCESSES:
                steps.append(self.child(made, steps, depth + 1))
        self.used += here
        return tuple(steps)

    def next_plan(self, here: list[Plan]) -> Plan:
        """A history matters only where processes use the same function, or a lookalike of it."""
        entries = self.draft.entries
        unused = [plan for plan in entries if plan not in here] or entries
        again = [plan for plan in unused if plan in self.used]
        functions = [plan.function for plan in (*self.used, *here)]
        alike = [r for r in unused if r not in again and any(r.function is f for f in functions)]
        callers = [
            r for r in unused if any(callee in self.used for callee in (*r.callees, *r.named))
        ]
        return self.choose.pick(
            self.choose.pick([pool for pool in (unused, again, alike, callers) if pool])
        )

    def make(self, plan: Plan, made: dict[Plan, str], steps: list[Step]) -> str:
        if plan.global_id:
            return plan.global_id
        if plan not in made or self.choose.uses("making again", 0.2):
            callee_ids = {callee: self.make(callee, made, steps) for callee in plan.callees}
            made[plan] = self.choose.new_id("h")
            steps.append(plan.make(made[plan], callee_ids))
        return made[plan]

    def uses(self, plans: Sequence[Plan], made: dict[Plan, str]) -> list[Step]:
        """The steps that make and call each of them."""
        steps: list[Step] = []
        for plan in plans:
            callee = self.make(plan, made, steps)
            steps += plan.calls(callee)
        return steps

    def child(self, made: dict[Plan, str], steps: list[Step], depth: int) -> Process:
        choose = self.choose
        self.processes += 1
        sent: dict[Plan, str] = {}
        sendable = [r for r in self.draft.entries if r.portable and not r.global_id]
        if self.profile.sends and sendable and choose.uses("sending", 0.2, here=0.7):
            for _ in range(choose.between(1, 2)):
                plan = choose.pick(sendable)
                sent[plan] = self.make(plan, made, steps)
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
