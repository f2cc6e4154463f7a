"""Causes that any compiler can have."""

from homonym.case.model import Case
from homonym.targets.interface import Cause
from homonym_oracles.cache import stale_hits
from homonym_oracles.evidence import Ended, Evidence
from homonym_oracles.verdict import Verdict

# What can follow when a process runs the wrong code.
CONSEQUENCES = ("wrong-result", "crash", "hang", "rejected", "misbound")


def until(verdict: Verdict, evidence: Evidence) -> Evidence:
    """The events up to the end of a verdict's step. Where writers pause, steps overlap."""
    ends = (
        n
        for n, event in enumerate(evidence, 1)
        if event.step == verdict.step and not isinstance(event, Ended)
    )
    return evidence[: max(ends, default=len(evidence))]


def stale_entry(target: str) -> Cause:
    def explains(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
        follows = verdict.kind in ("stale-hit", *CONSEQUENCES)
        return follows and any(stale_hits(until(verdict, evidence)))

    title = "The cache serves one function's entry to another"
    return Cause(f"{target}-stale-entry", title, explains, "cache-off", broad=True)
