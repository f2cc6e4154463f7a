"""The search for the fewest switches that remove a failure. Pure: the experiment is passed in."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

T = TypeVar("T")
# With some switches off: it passes, it fails as before, or something else goes wrong first.
Effect = Literal["passes", "fails", "unclear"]


def smallest_cure(switches: Sequence[T], effect: Callable[[Sequence[T]], Effect]) -> list[T]:
    """Empty if there is none. No switch of the answer can be left out of it.

    Of several that each cure, the last is taken: an earlier pass mostly just prepares its input.
    """
    idle: list[T] = []

    def within(group: Sequence[T]) -> list[T]:
        found = effect(group)
        if found == "fails":
            idle.extend(group)
            return []
        if len(group) == 1:
            return list(group) if found == "passes" else []
        middle = len(group) // 2
        if cure := within(group[middle:]) or within(group[:middle]):
            return cure
        return _trimmed(list(group), effect) if found == "passes" else []

    if not switches:
        return []
    if cure := within(switches):
        return cure
    together = [switch for switch in switches if switch in idle]
    return _trimmed(together, effect) if together and effect(together) == "passes" else []


def _trimmed(cure: list[T], effect: Callable[[Sequence[T]], Effect]) -> list[T]:
    size = len(cure)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(cure), size)):
            rest = cure[:start] + cure[start + size :]
            if rest and effect(rest) == "passes":
                cure = rest
    return cure
