"""A graph program as Python modules. A dialect spells the ops and decorators of one compiler.

Text from a case reaches the source in three ways only: ids, which `validate` restricts; names that
are harmless identifiers; and string literals.
"""

import builtins
import keyword
import re
import unicodedata
from collections import Counter

from homonym.case import spelling as values
from homonym.case.model import Call, Capture, Case, ElementType, Function, Make, Module, Ref, Tensor
from homonym.case.spelling import Code, block
from homonym.programs.graph.meaning import forms
from homonym.programs.graph.meaning.reference import Meaning, leaves
from homonym.targets.interface import Target
from homonym.targets.script import intervals
from homonym.targets.script.body import Bodies
from homonym.targets.script.checks import Additions
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.intervals import argument_name
from homonym.targets.script.source import Source
from homonym_oracles.verdict import Verdict

# Names that scripts define or use outside their helpers.
_TAKEN = {*dir(builtins), *keyword.kwlist, "main", "preload", "lib", "FILES"}
_TAKEN |= {"result", "step", "report", "folder", "env", "status", "_", "out", "view", "each", "at"}
_TAKEN |= {"disturbed", "earlier", "error", "got", "report_repeated", "state", "turn"}
_TAKEN_PREFIXES = (
    "__",
    "process_",
    "lib_",
    "c_",
    "fn_",
    "arg_",
    "inner_",
    "writer_",
    "Point",
    "Pair",
)
_INLINE_ARGUMENTS_WIDTH = 48
_DERIVED = re.compile(r"[a-z][0-9]*_|[a-z][0-9]+_[0-9]+")  # From ids, around inner functions.


