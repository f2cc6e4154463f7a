"""Where one target's cases come from: its seeded stream, and feedback from earlier runs."""

import random
from collections import deque
from collections.abc import Sequence

from homonym.case.files import digest
from homonym.case.model import Case
from homonym.case.validate import validate
from homonym.errors import BadInput
from homonym.generate.cases import Stream, drafts
from homonym.generate.feedback import Planter
from homonym.targets.interface import Target

_MOST_WAITING = 16


class Supply:
    def __init__(self, target: Target, seed: int, index: int) -> None:
        self.target, self.index = target, index  # Of the stream's next case.
        self._stream = Stream(target, seed, drafts)
        self._planter = Planter()
        self._mutants: deque[Case] = deque(maxlen=_MOST_WAITING)

    def next(self) -> tuple[Case, int | None]:
        """A case, and its index if it is from the stream.

        It may be ill-defined. The lane has to evaluate it anyway, and then discards it.
        """
        if self._mutants:
            return self._mutants.popleft(), None
        self.index += 1
        return self._stream.case(self.index - 1), self.index - 1

    def learn(self, case: Case, symbols: Sequence[str]) -> None:
        """Perhaps run `case` again, with a name that the compiler made for it as a user's name."""
        source = random.Random(digest(case))
        if source.random() >= self.target.profile.share_with_feedback:
            return
        if mutant := self._planter.mutant(case, symbols, source):
            try:
                validate(mutant)
                self.target.interpret(mutant)
            except BadInput:
                return
            self._mutants.append(mutant)
