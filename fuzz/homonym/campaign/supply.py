"""Where one target's cases come from: its seeded stream, and feedback from earlier runs."""

import contextlib
import random
from collections import deque
from collections.abc import Sequence

from homonym.case.files import digest
from homonym.case.model import Case
from homonym.errors import BadInput
from homonym.generate.feedback import Planter
from homonym.programs.graph.validate import validate
from homonym.programs.stream import Stream, cases, drafts
from homonym.targets.interface import Target

_MOST_WAITING = 16


class Supply:
    """A plain part of the stream: case i depends only on the seed and i."""

    _strategy = staticmethod(cases)

    def __init__(self, target: Target, seed: int, indices: range = range(2**60)) -> None:
        self.target, self.indices = target, indices  # Those still to come.
        self._stream = Stream(target, seed, self._strategy)

    def next(self) -> tuple[Case, int | None]:
        """A case, and its index if it is from the stream."""
        index, self.indices = self.indices[0], self.indices[1:]
        return self._stream.case(index), index

    def learn(self, case: Case, symbols: Sequence[str]) -> None:
        pass


class GuidedSupply(Supply):
    """Its cases may be ill-defined. A job has to evaluate them anyway, and then discards those."""

    _strategy = staticmethod(drafts)

    def __init__(
        self, target: Target, seed: int, indices: range = range(2**60), feedback: bool = True
    ) -> None:
        super().__init__(target, seed, indices)
        self._feedback, self._planter = feedback, Planter()
        self._mutants: deque[Case] = deque(maxlen=_MOST_WAITING)

    def next(self) -> tuple[Case, int | None]:
        return (self._mutants.popleft(), None) if self._mutants else super().next()

    def learn(self, case: Case, symbols: Sequence[str]) -> None:
        """Perhaps run `case` again, with a name that the compiler made for it as a user's name."""
        source = random.Random(digest(case))
        wanted = self._feedback and source.random() < self.target.profile.share_with_feedback
        if wanted and (mutant := self._planter.mutant(case, symbols, source)):
            with contextlib.suppress(BadInput):
                validate(mutant)
                self._mutants.append(mutant)
