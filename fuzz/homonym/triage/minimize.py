"""Shrinking a case for as long as it fails in the same way. Pure: the test is passed in."""

from collections.abc import Callable
from dataclasses import dataclass

from homonym.case.edit import prune
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.case.validate import validate
from homonym.errors import BadInput
from homonym.triage.passes import PASSES, Pass
from homonym.triage.passes.values import plain_names
from homonym_oracles.verdict import Verdict

# Gives the verdict that a case still shows, if any. Raises BadInput if the target refuses it.
Test = Callable[[Case], Verdict | None]


@dataclass
class Minimizer:
    """`case` is always valid, and is the simplest seen so far that shows `verdict`."""

    case: Case
    verdict: Verdict
    test: Test
    may_go_on: Callable[[], bool] = lambda: True

    def run(self) -> None:
        self._tried = {digest(self.case)}
        while any([self._apply(pass_) for pass_ in PASSES if pass_ is not plain_names]):  # noqa: C419
            pass
        self._apply(plain_names, always=True)

    def _apply(self, pass_: Pass, always: bool = False) -> bool:
        """After a success, go on from the same position: what failed before would fail again."""
        position, progressed = 0, False
        while True:
            for n, candidate in enumerate(pass_(self.case, self.verdict.step)):
                if not (always or self.may_go_on()):
                    return False
                if n >= position and self._accept(prune(candidate)):
                    position, progressed = n, True
                    break
            else:
                return progressed
            if always:
                return True

    def _accept(self, candidate: Case) -> bool:
        key = digest(candidate)
        if key in self._tried:
            return False
        self._tried.add(key)
        try:
            validate(candidate)
            verdict = self.test(candidate)
        except BadInput:
            return False
        if verdict is not None:
            self.case, self.verdict = candidate, verdict
        return verdict is not None
