"""Which constructs one toolchain has, found out only when an error raises the question."""

from collections.abc import Callable, Hashable

from homonym.case.model import Case
from homonym.programs.interface import Program
from homonym_oracles.evidence import Evidence, Raised


class Calibration:
    def __init__(self, run: Callable[[Case], Evidence]) -> None:
        self._run = run
        self._supported: set[Hashable] = set()
        self._lacking: list[set[Hashable]] = []  # Of each of these, at least one is unsupported.

    def explains(self, program: Program, raised: Raised) -> bool:
        """Whether the program has a construct that is refused in the same way on its own."""
        groups = [set(group) - self._supported for group in program.doubts(raised)]
        if any(lacking <= set().union(*groups) for lacking in self._lacking):
            return True
        for group in filter(None, groups):
            errors = (e for e in self._run(program.trial(group)) if isinstance(e, Raised))
            if any(error.refusal or program.doubts(error) for error in errors):
                self._lacking.append(group)
                return True
            self._supported |= group
        return False
