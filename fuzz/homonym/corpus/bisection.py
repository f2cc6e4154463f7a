"""The two ends of a run of failing releases, with few trials. Pure: the trial is passed in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Trial = Literal["fails", "passes", "skipped"]


@dataclass(frozen=True)
class Edge:
    """Where failing ends, in one direction. Every release between the two was skipped."""

    failing: int
    passing: int | None  # None if nothing further out passes.


def failing_run(
    count: int, trial: Callable[[int], Trial], hint: int | None
) -> tuple[Edge, Edge] | None:
    """Its older and its newer edge, or None if no release fails. `trial` should remember.

    A bug that was fixed and came back has several runs. This is one of them, or spans some.
    """
    first = [] if hint is None else [hint]
    anchor = next((n for n in (*first, *_spread(count)) if trial(n) == "fails"), None)
    if anchor is None:
        return None
    older, newer = range(anchor - 1, -1, -1), range(anchor + 1, count)
    return _edge(anchor, older, trial), _edge(anchor, newer, trial)


def _spread(count: int) -> Iterator[int]:
    """All positions, coarse before fine, and the newest first."""
    for back in sorted(range(count), key=lambda back: -(back & -back) if back else -count):
        yield count - 1 - back


def _edge(failing: int, outwards: Sequence[int], trial: Callable[[int], Trial]) -> Edge:
    open_, passing = list(outwards), None
    while open_:
        middle = len(open_) // 2
        match trial(open_[middle]):
            case "fails":
                failing, open_ = open_[middle], open_[middle + 1 :]
            case "passes":
                passing, open_ = open_[middle], open_[:middle]
            case "skipped":
                del open_[middle]
    return Edge(failing, passing)
