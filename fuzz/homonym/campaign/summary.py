"""What a command found and how much it checked: for the exit status, JSON and the terminal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from homonym.campaign.ledger import CauseRecord
from homonym.campaign.store import State, Totals, finding_folder
from homonym.run.reach import Reach
from homonym.triage.finding import Finding
from homonym.triage.glance import urgency


@dataclass(frozen=True)
class Listed:
    finding: Finding
    path: Path
    occurrences: int = 1
    first_seen_cpu_seconds: float = 0
    expected: bool = False  # A corpus says that it still fails here, so it is no news.


@dataclass
class Summary:
    targets: dict[str, Totals] = field(default_factory=dict)
    findings: list[Listed] = field(default_factory=list)
    cpu_seconds: float = 0
    unconfirmed: int = 0  # Causes that failed in a warm fork, and never in a cold interpreter.
    waiting: int = 0  # Causes whose first triage had to be left for a resume.
    unsettled: list[str] = field(default_factory=list)  # In a campaign, the ids of both sorts.
    in_triage: int = 0  # Those, and findings that are still to be improved.
    unfinished: int = 0  # Cases cut short by the end of the run.
    unchecked: list[str] = field(default_factory=list)  # What was asked for and not checked.
    interrupted: bool = False
    seed: int | None = None
    out: Path | None = None
    can_go_on: bool = True  # With that folder as `--out`.
    errors: list[str] = field(default_factory=list)  # The harness errors of this invocation.
    left_out: list[str] = field(default_factory=list)  # Of a user's own entry points.
    remarks: list[str] = field(default_factory=list)  # More lines for the terminal.
    extra: dict[str, Any] = field(default_factory=dict)  # More keys for JSON.

    def absorb(self, later: "Summary") -> None:
        """Add what a later campaign found. Its counts take the place of these."""
        self.targets, self.seed = later.targets, later.seed
        self.findings += later.findings
        self.cpu_seconds += later.cpu_seconds
        self.unconfirmed += later.unconfirmed
        self.waiting += later.waiting
        self.unchecked += later.unchecked
        self.errors += later.errors
        self.interrupted |= later.interrupted
        self.remarks += later.remarks
        self.extra |= later.extra

    def total(self, name: str) -> int:
        return sum(getattr(totals, name) for totals in self.targets.values())

    @property
    def skipped(self) -> int:
        return sum(sum(totals.skipped.values()) for totals in self.targets.values())

    @property
    def harness_errors(self) -> int:
        """A campaign counts them by target, and keeps the text of only a few."""
        return self.total("harness_errors") or len(self.errors)

    @property
    def is_sound(self) -> bool:
        """Whether all that was asked for was checked, with no fault of Homonym's own."""
        return not (self.harness_errors or self.unchecked)

    def is_complete(self, is_excused: Callable[[str], object] = lambda cause: False) -> bool:
        """Whether having no findings that count would mean that there were none to have."""
        excused = sum(bool(is_excused(cause)) for cause in self.unsettled)
        return self.waiting + self.unconfirmed == excused and not self.interrupted

    def as_json(self) -> dict[str, Any]:
        return {
            "cases": self.total("cases"),
            "unsupported": self.total("unsupported"),
            "skipped": self.skipped,
            "harness_errors": self.harness_errors,
            "unconfirmed": self.unconfirmed,
            "unchecked": self.unchecked,
            "waiting": self.waiting,
            "interrupted": self.interrupted,
            "cpu_seconds": round(self.cpu_seconds, 1),
            "seed": self.seed,
            "out": self.out and str(self.out),
            "targets": {
                name: {
                    "cases": totals.cases,
                    "depth": totals.description.depth,
                    "version": totals.description.version,
                    "fingerprint": totals.description.fingerprint,
                    "checked": totals.counts,
                    "reach": _reach(totals.reach),
                }
                for name, totals in self.targets.items()
            },
            "findings": [_finding(listed) for listed in self.findings],
            **self.extra,
        }


def summarized(folder: Path, state: State, records: Sequence[CauseRecord]) -> Summary:
    records = [r for r in records if r.occurrences or r.finding]  # A sample is counted elsewhere.
    listed = [
        Listed(r.finding, finding_folder(folder, r.id), r.occurrences, r.first_seen_cpu_seconds)
        for r in records
        if r.finding
    ]
    return Summary(
        targets=state.targets,
        findings=sorted(listed, key=lambda item: urgency(item.finding)),
        cpu_seconds=state.cpu_seconds,
        unconfirmed=sum(not r.finding and not r.suspect for r in records),
        waiting=sum(not r.finding and bool(r.suspect) for r in records),
        unsettled=[r.id for r in records if not r.finding],
        in_triage=sum(bool(r.suspect) for r in records),
        seed=state.seed,
        out=folder,
    )


def _reach(reach: Reach | None) -> dict[str, Any] | None:
    if reach is None:
        return None
    whole = {"unit": reach.unit, **reach.share()._asdict()}
    if reach.unit != "lines":
        return {**whole, "names": reach.names(reached=True)}
    parts = {name: share._asdict() for name, share in reach.folders.items()}
    least = {name: share._asdict() for name, share in reach.least.items()}
    return {**whole, "parts": parts, "least_reached": least}


def _finding(listed: Listed) -> dict[str, Any]:
    finding, entry = listed.finding, listed.finding.entry
    return {
        "id": finding.id,
        "target": finding.target,
        "oracle": finding.oracle,
        "kind": finding.kind,
        "known": entry and entry.known,
        "status": entry and entry.status,
        "depth": finding.depth,
        "expected": finding.expected,
        "actual": finding.actual,
        "path": str(listed.path),
        "occurrences": listed.occurrences,
        "first_seen_cpu_seconds": round(listed.first_seen_cpu_seconds, 1),
        "minimized": finding.minimized,
        "minimize_runs": finding.minimize_runs,
        "guilty": list(finding.guilty),
        "failure_rate": float(f"{finding.failure_rate:.3g}"),
    }
