"""What the script of a case needs to know of its program, whichever kind that is."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from homonym.case.model import Call, Case, Make, Module
from homonym.targets.script.dialect import Dialect
from homonym_oracles.verdict import Verdict

if TYPE_CHECKING:
    from homonym.targets.script.checks import Additions

HELPERS = Path(__file__).with_name("helpers.py")


class Source(ABC):
    case: Case
    dialect: Dialect
    may_raise = False  # The compiler is free to refuse the program.

    @property
    @abstractmethod
    def caches(self) -> bool: ...

    def prologue(self) -> list[str]:
        """Lines that run before the program is defined."""
        return self.dialect.prologue()

    @abstractmethod
    def importing(self, module: Module) -> str:
        """The line that imports a library."""

    @abstractmethod
    def module(self, module: Module, revision: int = 0) -> list[str]:
        """The module's source, one block a definition."""

    @abstractmethod
    def make(self, make: Make) -> str: ...

    @abstractmethod
    def call(self, step: Call, number: int, is_read: bool, survives: bool) -> list[str]:
        """The last line is the call. If it `survives`, the script goes on when it raises."""

    @abstractmethod
    def is_repeatable(self, step: Call, number: int) -> bool:
        """Whether the call can be made again, with no effect on anything that follows."""

    @abstractmethod
    def must_return(self) -> set[int]:
        """The calls that raise nothing."""

    @abstractmethod
    def wrong_result(self, verdict: Verdict, calls: int) -> "Additions":
        """The check of a reproducer, which makes the call so many times."""
