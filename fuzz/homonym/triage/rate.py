"""How often a failure shows, and how many tries it therefore takes to say that it is gone."""

import math

import msgspec

from homonym.run.probing import Probing

_MISS = 0.01  # The chance that all tries pass, though the failure is still there.
# How often a race is lost depends on the machine's load, so calls are planned for a low rate.
_CAUTION, _HIGHEST_PLANNED = 0.25, 0.005
_MOST_CALLS, _MOST_RUNS, _SECONDS = 20_000, 40, 5


class Rate(msgspec.Struct, frozen=True):
    calls: float = 1.0  # In a run that fails, the share of repeated calls that do.
    runs: float = 1.0  # The share of runs that fail.

    @property
    def share(self) -> float:
        return self.calls * self.runs

    @property
    def calls_needed(self) -> int:
        """For a script, which may run on any machine."""
        if self.calls == 1:
            return 1
        return min(_tries(min(_CAUTION * self.calls, _HIGHEST_PLANNED)), _MOST_CALLS)

    @property
    def runs_needed(self) -> int:
        """A share that was measured on few runs may be too high, so this counts on less."""
        return 1 if self.runs == 1 else min(_tries(0.75 * self.runs), _MOST_RUNS)

    def probing(self, off: tuple[str, ...] = (), traced: bool = False) -> Probing:
        if self.calls == 1:
            return Probing(off, traced)
        return Probing(off, traced, min(_tries(_CAUTION * self.calls), _MOST_CALLS), _SECONDS)


def _tries(share: float) -> int:
    return math.ceil(math.log(_MISS) / math.log(1 - share))
