"""A verdict is one thing that went wrong in one run."""

from typing import Literal, get_args

import msgspec

from homonym_oracles.evidence import Bound, Defined, Loaded, Missed, Subject

# Worst first.
Kind = Literal[
    "wrong-result",
    "crash",
    "hang",
    "rejected",
    "stale-hit",
    "collision",
    "misbound",
    "missed-hit",
    "unstable-name",
]

ORACLES: dict[Kind, str] = {
    "wrong-result": "results",
    "crash": "outcome",
    "hang": "outcome",
    "rejected": "outcome",
    "stale-hit": "cache",
    "collision": "symbols",
    "misbound": "symbols",
    "missed-hit": "cache",
    "unstable-name": "symbols",
}

# Which check of its kind failed, where a reproducer has to know.
Aspect = Literal["", "count", "type", "value", "history", "exception", "memory", "cpu", "serial"]


def rank(kind: Kind) -> int:
    """0 for the worst kind."""
    return get_args(Kind).index(kind)


class Site(msgspec.Struct, frozen=True):
    """A place in the history where something was seen."""

    process: int
    step: int
    subject: Subject | None = None

    @classmethod
    def of(cls, event: Bound | Defined | Loaded | Missed) -> "Site":
        return cls(event.process, event.step, event.subject)


class Verdict(msgspec.Struct, frozen=True):
    kind: Kind
    process: int
    step: int
    expected: str
    actual: str
    aspect: Aspect = ""
    sites: tuple[Site, ...] = ()  # What the verdict compares, earliest first.
    output: int = 0  # For a wrong result: which output, and which element of it.
    index: tuple[int, ...] = ()

    @property
    def oracle(self) -> str:
        return ORACLES[self.kind]
