"""One entry for each cause, over all the campaigns, with what the page says of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from homonym.campaign.summary import Listed
from homonym.report import words
from homonym.report.bits import Number, differing_bits
from homonym.report.tree import Timeline, tree
from homonym.triage.finding import Finding
from homonym.triage.glance import entry_point, status, urgency
from homonym_oracles.verdict import rank

_SHOWN_OTHERWISE = ("cause", "steps", "case", "notation")  # Of the terminal's facts.
_CLOSURE = re.compile(r"\w\{")
_ARRAY = re.compile(r"\b(?:b?float|u?int|complex|bool)\d*\[")


@dataclass(frozen=True)
class Cause:
    finding: Finding  # The best of all the campaigns'.
    occurrences: int
    first_seen_cpu_seconds: float
    folders: list[Path]

    @property
    def status(self) -> str:
        return status(self.finding)

    @property
    def is_news(self) -> bool:
        return self.status in ("new", "back")

    @property
    def is_provisional(self) -> bool:
        """A cause that no patch cures has no identity until it has been minimized."""
        return self.finding.id.endswith("-new")

    @property
    def facts(self) -> list[tuple[str, str]]:
        facts = [
            (words.FACTS.get(label, words.capitalized(label)), text)
            for label, text in self.finding.facts()
            if label not in _SHOWN_OTHERWISE
        ]
        if self.finding.case.workload:
            facts.insert(0, ("Fails in", entry_point(self.finding)))
        return facts

    @property
    def bits(self) -> list[Number]:
        return differing_bits(self.finding)

    @cached_property
    def history(self) -> Timeline | None:
        """None where it would show one process and one step."""
        picture = tree(self.finding)
        return picture if len(picture.rows) > 2 else None

    @property
    def shows_closure(self) -> bool:
        return self._shows(_CLOSURE)

    @property
    def shows_array(self) -> bool:
        return self._shows(_ARRAY)

    def _shows(self, notation: re.Pattern[str]) -> bool:
        """The text of an error is the compiler's, and so is not in our notation."""
        texts = [self.finding.shared_name]
        if self.finding.oracle != "outcome":
            texts += [self.finding.expected, self.finding.actual]
        if self.history:
            texts += [row.label for row in self.history.rows]
        return any(map(notation.search, texts))


def merged(findings: Sequence[Listed]) -> list[Cause]:
    """The worst first."""
    seen: dict[str, list[Listed]] = {}
    for item in findings:
        seen.setdefault(item.finding.id, []).append(item)
    causes = [
        Cause(
            min((item.finding for item in items), key=_badness),
            sum(item.occurrences for item in items),
            min(item.first_seen_cpu_seconds for item in items),
            [item.path for item in items],
        )
        for items in seen.values()
    ]
    return sorted(causes, key=lambda cause: (urgency(cause.finding), cause.first_seen_cpu_seconds))


def _badness(finding: Finding) -> tuple[int, bool, int]:
    return rank(finding.kind), not finding.minimized, len(finding.reproducer.splitlines())