class GraphSource(Source):
    def __init__(self, case: Case, meaning: Meaning, dialect: Dialect, target: Target) -> None:
        self.case, self.meaning, self.dialect = case, meaning, dialect
        self.carrier, self.may_raise = target.carrier, target.breaks_a_rule(case, meaning)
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
        self._repeated = {name for name, count in uses.items() if count > 1}
        self._bodies = Bodies(case, meaning, dialect, self.handle)

    @property
    def caches(self) -> bool:
        return any(function.cached for function in self.case.functions.values())

    def importing(self, module: Module) -> str:
        handles = ", ".join(self.handle(item.id) for item in self.exports(module))
        return f"from {module.name} import {handles}" if handles else f"import {module.name}"

    def is_repeatable(self, step: Call, number: int) -> bool:
        return not self.meaning.mutated.get(number) and self.dialect.runs_compiled_code(step)

    def must_return(self) -> set[int]:
        return self.meaning.results.keys() - self.meaning.thrown.keys() - self.meaning.undefined

    def wrong_result(self, verdict: Verdict, calls: int) -> Additions:
        return intervals.wrong_result(verdict, self, calls)

    def handle(self, id_: str) -> str:
        return self._handles.get(id_, id_)

    def exports(self, module: Module) -> list[Function | Make]:
        return [item for item in module.items if isinstance(item, Make) or item.kind != "inner"]

    def module(self, module: Module, revision: int = 0) -> list[str]:
        if self.case.original:
            return [self._original()]
        return [
            self.make(item)
            if isinstance(item, Make)
            else "\n".join(self._definition(item, revision))
            for item in self.exports(module)
        ]

    def _original(self) -> str:
        """The user's own module, in the place of the function that is called."""
        entry = list(self.case.functions.values())[-1]
        lines = (f"    {values.string(line)}," for line in self.case.original.splitlines())
        module = "\n".join(['jax.jit(from_stablehlo("\\n".join([', *lines, "])))"])
        return f"{self.handle(entry.id)} = {module}"

    def make(self, make: Make) -> str:
        captures = iter(make.captures)
        text = f"{make.id} = {self.handle(make.function)}"
        for factory in self.case.functions[make.function].factories:
            text += f"({', '.join(self._capture(next(captures)) for _ in factory.captures)})"
        return text

    def call(self, step: Call, number: int, is_read: bool, survives: bool) -> list[str]:
        """Long arrays, and those stored to, get a line."""
        lines, args = [], [self.dialect.argument(arg) for arg in step.args]
        mutated = self.meaning.mutated.get(number, ())
        long = sum(len(arg.text) for arg in args) > _INLINE_ARGUMENTS_WIDTH
        for n, arg in enumerate(step.args):
            if arg.shape and (long or n in mutated):
                lines.append(f"{argument_name(n)} = {args[n]}")
                args[n] = Code(argument_name(n))
        code = self.dialect.entry(step, self.handle(step.callee), args)
        text = (self.dialect.read(step, code) if is_read else code).text
        entry = self.meaning.instances[step.callee]
        if mutated and is_read:
            several = len(leaves(self.meaning.results[number])) - len(mutated) > 1
            results = f"*{text}" if several else text
            text = values.tuple_of([results, *(args[n].text for n in mutated)])
        if survives and any(forms.uses(i.function, forms.RAISING) for i in entry.reachable()):
            text = f"attempt(lambda: {text})"
        return [*lines, text]

    def _capture(self, capture: Capture) -> str:
        if isinstance(capture, Ref):
            return self.handle(capture.id)
        if isinstance(capture, ElementType):
            return values.call("np.dtype", values.numpy_dtype(capture.dtype)).text
        if isinstance(capture, Tensor):
            return self.dialect.literal(capture).text
        return values.tuple_of([self.dialect.literal(item).text for item in capture.items])

    def _is_free(self, name: str) -> bool:
        return (
            name.isidentifier()
            and unicodedata.normalize("NFKC", name) == name
            and not name.startswith(_TAKEN_PREFIXES)
            and not _DERIVED.fullmatch(name)
            and not (name in _TAKEN or name in self._ids or name in self.dialect.excerpts.by_name)
        )

    def _spellings(self, function: Function) -> list[str]:
        """The identifier after each `def`, outermost first."""
        names = [f.name if self._is_free(f.name) else f"make_{f.name}" for f in function.factories]
        return [*names, function.name if self._is_free(function.name) else f"fn_{function.id}"]

    def _definition(self, function: Function, revision: int) -> list[str]:
        spellings = self._spellings(function)
        params, hoisted = self._bodies.parameters(function), self.dialect.passes_captures(function)
        if hoisted:
            params = [*function.captures, *params]
            if spellings[-1] in self._repeated or spellings[-1] in spellings[:-1]:
                spellings[-1] = f"fn_{function.id}"
        lines = self._decorated(function, spellings[-1], params, revision)
        outside, returned = [], spellings[-1]
        if hoisted:
            outside, lines = [*lines, ""], []
            returned = values.call("partial", returned, *function.captures).text
        elif function.factories:
            lines = self.dialect.factory_prologue(function) + lines
        for factory, name in reversed(list(zip(function.factories, spellings, strict=False))):
            header = f"def {name}({', '.join(factory.captures)})"
            lines, returned = block(header, [*lines, f"return {returned}"]), name
        lines = outside + lines
        if self.handle(function.id) != spellings[0]:
            lines.append(f"{function.id} = {spellings[0]}")
        return lines

    def _decorated(
        self, function: Function, name: str, params: list[str], revision: int
    ) -> list[str]:
        def applied(plain: str) -> list[str]:
            for decorator in reversed(decorators):
                plain = f"{decorator}({plain})"
            return [f"{name} = {plain}"]

        decorators = self.dialect.decorators(function)
        if function.body and function.body[0].op == "rewrap":
            return applied(self.dialect.undecorated(self.handle(function.body[0].callees[0])))
        body, results = self._bodies.write(function, revision)
        if function.anonymous:
            result = values.tuple_of(results) if results[1:] else results[0]
            return applied(values.lambda_(params, result))
        end = f"return {', '.join(results)}"
        if function.kind == "gufunc":
            params, end = [*params, "out"], f"out[0] = {results[0]}"
        header = f"def {name}({', '.join(params)})"
        definition, wanted = block(header, [*body, end]), values.string(function.name)
        if name != function.name and not function.factories:
            naming = f"{name}.__name__ = {name}.__qualname__ = {wanted}"
            return [*definition, naming, *(applied(name) if decorators else [])]
        if name != function.name:
            decorators = [*decorators, f"named({wanted})"]
        return [*(f"@{decorator}" for decorator in decorators), *definition]
