"""A user's module with GPU launches, as a `Program`."""

import re
from collections.abc import Iterator, Set
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from homonym.case.checks import need
from homonym.case.model import Call, Case, Tensor
from homonym.case.spelling import string
from homonym.history import validate
from homonym.history.features import history_features
from homonym.history.render import worker_imports
from homonym.programs.interface import Program
from homonym.programs.launches import names, text
from homonym.programs.launches.passes import PASSES, focused
from homonym.programs.launches.reference import LAUNCH_COUNT, Expected, answers
from homonym.programs.launches.renaming import patched
from homonym.programs.needs import Parts
from homonym.targets.interface import Conditions, Example, Script
from homonym.targets.mlir_gpu import example, lit, pipeline, reproducer
from homonym.targets.mlir_gpu.probe.ir import MlirOp, parse
from homonym.targets.script.checks import fail_if
from homonym_oracles.results import Expectation, Expectations, Interval
from homonym_oracles.verdict import Verdict

# Nearly any module has these, so they tell no failure from another.
_PLUMBING = re.compile(
    r"arith\.constant|gpu\.(launch|launch_func|module|func|terminator|return)|.*\.yield|[^.]*"
)
_DIRECTIVE = re.compile(r"RUN:|DEFINE:|CHECK")  # lit and FileCheck find these anywhere in a line.


class LaunchProgram(Program):
    """Its history calls each entry of the module in turn, or none."""

    passes = PASSES

    @cached_property
    def root(self) -> MlirOp:
        return text.read(self.case.original)

    def validate(self) -> None:
        case = self.case
        need(not case.program, "a module of launches stands in the place of a program")
        calls = tuple(Call(entry.name) for entry in text.entries(self.root))
        need(
            case.history.steps in ((), calls),
            "the history must call each outermost function that launches, in order, or none",
        )
        validate.history(case)

    def interpret(self) -> None:
        self.target.check_history(self.case)

    @cached_property
    def features(self) -> frozenset[str]:
        found = {"kernel", *self.operations, *history_features(self.case)}
        if any(map(text.launches, text.modules(self.root)[1:])):
            found.add("nested")
        return frozenset(found)

    @property
    def operations(self) -> list[str]:
        return [op.kind for op in self.root.walk() if not _PLUMBING.fullmatch(op.kind)]

    @property
    def names_may_meet(self) -> bool:
        found = names.names(self.root)
        return len({name.text for name in found}) < len(found)

    @property
    def size(self) -> int:
        return len(self.case.steps) + sum(1 for _ in self.root.walk())

    @property
    def _answers(self) -> dict[int, Expected]:
        """By step, for the calls that can be checked. No other is made."""
        found = answers(self.case.original) if self.case.history.steps else []
        return {step: answer for step, answer in enumerate(found, 1) if answer.outputs}

    @cached_property
    def expectations(self) -> Expectations:
        found = {}
        for step, answer in self._answers.items():
            label = self._label(step)
            if answer.outputs[0][0] == LAUNCH_COUNT:
                label = f"{LAUNCH_COUNT} in {label}"
            found[step] = Expectation(label, tuple(_exactly(a) for _, a in answer.outputs), "")
        return found

    def _label(self, step: int) -> str:
        args = (
            f"{arg.dtype}{list(arg.shape)}" if isinstance(arg, Tensor) else str(arg)
            for arg in self._answers[step].args
        )
        return f"{text.entries(self.root)[step - 1].name}({', '.join(args)})"

    def label(self, call: Call) -> str:
        return f"@{call.callee}"

    def label_of(self, function: str) -> str:
        return f"@{function}"

    def listing(self) -> str:
        return patched(text.printed(self.root), self.case.patches)

    def render(self, depth: str) -> Script:
        case, source = self.case, self.listing()
        root = parse(source)
        unnested = pipeline.passes(replace(case, patches=("inner-modules-first",)), depth)
        control = f"(Path('control.mlir').read_text(), {unnested['outlining']!r})"
        options = f"{self._units}, {pipeline.passes(case, depth)!r}, {pipeline.flags(case)!r}"
        lines = [
            "from pathlib import Path",
            "import numpy as np",
            worker_imports(["report", "step"]),
            "from homonym.targets.mlir_gpu.probe.own import OwnFile",
            "def main():",
            f"    program = OwnFile(Path('input.mlir').read_text(), {options}, {control})",
            # A body that was not meant is one that the reference has not run.
            "    if not program.is_bound_as_meant:",
            "        return",
        ]
        entries = text.entries(root)
        for step, answer in self._answers.items():
            entry = entries[step - 1]
            lines.append(f"    with step({step}):")
            lines.append(f"        report(program.run({entry.unit}, {_arguments(entry, answer)}))")
        files = {"input.mlir": source, "control.mlir": names.plainly_named(root)}
        return Script("\n".join(lines) + "\n", files)

    @property
    def _units(self) -> list[int]:
        return [n for n, module in enumerate(text.modules(self.root)) if text.launches(module)]

    def reproducer(self, verdict: Verdict, under: Conditions) -> str:
        source, units, call = self.listing(), self._units, []
        if answer := self._answers.get(verdict.step):
            entry = text.entries(parse(source))[verdict.step - 1]
            units, call = [entry.unit], [f"outputs = results(host, {_arguments(entry, answer)})"]
            if verdict.oracle == "results":
                right = repr(answer.outputs[verdict.output][1][verdict.index].item())
                call.append(f"got = outputs[{verdict.output}].item({verdict.index})")
                differs = f"repr(got) != {string(right)}"  # That tells the two zeros apart.
                call += fail_if(
                    differs if right.endswith("0.0") else f"got != {right}", right
                ).split("\n")
        parts = units if text.modules(self.root)[1:] else []
        return reproducer.around(self.case, source, parts, call, verdict, under)

    def examples(self, verdict: Verdict, under: Conditions) -> list[Example]:
        call = self._label(verdict.step) if verdict.step in self._answers else ""
        return example.of_module(self.case, self.listing(), call, verdict, under)

    def attachments(self, verdict: Verdict, under: Conditions) -> dict[str, str]:
        source = self.listing()
        if _DIRECTIVE.search(source):
            return {}
        return {"repro.mlir": lit.plain_test(self.case, source, verdict, under)}

    def pruned(self) -> Case:
        """A definition that nothing uses may be the very one whose name does harm."""
        return self.case

    def parts(self) -> Parts:
        return frozenset()

    def focused(self, verdict: Verdict) -> Iterator[Case]:
        return focused(self.case, verdict)

    def without(self, operation: str, avoided: Set[str]) -> Iterator[Case]:
        return iter(())


def _exactly(array: NDArray[Any]) -> Interval:
    is_float = array.dtype.kind == "f"
    bound = array.astype(np.float64 if is_float else np.int64)
    return Interval(array.dtype.name, array.dtype.name, bound, bound, signed_zeros=is_float)


def _arguments(entry: text.HostFunction, answer: Expected) -> str:
    """For `runtime.results`."""
    args = (
        f"np.resize(np.array({list(arg.data)}, {string(arg.dtype)}), {arg.shape})"
        if isinstance(arg, Tensor)
        else repr(arg)
        for arg in answer.args
    )
    return f"{string(entry.name)}, [{', '.join(args)}], {string(answer.returns)}"
