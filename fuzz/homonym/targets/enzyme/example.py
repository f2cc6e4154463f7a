"""A case as the StableHLO that goes into Enzyme-JAX's passes, for a report."""

from pathlib import Path

from homonym.case.model import Call, Case
from homonym.case.spelling import string
from homonym.programs.graph.meaning.reference import Instance, Meaning
from homonym.targets import ir
from homonym.targets.enzyme.route import Route
from homonym.targets.interface import Conditions, Example
from homonym.targets.jax.dialect import JaxDialect
from homonym.targets.jax_cudnn.example import method
from homonym.targets.script.launcher import long_string
from homonym.text import code, command_line
from homonym_oracles.evidence import Shown
from homonym_oracles.verdict import Verdict

OPTIMIZER, OUTLINER = "enzyme-hlo-opt", "enzymexla-cudnn-hlo-opt"


def examples(case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> list[Example]:
    step = case.steps[verdict.step]
    if not isinstance(step, Call) or under.rerun is None or case.patches:
        return []
    inputs: dict[int, str] = {}
    for event in under.rerun():
        if isinstance(event, Shown) and event.step <= verdict.step:
            inputs.setdefault(event.step, ir.tidy(event.text))
    if not inputs:
        return []
    entry = meaning.instances[step.callee]
    passes, taken = _passes(entry), Route.of(entry).taken
    text = "\n// -----\n".join(inputs.values())
    subject = "each of these in turn" if len(inputs) > 1 else "this"
    how = f"runs {subject} through {code(','.join(passes))}"
    if taken or not passes:
        arguments = f"{list(taken)}, module, {','.join(passes)!r}"
        how = f"gives {subject} to {code(f'enzyme_call.run_pass_pipeline({arguments})')}"
    if verdict.oracle != "symbols" and under.depth == "cpu":
        how += ", then runs the output on XLA:CPU"
    elif verdict.oracle != "symbols":
        how += f", then {method(under.depth, verdict, 'the output')}"
    if verdict.oracle == "results":
        literals = (JaxDialect(case, meaning).literal(arg).text for arg in step.args)
        how += f", as {code('main(' + ', '.join(literals) + ')')}"
    found = [Example(text, "mlir", method=how)]
    if verdict.kind in ("crash", "rejected") and len(inputs) == 1:
        found.insert(0, _alone(text, passes, taken, under.opt))
    return found


def _passes(entry: Instance) -> list[str]:
    """Those of the route that can have anything to do."""
    route = Route.of(entry)
    passes = ["inline"] if route.inlines else []
    if route.optimizes:
        passes.append(OPTIMIZER)
    if "matmul" in entry.ops:
        passes += [OUTLINER for _ in range(route.outlinings)]
    return passes


def _alone(module: str, passes: list[str], taken: tuple[str, ...], opt: str | None) -> Example:
    source = f"MODULE = {long_string(module)}"
    if opt:
        flags = [f"--{name}" for name in passes]
        run = f"subprocess.run({[opt, *flags]!r}, input=MODULE.encode()).returncode"
        command = command_line([Path(opt).name, "bug.mlir", *flags])
        script = f"import subprocess, sys\n{source}\nsys.exit({run})\n"
        return Example(module, "mlir", "bug.mlir", command, script)
    names = f"[{', '.join(map(string, taken))}]"
    call = f"enzyme_call.run_pass_pipeline({names}, MODULE, {string(','.join(passes))})"
    script = f"from enzyme_ad.jax import enzyme_call\n\n{source}\nprint({call}[1])\n"
    return Example(script, "python", "bug.py", "python bug.py", script)
