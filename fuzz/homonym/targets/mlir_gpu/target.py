"""The `mlir-gpu` target."""

from homonym.case.model import Call, Case
from homonym.history.render import worker_imports
from homonym.programs.graph.meaning.legal import Licence
from homonym.programs.graph.meaning.reference import Instance, Meaning
from homonym.targets.interface import Conditions, Example, Script, Target
from homonym.targets.mlir_gpu import example, lit, pipeline, render, reproducer, rules
from homonym.targets.mlir_gpu.layout import unit_of, units
from homonym.targets.mlir_gpu.leads import leads
from homonym.targets.mlir_gpu.patches import PATCHES
from homonym.targets.mlir_gpu.renaming import patched
from homonym.targets.profile import Profile
from homonym_oracles.verdict import Verdict


class MlirGpu(Target):
    name = "mlir-gpu"
    reads = "launches"
    patches = PATCHES
    leads = staticmethod(leads)
    probe = "homonym.targets.mlir_gpu.probe.observe"
    install = "apt install mlir-22-tools && pip install llvmlite"
    scrubbed = ("CUDA_",)
    profile = Profile(
        ops=frozenset(["const", "item", "call", "vmap", *render.ARITHMETIC]),
        dtypes=("bool", "int32", "int64", "float32", "float64"),
        kinds=tuple(rules.OPTIONS),
        options=tuple(dict.fromkeys(g for groups in rules.OPTIONS.values() for g in groups)),
        settings=pipeline.SETTINGS,
        share_with_processes=0,  # Each run of a tool is a new process, with no cache.
        share_with_feedback=0.5,
        families={"kernels": 1},
    )

    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        return {"LLVM_DISABLE_SYMBOLIZATION": "1"}  # A stack trace would take seconds.

    def licences(self, entry: Instance) -> Licence:
        return Licence.NONE

    def restrict(self, case: Case, meaning: Meaning) -> None:
        rules.check(case, meaning)

    def render(self, case: Case, meaning: Meaning, depth: str) -> Script:
        case = patched(case)
        options = f"{[*units(case)]!r}, {pipeline.passes(case, depth)!r}, {pipeline.flags(case)!r}"
        lines = [
            "from pathlib import Path",
            "import numpy as np",
            worker_imports(["report", "step"]),
            f"from {self.probe} import CompiledFile",
            "def main():",
            f"    program = CompiledFile(Path('input.mlir').read_text(), {options})",
        ]
        for number, step in enumerate(case.steps):
            if isinstance(step, Call):
                unit = unit_of(case.functions[step.callee])
                arguments = reproducer.call_arguments(case, meaning, step)
                lines.append(f"    with step({number}):")
                lines.append(f"        report(program.call({unit!r}, {arguments}))")
        return Script("\n".join(lines) + "\n", {"input.mlir": render.module(case, meaning)})

    def reproducer(self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
        return reproducer.script(patched(case), meaning, verdict, under)

    def listing(self, case: Case, meaning: Meaning) -> str:
        return render.module(patched(case), meaning)

    def examples(
        self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions
    ) -> list[Example]:
        return example.examples(patched(case), meaning, verdict, under)

    def attachments(
        self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions
    ) -> dict[str, str]:
        return {"repro.mlir": lit.lit_test(patched(case), meaning, verdict, under)}
