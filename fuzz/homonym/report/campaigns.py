"""Reads campaigns of either sort, and adds up what they checked."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from homonym.campaign import library_json, store
from homonym.campaign.account import account
from homonym.campaign.store import Sample, Totals
from homonym.campaign.summary import Summary, summarized
from homonym.errors import BadInput
from homonym.run.reach import union


@dataclass(frozen=True)
class StoredCampaign:
    folder: Path
    generated: bool  # Otherwise it ran a user's own code.
    summary: Summary
    seconds: float
    triage_cpu_seconds: float = 0
    samples: Sequence[Sample] = ()


@dataclass(frozen=True)
class Checked:
    """What was run on one build of one target."""

    target: str
    generated: bool
    totals: Totals
    campaigns: list[StoredCampaign]

    @property
    def compiler(self) -> str:
        return f"{self.target} {self.totals.description.version}"

    def coverage(self, campaign: StoredCampaign) -> list[tuple[float, float]]:
        """Each CPU time at which it was sampled, with its count."""
        return [
            (sample.cpu_seconds, sample.reached[self.target])
            for sample in campaign.samples
            if self.target in sample.reached
        ]

    def lacks_coverage(self, campaign: StoredCampaign) -> bool:
        """Whether it ran cases before it sampled any, as when an earlier release began it."""
        return any(
            sample.cases.get(self.target) and self.target not in sample.reached
            for sample in campaign.samples
        )


def read(folder: Path) -> StoredCampaign:
    samples: list[Sample] = []
    if store.is_library(folder):
        old = library_json.read(folder)
        state, records, usage = old.state, old.records, old.usage
    else:
        with store.read_only(folder) as opened:
            begun, records, samples = opened.state(), opened.records(), opened.samples()
            if begun is None:
                raise BadInput(f"{folder}: its campaign has not begun")
            state, usage = begun, opened.usage() if begun.hosted else {}
    summary = summarized(folder, state, records)
    if state.hosted:
        account(summary, state.hosted, usage)
    generated = state.hosted is None
    return StoredCampaign(
        folder, generated, summary, state.seconds, state.triage_cpu_seconds, samples
    )


def checked(campaigns: Sequence[StoredCampaign]) -> list[Checked]:
    """Counts from different builds, or different depths, are never added up."""
    groups: dict[tuple[str, bool, str, str], list[StoredCampaign]] = {}
    for campaign in campaigns:
        for target, totals in campaign.summary.targets.items():
            build = totals.description.fingerprint, totals.description.depth
            groups.setdefault((target, campaign.generated, *build), []).append(campaign)
    return [
        Checked(target, generated, _sum([each.summary.targets[target] for each in group]), group)
        for (target, generated, _, _), group in groups.items()
    ]


def _sum(parts: list[Totals]) -> Totals:
    total = Totals(parts[0].description)
    for field in msgspec.structs.fields(Totals):
        values = [getattr(part, field.name) for part in parts]
        if field.name == "reached":
            total.reached = union(values)
        elif isinstance(values[0], dict):
            setattr(total, field.name, _added(values))
        elif isinstance(values[0], int | float):
            setattr(total, field.name, sum(values))
    return total


def _added(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter[str]()))


def side_by_side(campaigns: Sequence[StoredCampaign]) -> list[Sample]:
    """The cases of all of them, as if they had started together."""
    numbered = ([(sample, n) for sample in each.samples] for n, each in enumerate(campaigns))
    latest: dict[int, Sample] = {}
    merged = []
    for sample, n in sorted(itertools.chain(*numbered), key=lambda pair: pair[0].seconds):
        latest[n] = sample
        cpu_seconds = sum(each.cpu_seconds for each in latest.values())
        merged.append(Sample(sample.seconds, cpu_seconds, _added(s.cases for s in latest.values())))
    return merged
