"""A case under construction, and the functions that a history may make from it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from homonym.case.model import (
    Call,
    Make,
)
from homonym.generate.choices import Choices

if TYPE_CHECKING:
    from homonym.targets.profile import Profile

REVISIONS = 2  # Of a library, beside the first.
_DISRUPTIONS = {"edit": 0.4, "lost-data": 0.35, "pause": 0.5}


class Plan(Protocol):
    """How to make one function, and how to call it: all that a history needs of a program."""

    @property
    def function(self) -> object:
        """Plans with the same one give lookalikes."""

    @property
    def global_id(self) -> str | None:
        """Set if the program makes it on import."""

    @property
    def callees(self) -> Sequence["Plan"]:
        """Those that it captures."""

    @property
    def named(self) -> Sequence["Plan"]:
        """Some that it reaches through globals."""

    @property
    def portable(self) -> bool:
        """Whether it means the same in any process."""

    @property
    def is_cached(self) -> bool: ...

    def make(self, id_: str, callee_ids: Mapping["Plan", str]) -> Make: ...

    def calls(self, callee: str) -> list[Call]: ...


class Draft:
    def __init__(self, choose: Choices, profile: "Profile") -> None:
        self.choose, self.profile = choose, profile
        self.entries: list[Plan] = []  # What a history may call.
        self.disruptions: list[str] = []  # The kinds that the history is to have.

    def offered(self, name: str, probability: float) -> bool:
        """Whether the case uses an op, a kind or an extra. Only the profile's are drawn."""
        profile = self.profile
        has = name in profile.ops or name in profile.special_kinds or name in profile.extras
        return has and self.choose.feature(name, probability)

    def plan_disruptions(self) -> None:
        """This comes before the program, which needs a cache, and something to edit."""
        kinds = [kind for kind in _DISRUPTIONS if kind in self.profile.extras]
        if kinds and self.choose.feature("disruptions", 0.35):
            drawn = [kind for kind in kinds if self.offered(kind, _DISRUPTIONS[kind])]
            self.disruptions = drawn or [self.choose.pick(kinds)]
            self.choose.decide({"cache": True})

    def options(self, groups: tuple[tuple[str, ...], ...], probability: float) -> tuple[str, ...]:
        """At most one of each group. A case sticks to a few groups, so that they meet."""
        choose = self.choose
        return tuple(
            choose.pick(group) for group in groups if choose.uses(group[0], probability, here=0.6)
        )

    def cached(self) -> bool:
        return self.profile.caches and self.choose.uses("cache", 0.75, here=0.8)
