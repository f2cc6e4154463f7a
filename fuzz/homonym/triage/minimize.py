"""Shrinking a case for as long as it fails in the same way. Pure: the test is passed in."""

from collections.abc import Callable
from dataclasses import dataclass

from homonym.case.files import digest
from homonym.case.model import Case
from homonym.errors import BadInput
from homonym.history.passes.steps import drop_patches
from homonym.programs.interface import Pass
from homonym.programs.kinds import program_of
from homonym.programs.needs import Needs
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
        program = program_of(self.case)
        passes = program.passes
        self._tried, self._needs = {digest(self.case)}, Needs(program.parts())
        if self.may_go_on():
            self._guess(lambda *_: program.focused(self.verdict))
        self._settle(passes.structure)
        if self.may_go_on():
            self._guess(passes.all_details)
        while True:
            self._settle(passes.details + passes.structure)
            # A node may have been needed only beside others that are gone, so each is tried again.
            self._needs = Needs(program_of(self.case).parts())
            if not self._apply(passes.recheck):
                break
        # Even when runs are short: no other step does as much for the reader.
        for guess in passes.names:
            if self._guess(guess):
                break
            self._settle(passes.each_name)
        # A patch keeps another bug out of the way, which any step until now may have removed.
        # Those that stay are reported as needed, so this too goes on past the budget.
        while self.case.patches and self._guess(drop_patches):
            pass

    def _settle(self, passes: tuple[Pass, ...]) -> None:
        while any([self._apply(pass_) for pass_ in passes]):  # noqa: C419
            pass

    def _apply(self, pass_: Pass) -> bool:
        """After a success, go on from the same position: what failed before would fail again."""
        position, progressed = 0, False
        while True:
            for n, candidate in enumerate(pass_(self.case, self.verdict.step)):
                if not self.may_go_on():
                    return False
                if n >= position and self._accept(_pruned(candidate), learns=True):
                    position, progressed = n, True
                    break
            else:
                return progressed

    def _guess(self, pass_: Pass) -> bool:
        """Take the first candidate that works. Each changes too much for a failure to say why."""
        candidates = map(_pruned, pass_(self.case, self.verdict.step))
        own = digest(self.case)
        return any(digest(c) == own or self._accept(c, learns=False) for c in candidates)

    def _accept(self, candidate: Case, learns: bool) -> bool:
        program = program_of(candidate)
        key, kept = digest(candidate), program.parts()
        if key in self._tried or (learns and self._needs.rule_out(kept)):
            return False
        self._tried.add(key)
        try:
            program.validate()
            verdict = self.test(candidate)
        except BadInput:
            return False
        if verdict is not None:
            self.case, self.verdict = candidate, verdict
            self._needs.succeeded(kept)
        elif learns:
            self._needs.failed(kept)
        return verdict is not None


def _pruned(case: Case) -> Case:
    return program_of(case).pruned()
