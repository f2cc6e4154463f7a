"""What a compiler with a Python front end has to say about how a program is spelled."""

from abc import ABC, abstractmethod

from homonym.case import spelling as values
from homonym.case.model import Call, DType, Forget, Function, Halt, Lose, Node, Tensor
from homonym.case.spelling import Code
from homonym.programs.graph.meaning.reference import Type
from homonym.targets.script.excerpts import Excerpts


class Dialect(ABC):
    excerpts: Excerpts
    returns_python_numbers = False
    updates_nonlocals_stepwise = True  # Or else an inner function assigns to one only at its end.
    gives_inner_defaults = True  # Or else each call of an inner function passes them.
    encloses_variables = True  # Or else an inner function takes all that it reads as arguments.
    # A clean "not supported": an expression that is true if `error` is one, or its classes.
    refusal = ""
    refusing_errors: tuple[str, ...] = ()
    # A module of the probe, and the helpers that a worker takes from it in place of a copy.
    from_probe: tuple[str, tuple[str, ...]] = ("", ())

    @abstractmethod
    def decorators(self, function: Function) -> list[str]: ...

    @abstractmethod
    def literal(self, tensor: Tensor) -> Code:
        """An argument or a capture."""

    def argument(self, tensor: Tensor) -> Code:
        """Of a call from the history."""
        return self.literal(tensor)

    @abstractmethod
    def expression(self, node: Node, args: list[Code], types: list[Type], result: Type) -> Code:
        """Any op but `item`, `call` and those that `statements` handles."""

    def calling(self, node: Node, callees: list[str], args: list[Code]) -> Code | None:
        """For an op with callees, whose result may be a tuple."""
        return None

    def statements(self, node: Node, args: list[Code], callees: list[str]) -> list[str] | None:
        """Lines that assign `node.id`, for an op that is no expression."""
        return None

    def entry(self, step: Call, callee: str, args: list[Code]) -> Code:
        """A call from the history."""
        return values.call(callee, *args)

    def read(self, step: Call, code: Code) -> Code:
        """A call from the history whose result is looked at."""
        return code

    def runs_compiled_code(self, step: Call) -> bool:
        """Or else an evaluator stands in for the device, and calling it again shows nothing."""
        return True

    def prologue(self) -> list[str]:
        """Lines that run before the program is defined."""
        return []

    def passes_captures(self, function: Function) -> bool:
        """Whether the function is defined once, and its factory only binds leading arguments."""
        return False

    def factory_prologue(self, function: Function) -> list[str]:
        """Lines for the innermost factory, before it defines the function."""
        return []

    def readable(self, result: str, dtype: DType) -> str:
        """An expression for a result's numeric value, where it travels as something else."""
        return result

    def files(self) -> dict[str, list[str]]:
        """The lines of each module that the prologue imports, by file name."""
        return {}

    def undecorated(self, function: str) -> str:
        """The Python function behind a compiled one."""
        return f"{function}.__wrapped__"

    def halt(self, halt: Halt, action: str) -> str:
        """A line after which the process calls `action` at that point of a cache write."""
        raise NotImplementedError("a profile with pause or kill needs this")

    def lose(self, step: Lose) -> str:
        raise NotImplementedError("a profile with lost-index or lost-data needs this")

    def forget(self, step: Forget) -> str:
        raise NotImplementedError("a profile with clear-caches or many-traces needs this")
