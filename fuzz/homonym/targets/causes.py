"""Causes that any compiler can have."""

from homonym.case.model import Case
from homonym.targets.interface import Cause
from homonym_oracles.cache import stale_hits
from homonym_oracles.evidence import Evidence
from homonym_oracles.verdict import Verdict

# What can follow when a process runs the wrong code.
CONSEQUENCES = ("wrong-result", "crash", "hang", "rejected", "misbound")


def stale_entry(target: str) -> Cause:
    def explains(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
        follows = verdict.kind in ("stale-hit", *CONSEQUENCES)
        return follows and any(hit.step <= verdict.step for hit in stale_hits(evidence))

    title = "The cache serves one function's entry to another"
    return Cause(f"{target}-stale-entry", title, explains, "cache-off", broad=True)
