"""A program as Python modules. A dialect spells the ops and decorators of one compiler.

Text from a case reaches the source in three ways only: ids, which `validate` restricts; names that
are harmless identifiers; and string literals.
"""

import builtins
import keyword
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from homonym.case.model import (
    Call,
    Capture,
    Case,
    DType,
    Function,
    Make,
    Module,
    Node,
    Ref,
    Tensor,
)
from homonym.case.reference import Meaning, Type
from homonym.targets.script import values
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.values import Code

HELPERS = Path(__file__).with_name("helpers.py")
_INLINE_WIDTH = 44
# Names that scripts define or use outside their helpers.
_TAKEN = {*dir(builtins), *keyword.kwlist, "main", "preload", "lib", "FILES"}
_TAKEN |= {"result", "step", "report", "folder", "env", "status", "_"}


class Dialect(ABC):
    excerpts: Excerpts
    returns_python_numbers = False
    refusal = ""  # The exception that is a clean "not supported", if one is.
    # A module of the probe, and the helpers that a worker takes from it in place of a copy.
    from_probe: tuple[str, tuple[str, ...]] = ("", ())

    @abstractmethod
    def decorators(self, function: Function) -> list[str]: ...

    @abstractmethod
    def literal(self, tensor: Tensor) -> Code:
        """An argument or a capture."""

    @abstractmethod
    def expression(self, node: Node, args: list[Code], types: list[Type], result: Type) -> Code:
        """Any op but `item`, `call` and those that `statements` handles."""

    def statements(self, node: Node, args: list[Code], callees: list[str]) -> list[str] | None:
        """Lines that assign `node.id`, for an op that is no expression."""
        return None

    def entry(self, step: Call, callee: str, args: list[Code]) -> Code:
        """A call from the history."""
        return values.call(callee, *args)

    def prologue(self) -> list[str]:
        """Lines that run before the program is defined."""
        return []

    def passes_captures(self, function: Function) -> bool:
        """Whether the function is defined once, and its factory only binds leading arguments."""
        return False

    def factory_prologue(self, function: Function, meaning: Meaning) -> list[str]:
        """Lines for the innermost factory, before it defines the function."""
        return []

    def readable(self, result: str, dtype: DType) -> str:
        """An expression for a result's numeric value, where it travels as something else."""
        return result


class Program:
    def __init__(self, case: Case, meaning: Meaning, dialect: Dialect) -> None:
        self.case, self.meaning, self.dialect = case, meaning, dialect
        functions = case.functions.values()
        self._ids = {*case.functions, *(make.id for make in case.makes)}
        for function in functions:
            self._ids.update(function.params, function.captures, (n.id for n in function.body))
        spellings = {function.id: self._spellings(function) for function in functions}
        uses = Counter(name for names in spellings.values() for name in set(names))
        # A name that nothing else has can stand for its definition. Otherwise the id does.
        self._handles = {
            id_: names[0] if uses[names[0]] == 1 else id_ for id_, names in spellings.items()
        }

    def handle(self, id_: str) -> str:
        return self._handles.get(id_, id_)

    def module(self, module: Module) -> list[str]:
        """The module's source, one block a definition."""
        return [
            self.make(item) if isinstance(item, Make) else "\n".join(self._definition(item))
            for item in module.items
        ]

    def make(self, make: Make) -> str:
        captures = iter(make.captures)
        text = f"{make.id} = {self.handle(make.function)}"
        for factory in self.case.functions[make.function].factories:
            text += f"({', '.join(self._capture(next(captures)) for _ in factory.captures)})"
        return text

    def call(self, step: Call) -> list[str]:
        """Lines of which the last is the call. Arrays get a line each."""
        lines, args = [], []
        for n, arg in enumerate(step.args, 1):
            args.append(Code(f"arg_{n}") if arg.shape else self.dialect.literal(arg))
            lines += [f"arg_{n} = {self.dialect.literal(arg)}"] * bool(arg.shape)
        return [*lines, self.dialect.entry(step, self.handle(step.callee), args).text]

    def _capture(self, capture: Capture) -> str:
        if isinstance(capture, Ref):
            return self.handle(capture.id)
        if isinstance(capture, Tensor):
            return self.dialect.literal(capture).text
        return values.tuple_of([self.dialect.literal(item).text for item in capture.items])

    def _is_free(self, name: str) -> bool:
        return (
            name.isidentifier()
            and unicodedata.normalize("NFKC", name) == name
            and not name.startswith(("__", "process_", "lib_", "c_", "fn_", "arg_"))
            and not (name in _TAKEN or name in self._ids or name in self.dialect.excerpts.by_name)
        )

    def _spellings(self, function: Function) -> list[str]:
        """The identifier after each `def`, outermost first."""
        names = [f.name if self._is_free(f.name) else f"make_{f.name}" for f in function.factories]
        return [*names, function.name if self._is_free(function.name) else f"fn_{function.id}"]

    def _definition(self, function: Function) -> list[str]:
        spellings = self._spellings(function)
        params, hoisted = function.params, self.dialect.passes_captures(function)
        if hoisted:
            params, spellings[-1] = (*function.captures, *params), f"fn_{function.id}"
        lines = [f"@{decorator}" for decorator in self.dialect.decorators(function)]
        if spellings[-1] != function.name:
            lines.append(f"@named({values.string(function.name)})")
        lines += block(f"def {spellings[-1]}({', '.join(params)})", self._body(function))
        outside, returned = [], spellings[-1]
        if hoisted:
            outside, lines = [*lines, ""], []
            returned = values.call("partial", returned, *function.captures).text
        elif function.factories:
            lines = self.dialect.factory_prologue(function, self.meaning) + lines
        for factory, name in reversed(list(zip(function.factories, spellings, strict=False))):
            header = f"def {name}({', '.join(factory.captures)})"
            lines, returned = block(header, [*lines, f"return {returned}"]), name
        lines = outside + lines
        if self.handle(function.id) != spellings[0]:
            lines.append(f"{function.id} = {spellings[0]}")
        return lines

    def _body(self, function: Function) -> list[str]:
        uses = Counter([*function.results, *(arg for node in function.body for arg in node.args)])
        code = {local: Code(local) for local in (*function.captures, *function.params)}
        lines = []
        for node in function.body:
            args = [code[arg] for arg in node.args]
            callees = [self.handle(callee) for callee in node.callees]
            code[node.id] = Code(node.id)
            if statements := self.dialect.statements(node, args, callees):
                lines += statements
                continue
            value = self._expression(function, node, args, callees)
            last = function.results == (node.id,)
            short = uses[node.id] == 1 and (last or len(value.text) <= _INLINE_WIDTH)
            if short or node.op == "const":
                code[node.id] = value
            else:
                lines.append(f"{node.id} = {value}")
        return [*lines, f"return {', '.join(code[result].text for result in function.results)}"]

    def _expression(self, f: Function, node: Node, args: list[Code], callees: list[str]) -> Code:
        if node.op == "item":
            return values.subscript(args[0], 0, str(node.ints[0]))
        if node.op == "call":
            return values.call(callees[0], *args)
        types = [self.meaning.type_of(f, arg) for arg in node.args]
        operands = [*map(Code, callees), *args]
        return self.dialect.expression(node, operands, types, self.meaning.type_of(f, node.id))


def block(header: str, body: Sequence[str]) -> list[str]:
    return [f"{header}:", *(f"    {line}" for line in body or ["pass"])]
