"""A case as a module and one command, for a report."""

from pathlib import Path

from homonym.case import spelling as values
from homonym.case.model import Call, Case
from homonym.programs.graph.meaning.reference import Meaning
from homonym.targets.interface import Conditions, Example
from homonym.targets.mlir_gpu import pipeline, render
from homonym.targets.mlir_gpu.probe.tools import find_tools
from homonym.targets.mlir_gpu.reproducer import EXCERPTS
from homonym.text import code, command_line
from homonym_oracles.verdict import Verdict


def examples(case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> list[Example]:
    step, call = case.steps[verdict.step], ""
    if isinstance(step, Call):
        arrays = (values.tensor(arg, values.numpy_dtype(arg.dtype)).text for arg in step.args)
        call = f"{case.functions[step.callee].name}({', '.join([*arrays, 'out'])})"
    return of_module(case, render.module(case, meaning), call, verdict, under)


def of_module(
    case: Case, module: str, call: str, verdict: Verdict, under: Conditions
) -> list[Example]:
    """`call` is the failing one, if a call fails."""
    stage = pipeline.failed_stage(verdict)
    if verdict.oracle == "symbols" and not call:
        passes = ",".join(passes_to(case, "outlining", under))
        how = f"runs this through {code(passes)}, and follows each symbol in the output"
    elif stage:
        how = f"runs this through {code(','.join(passes_to(case, stage, under)))}"
    else:
        outlining = code(",".join(passes_to(case, "outlining", under)))
        how = f"runs this through {outlining}, then lowers it for NVVM"
    if call:
        how += f", and calls {code(call)} with the kernels' LLVM IR running on the CPU"
    found = [Example(module, "mlir", method=how)]
    if stage and verdict.kind != "hang":
        found.insert(0, _alone(case, module, stage, under))
    return found


def passes_to(case: Case, stage: str, under: Conditions) -> list[str]:
    """The pipeline as far as `stage`, less the passes after one that is known to fail."""
    if stage == "parsing":
        return []
    outlining = pipeline.passes(case, under.depth)["outlining"]
    if stage == "outlining":
        return [outlining]
    binary = pipeline.binary_pass("assembly" if stage == "assembly" else "lowering", under.depth)
    passes = [outlining, *pipeline.lower(case), binary]
    guilty = [n for n, text in enumerate(passes) if any(g in text for g in under.guilt.names[:1])]
    if not guilty or stage != "lowering":
        return passes
    kernels_lowered = next(n for n, text in enumerate(passes) if text.startswith("gpu.module("))
    return passes[: max(guilty[0], kernels_lowered) + 1]


def _alone(case: Case, module: str, stage: str, under: Conditions) -> Example:
    tools = find_tools(under.opt)
    needed = [flag for flag in pipeline.flags(case) if flag.lstrip("-") in under.guilt.flags]
    passes = f"builtin.module({','.join(passes_to(case, stage, under))})"

    def command(opt: str, translate: str) -> str:
        line = command_line([opt, "bug.mlir", *needed]) + f" --pass-pipeline='{passes}'"
        if stage == "translation":
            line += f" | {command_line([translate, '--mlir-to-llvmir'])}"
        return line

    shell = ["bash", "-o", "pipefail", "-c", command(tools.opt, tools.translate)]
    main = [
        "find_ptxas()",
        f'Path("bug.mlir").write_text({module!r})',
        f"sys.exit(subprocess.call({shell!r}, stdout=subprocess.DEVNULL))",
    ]
    needs = EXCERPTS.needed_by(*main)
    script = "\n".join([*needs.standard_imports, *needs.definitions, *main, ""])
    shown = command(Path(tools.opt).name, Path(tools.translate).name)
    return Example(module, "mlir", "bug.mlir", shown, script)
