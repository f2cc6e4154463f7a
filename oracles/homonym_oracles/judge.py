"""All the oracles at once."""

from homonym_oracles import cache, outcome, results, symbols
from homonym_oracles.evidence import Evidence
from homonym_oracles.verdict import Verdict, rank

_CHECKS = (
    outcome.failures,
    symbols.collisions,
    symbols.misbindings,
    symbols.unstable_names,
    cache.stale_hits,
    cache.missed_hits,
)


def judge(evidence: Evidence, expectations: results.Expectations) -> list[Verdict]:
    """Every verdict on one run, the worst first and then the earliest."""
    verdicts = list(results.wrong_results(evidence, expectations))
    for check in _CHECKS:
        verdicts += check(evidence)
    return sorted(verdicts, key=lambda v: (rank(v.kind), v.aspect == "serial", v.step))
