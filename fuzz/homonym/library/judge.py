"""Holding a run of a history against what its cases do alone."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from homonym.campaign.store import Totals
from homonym.library.alone import Alone
from homonym.library.execute import Library, Run, execute
from homonym.library.helpers import excerpt
from homonym.library.history import History, steps
from homonym.run.runner import TOO_SLOW, Runner
from homonym_oracles.evidence import Defined, Loaded, Stored
from homonym_oracles.outcome import failures
from homonym_oracles.verdict import Verdict, rank

_COUNTED = {Defined: "symbols", Loaded: "cache_hits", Stored: "cache_writes"}


@dataclass(frozen=True)
class Examination:
    compared: list[str]  # The case of each answer that was compared.
    counts: dict[str, int]
    too_slow: bool

    def add_to(self, totals: Totals) -> None:
        totals.cases += not self.too_slow
        if self.too_slow:
            totals.skip(TOO_SLOW)
        totals.counts = dict(Counter(totals.counts) + Counter(self.counts))


def verdicts(run: Run, history: History, alone: Mapping[str, Alone]) -> list[Verdict]:
    """The worst first, and among those the earliest."""
    found = [
        replace(verdict, expected="it ends as it does alone") for verdict in failures(run.evidence)
    ]
    for step, case in steps(history).items():
        actual = run.answer(step)
        if case is not None and actual is not None and actual != alone[case].answer:
            right = alone[case].answer
            shown = excerpt(right, actual), excerpt(actual, right)
            found.append(Verdict("wrong-result", 0, step, *shown))
    return sorted(found, key=lambda verdict: (rank(verdict.kind), verdict.step))


def examine(
    runner: Runner, library: Library, history: History, alone: Mapping[str, Alone]
) -> tuple[Examination, Run | None]:
    """The run comes back only if it failed, for blame."""
    run = execute(runner, library, history)
    answered = (case for step, case in steps(history).items() if run.answer(step) is not None)
    compared = [case for case in answered if case is not None]
    counts = Counter(_COUNTED[type(e)] for e in run.evidence if type(e) in _COUNTED)
    counts["calls"] = len(compared)
    failed = verdicts(run, history, alone)
    return Examination(compared, dict(+counts), run.too_slow), run if failed else None
