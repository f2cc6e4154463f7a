"""A case of graphs as a `Program`. Each target knows how to spell one."""

import dataclasses
from collections.abc import Iterator, Set
from functools import cached_property

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Case, Function, Node, Ref
from homonym.errors import BadInput
from homonym.programs import needs
from homonym.programs.graph.escalate import witnesses
from homonym.programs.graph.expectations import expectations
from homonym.programs.graph.meaning import describe
from homonym.programs.graph.meaning.calls import CALLS
from homonym.programs.graph.meaning.forms import FORMS
from homonym.programs.graph.meaning.reference import Meaning
from homonym.programs.graph.ops import OPS
from homonym.programs.graph.passes import OF_AN_ORIGINAL, PASSES
from homonym.programs.graph.subjects import attributed
from homonym.programs.graph.validate import validate
from homonym.programs.interface import Program
from homonym.targets.interface import Conditions, Example, Script
from homonym_oracles.evidence import Evidence
from homonym_oracles.results import Expectations
from homonym_oracles.verdict import Verdict

OPERATIONS = frozenset([*OPS, *CALLS, *FORMS])
_LARGE = 300  # In steps and operations. Shedding most of them takes half of the usual runs.


class GraphProgram(Program):
    passes = PASSES

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        if case.original:
            self.passes = OF_AN_ORIGINAL
        elif self.size > _LARGE:
            self.passes = dataclasses.replace(PASSES, most_runs=2 * PASSES.most_runs)

    @cached_property
    def meaning(self) -> Meaning:
        return self.target.interpret(self.case)

    def validate(self) -> None:
        validate(self.case)

    def interpret(self) -> None:
        _ = self.meaning
        if self.case.original and self.target.reads != "tensors":
            raise BadInput(f"target {self.target.name} takes no StableHLO")

    @cached_property
    def features(self) -> frozenset[str]:
        return describe.features(self.case)

    @property
    def operations(self) -> list[str]:
        return [node.op for function in self.case.functions.values() for node in function.body]

    @property
    def names_may_meet(self) -> bool:
        functions = self.case.functions
        return len({function.name for function in functions.values()}) < len(functions)

    @property
    def size(self) -> int:
        return len(self.case.steps) + len(self.operations)

    @cached_property
    def expectations(self) -> Expectations:
        return expectations(self.case, self.meaning, self.target)

    def attributed(self, evidence: Evidence) -> Evidence:
        if not self.target.compiles_at_calls:
            return evidence
        return attributed(evidence, self.case, self.meaning)

    def label(self, call: Call) -> str:
        return describe.call_label(call, self.meaning)

    def label_of(self, function: str) -> str:
        return describe.label(Ref(function), self.meaning)

    def render(self, depth: str) -> Script:
        return self.target.render(self.case, self.meaning, depth)

    def reproducer(self, verdict: Verdict, under: Conditions) -> str:
        return self.target.reproducer(self.case, self.meaning, verdict, under)

    def listing(self) -> str:
        return self.target.listing(self.case, self.meaning)

    def examples(self, verdict: Verdict, under: Conditions) -> list[Example]:
        return self.target.examples(self.case, self.meaning, verdict, under)

    def attachments(self, verdict: Verdict, under: Conditions) -> dict[str, str]:
        return self.target.attachments(self.case, self.meaning, verdict, under)

    def depth_at(self, step: int, deepest: str) -> str:
        return self.target.depth_at(self.case, self.meaning, step, deepest)

    def depths(self, deepest: str) -> tuple[str, ...]:
        return self.target.depths(self.case, self.meaning, deepest)

    @property
    def breaks_a_rule(self) -> bool:
        return self.target.breaks_a_rule(self.case, self.meaning)

    def pruned(self) -> Case:
        return edit.prune(self.case)

    def parts(self) -> needs.Parts:
        return needs.parts(self.case)

    def without(self, operation: str, avoided: Set[str]) -> Iterator[Case]:
        def bypassed(function: Function) -> Function:
            for node in reversed(function.body):
                if node.op == operation and node.args:
                    function = edit.substitute(function, {node.id: node.args[0]})
            return function

        def swapped(other: str) -> Case:
            return edit.rewrite(
                self.case, Node, lambda n: replace(n, op=other) if n.op == operation else n
            )

        if self.case.original:
            return
        yield from (swapped(op) for op in ("add", "max", "min", "neg", "abs") if op not in avoided)
        yield edit.prune(edit.rewrite(self.case, Function, bypassed))

    def witnesses(self, step: int) -> Iterator[Case]:
        return iter(()) if self.case.original else witnesses(self.case, self.meaning, step)
