"""Histories in which things happen to a cache: edits, lost files, and writers that overlap or die.

A disruption matters only to a function that is used both before and after it, so these histories
keep to a few functions, and end by using them all once more.
"""

from msgspec.structs import replace

from homonym.case.model import Edit, Halt, Lose, Process, Resume, Step
from homonym.generate.draft import REVISIONS, Draft, Plan
from homonym.history.generate.processes import HistoryWriter

_WHOLE_WRITE = (Halt("index"), Halt("data"))


def disrupted_history(draft: Draft, libraries: list[str]) -> Process:
    return _Disruptor(draft, libraries).history()


class _Disruptor:
    def __init__(self, draft: Draft, libraries: list[str]) -> None:
        self.draft, self.choose, self.history_writer = draft, draft.choose, HistoryWriter(draft)
        self.libraries, self.revisions = libraries, dict.fromkeys(libraries, 0)
        self.made: dict[Plan, str] = {}
        self.used: list[Plan] = []
        self.unwritten: list[Plan] = []  # Those that are likely to miss the cache.
        entries = draft.entries
        first = self.choose.pick([r for r in entries if r.is_cached] or entries)
        self.focus = [plan for plan in entries if plan.function is first.function]
        if self.choose.chance(0.4):
            self.focus.append(self.choose.pick(entries))
        self.focus = list(dict.fromkeys(self.focus))

    def history(self) -> Process:
        choose, kinds = self.choose, self.draft.disruptions
        self.unwritten = choose.shuffled(self.focus)
        steps: list[Step] = []
        if kinds != ["pause"] or choose.chance(0.2):
            steps += self.visit(self.some())
        rounds = choose.between(1, 2)
        for round_ in range(1, rounds + 1):
            for kind in choose.shuffled(kinds):
                steps += self.race() if kind == "pause" else [self.upset(kind)]
            last = round_ == rounds
            steps += self.visit(
                choose.shuffled(self.used or self.focus) if last else self.some(), last
            )
        return Process(tuple(steps))

    def some(self) -> list[Plan]:
        return self.choose.shuffled(self.focus)[: self.choose.between(1, 2)]

    def uses(self, plans: list[Plan], made: dict[Plan, str]) -> list[Step]:
        steps = self.history_writer.uses(plans, made)
        self.used = list(dict.fromkeys([*self.used, *plans]))
        self.unwritten = [plan for plan in self.unwritten if plan not in plans]
        return steps

    def visit(self, plans: list[Plan], last: bool = False) -> list[Step]:
        if not last and self.choose.uses("parent works early", 0.25):
            return self.uses(plans, self.made)
        return [self.child(plans, last)]

    def child(self, plans: list[Plan], last: bool = False) -> Process:
        """Only a fresh process sees an edit."""
        edited = any(self.revisions.values())
        if self.choose.chance((0.9 if last else 0.6) if edited else 0.3):
            return Process(tuple(self.uses(plans, {})), "fresh", *self.history_writer.start())
        return Process(tuple(self.uses(plans, dict(self.made))), "fork")

    def upset(self, kind: str) -> Edit | Lose:
        choose = self.choose
        self.unwritten = choose.shuffled(self.focus)
        if kind != "edit":
            nth = None if choose.chance(0.2) else choose.between(0, 5)
            return Lose(choose.pick(["data", "index"]), nth)
        module = choose.pick(self.libraries)
        others = [n for n in (*range(1, REVISIONS + 1), 0) if n != self.revisions[module]]
        self.revisions[module] = others[0] if choose.chance(0.6) else choose.pick(others)
        return Edit(module, self.revisions[module], self.draft.offered("same-stamp", 0.4))

    def race(self) -> list[Step]:
        """Writers that halt as they write, with their turns shuffled together."""
        choose = self.choose
        turns: list[list[Step]] = []  # Those that each writer has left.
        for _ in range(choose.pick([1, 2, 2, 2, 3])):
            writer = self.child([(self.unwritten or self.some())[0]])
            halts = _WHOLE_WRITE if choose.chance(0.75) else self.halts()
            writer = replace(writer, halts=halts, id=choose.new_id("w"))
            dies = self.draft.offered("kill", 0.5) and choose.chance(0.5)
            survived = halts[:-1] if dies else halts
            turns.append([writer, *(Resume(writer.id) for _ in survived)])
        steps: list[Step] = []
        while turns:
            waiting = [own for own in turns if isinstance(own[0], Process)]
            steps.append(choose.pick(waiting if waiting and choose.chance(0.6) else turns).pop(0))
            turns = [own for own in turns if own]
            if turns and choose.uses("bystanders", 0.25, here=0.3):
                kind = choose.pick(self.draft.disruptions)
                steps.append(self.child(self.some()) if kind == "pause" else self.upset(kind))
        return steps

    def halts(self) -> tuple[Halt, ...]:
        choose = self.choose
        drawn = (
            Halt(choose.pick(["index", "data", "open"]), choose.between(1, 3))
            for _ in range(choose.between(1, 3))
        )
        return tuple(sorted(dict.fromkeys(drawn), key=lambda halt: halt.nth))
