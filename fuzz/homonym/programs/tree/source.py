"""A case of trees as the Python that Numba runs, and the checks of its reproducer."""

import re
from collections.abc import Mapping
from pathlib import Path

from homonym.case.model import Call, Case, Make, Module
from homonym.case.spelling import block, string
from homonym.programs.graph.meaning.reference import Meaning
from homonym.programs.tree import types
from homonym.programs.tree.forest import ABSENT
from homonym.programs.tree.reference import Answer
from homonym.programs.tree.render import call_source, statement_source
from homonym.programs.tree.validate import Typed, library_of
from homonym.targets.numba.dialect import THREAD_POOL, NumbaDialect
from homonym.targets.script import checks
from homonym.targets.script.checks import Additions
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.source import Source
from homonym_oracles.results import ANY_EXCEPTION
from homonym_oracles.verdict import Verdict

_OWN = (Path(__file__).with_name(name) for name in ("imports.py", "observing.py"))
_EXCERPTS = Excerpts(*NumbaDialect.excerpts.paths, *_OWN)
_ROUTES = {"exec": "executed", "alias": "imported_again"}


class TreeSource(Source):
    """With `observes`, every call is made as in a worker, where its whole result is read."""

    def __init__(
        self, case: Case, typed: Typed, answers: Mapping[int, Answer], observes: bool
    ) -> None:
        self.case, self._typed = case, typed
        self._answers, self._observes = answers, observes
        self.dialect = NumbaDialect(self.case, Meaning())
        self.dialect.excerpts = _EXCERPTS

    @property
    def caches(self) -> bool:
        return any(rule.family == "cached" for rule in self._typed.forest.rules)

    def prologue(self) -> list[str]:
        return [THREAD_POOL] if "threads" in self._typed.forest.marks else []

    def importing(self, module: Module) -> str:
        return f"from {module.name} import *"

    def module(self, module: Module, revision: int = 0) -> list[str]:
        statements = (definition.at(revision) for definition in module.definitions)
        return [statement_source(each) for each in statements if each != ABSENT]

    def make(self, make: Make) -> str:
        function = make.function
        if make.route:
            file = string(f"{library_of(self.case, function)}.py")
            function = f"{_ROUTES[make.route]}({file})[{string(function)}]"
        return f"{make.id} = {call_source(function, make.given) if make.given else function}"

    def call(self, step: Call, number: int, is_read: bool, survives: bool) -> list[str]:
        assert step.given
        if self._observes:
            text = self._observed(step, self._answers[number])
        else:
            text = call_source(step.callee, step.given)
            if types.head(types.split(self._typed.types[step.callee])[1][1]) == "iter":
                text = f"list({text})"
        if survives and (self._observes or self._answers[number].raises):
            text = f"caught(lambda: {text})"
        return [text]

    def _observed(self, step: Call, answer: Answer) -> str:
        assert step.given
        args = call_source("f", step.given)[2:-1]
        text = f"observed({', '.join(filter(None, [step.callee, args]))})"
        return f"with_leaks(lambda: {text})" if answer.counts_memory else text

    def is_repeatable(self, step: Call, number: int) -> bool:
        return True  # Its arguments are built anew each time.

    def must_return(self) -> set[int]:
        return {number for number, answer in self._answers.items() if not answer.raises}

    def wrong_result(self, verdict: Verdict, calls: int) -> Additions:
        answer, step = self._answers[verdict.step], self.case.steps[verdict.step]
        assert isinstance(step, Call)
        if verdict.aspect == "exception":
            check = _raises(answer.raises, verdict.actual.removeprefix("it raises "))
        elif verdict.aspect == "count":
            check = checks.equal(f"len({self._observed(step, answer)})", len(answer.texts))
        else:
            value, text = self._output(step, answer, verdict)
            wanted = text.replace("{", "{{").replace("}", "}}")
            check = checks.fail_if(f"(got := {value}) != {string(text)}", wanted)
        return Additions().around(verdict.step, check).looping(verdict.step, calls)

    def _output(self, step: Call, answer: Answer, verdict: Verdict) -> tuple[str, str]:
        """An expression for the output that is wrong, as text, and the text that it should be."""
        n, text = verdict.output, answer.texts[verdict.output]
        if n >= len(answer.results) or self._observes:
            return f"{self._observed(step, answer)}[{n}]", text
        value = f"<call>[{n}]" if answer.is_tuple else "<call>"
        header, _, items = text.partition("] ")
        if answer.results[n] == "array" and verdict.actual.startswith(f"{header}] "):
            return f"repr({value}.tolist())", items
        return f"{'repr' if answer.results[n] == 'plain' else 'shown'}({value})", text


def _raises(expected: str, actual: str) -> str:
    """Only the classes in question are caught, so that an error of the compiler's is none."""
    wanted, got = (re.match(r"[A-Z]\w*|", text)[0] for text in (expected, actual))  # type: ignore[index]
    names = (
        ["Exception"]
        if expected == ANY_EXCEPTION
        else [*filter(None, dict.fromkeys([wanted, got]))]
    )
    caught = names[0] if len(names) == 1 else f"({', '.join(names)})"
    if not expected:
        differs = "isinstance(got, Exception)"
    elif wanted == got:
        differs = f"not isinstance(got, Exception) or raised(got) != {string(expected)}"
    else:
        differs = f"not isinstance(got, {wanted or 'Exception'})"
    lines = block("try", ["got = <call>"]) + block(f"except {caught} as error", ["got = error"])
    said = (expected or "no exception").replace("{", "{{").replace("}", "}}")
    return "\n".join([*lines, checks.fail_if(differs, said, "{got!r}")])
