"""What the runner and triage need from a case's program, whichever kind it is."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from homonym.case.model import Call, Case
from homonym.programs.needs import Parts
from homonym.targets.interface import Conditions, Example, Script, Target
from homonym.targets.registry import target_named
from homonym_oracles.evidence import Evidence, Raised
from homonym_oracles.results import Expectations
from homonym_oracles.verdict import Verdict

# Takes a case and the number of its failing step, and yields simpler cases, boldest first. It need
# not keep them valid or free of dead parts: the minimizer prunes and checks each one. It must
# never yield a case from which some pass can get back to the one it was given.
Pass = Callable[[Case, int], Iterator[Case]]


@dataclass(frozen=True)
class Passes:
    structure: tuple[Pass, ...]
    details: tuple[Pass, ...]  # These only help the reader, and mostly work.
    all_details: Pass  # Where those would end if every step worked: one run in place of ten.
    recheck: Pass  # Tries each operation again, at the end.
    names: tuple[Pass, ...]  # Guesses, the best first.
    each_name: tuple[Pass, ...]  # For when the first of those fails.
    controls: tuple[Pass, ...]  # Those whose candidates can serve as a report's control.
    most_runs: int


class Program(ABC):
    """A view of one case. All but `validate`, `pruned` and `parts` need it to be well formed."""

    passes: Passes

    def __init__(self, case: Case) -> None:
        self.case = case

    @cached_property
    def target(self) -> Target:
        return target_named(self.case.target)

    def under(self, patch: str) -> "Program":
        """With one more patch, which changes how it is spelled and not what it means."""
        other = copy.copy(self)
        other.case = replace(self.case, patches=(*self.case.patches, patch))
        return other

    @abstractmethod
    def validate(self) -> None:
        """Raise BadInput, naming the place and the cause, unless the case is well formed."""

    @abstractmethod
    def interpret(self) -> None:
        """Raise BadInput if a call has no meaning, or the target does not accept the case."""

    @property
    @abstractmethod
    def features(self) -> frozenset[str]:
        """What it makes use of. After minimizing, this is what its failure needs."""

    @property
    @abstractmethod
    def operations(self) -> list[str]:
        """Those of its features that compute, in the order in which they are read."""

    @property
    @abstractmethod
    def names_may_meet(self) -> bool:
        """Whether two of its functions have one name."""

    @property
    @abstractmethod
    def size(self) -> int:
        """In steps and operations."""

    @property
    @abstractmethod
    def expectations(self) -> Expectations:
        """A call that is not defined has none."""

    def attributed(self, evidence: Evidence) -> Evidence:
        """With the subjects that only the case can name."""
        return evidence

    @abstractmethod
    def label(self, call: Call) -> str: ...

    @abstractmethod
    def label_of(self, function: str) -> str: ...

    @abstractmethod
    def render(self, depth: str) -> Script:
        """The script that a worker runs."""

    @abstractmethod
    def reproducer(self, verdict: Verdict, under: Conditions) -> str:
        """A script that needs only the compiler, and exits 1 while `verdict` holds."""

    @abstractmethod
    def listing(self) -> str:
        """The program and its history for a reader, with no checks and no helpers."""

    def examples(self, verdict: Verdict, under: Conditions) -> list[Example]:
        return []

    def attachments(self, verdict: Verdict, under: Conditions) -> dict[str, str]:
        return {}

    def depth_at(self, step: int, deepest: str) -> str:
        return deepest

    def depths(self, deepest: str) -> tuple[str, ...]:
        return (deepest,)

    @property
    def breaks_a_rule(self) -> bool:
        """Whether the compiler may refuse it. Then only a crash or a hang counts."""
        return False

    def doubts(self, raised: Raised) -> Sequence[Set[Hashable]]:
        """The constructs that the compiler may lack, given this error. The likeliest first."""
        return ()

    def trial(self, constructs: Set[Hashable]) -> Case:
        """A case that only compiles each of those by itself."""
        raise NotImplementedError("a program with doubts needs this")

    @abstractmethod
    def pruned(self) -> Case:
        """Without all that no call depends on."""

    @abstractmethod
    def parts(self) -> Parts:
        """Those that a failure may be shown to need."""

    def focused(self, verdict: Verdict) -> Iterator[Case]:
        """First guesses for the minimizer."""
        return iter(())

    @abstractmethod
    def without(self, operation: str, avoided: Set[str]) -> Iterator[Case]:
        """Variants with something else in the place of an operation, and none of `avoided`."""

    def witnesses(self, step: int) -> Iterator[Case]:
        """Variants in which two functions that share a name at `step` are linked together."""
        return iter(())
