"""`repro.py`: the stages up to the one that fails, and the one check that shows it."""

from collections.abc import Sequence
from pathlib import Path

from homonym.case import spelling as values
from homonym.case.model import Call, Case
from homonym.case.spelling import string
from homonym.programs.graph.meaning.reference import Meaning, leaves
from homonym.targets.interface import Conditions
from homonym.targets.mlir_gpu import pipeline, render
from homonym.targets.mlir_gpu.layout import unit_of, units
from homonym.targets.mlir_gpu.probe.tools import find_tools
from homonym.targets.script import launcher
from homonym.targets.script.checks import fail_if, repeated
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.intervals import in_bounds
from homonym_oracles.verdict import Verdict

_HERE = Path(__file__).parent
EXCERPTS = Excerpts(
    _HERE / "helpers.py",
    *(_HERE / "probe" / f"{name}.py" for name in ("tools", "ir", "audit", "cubin", "runtime")),
)


def call_arguments(case: Case, meaning: Meaning, call: Call) -> str:
    """For `HostCode.call`."""
    function = case.functions[call.callee]
    dtype, (size,) = meaning.type_of(function, function.results[0])
    inputs = ", ".join(values.tensor(arg, string(arg.dtype)).text for arg in call.args)
    return f"{string(function.name)}, [{inputs}], {string(dtype)}, {size}"


def script(case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
    step, source = case.steps[verdict.step], render.module(case, meaning)
    names, call = list(units(case)), []
    is_whole = names == [""]
    if isinstance(step, Call):
        names, call = [unit_of(case.functions[step.callee])], _call(case, meaning, verdict, step)
    return around(case, source, [] if is_whole else names, call, verdict, under)


def around(
    case: Case,
    source: str,
    parts: Sequence[str | int],
    call: list[str],
    verdict: Verdict,
    under: Conditions,
) -> str:
    """`parts` are the host modules to compile, if some are nested. `call` checks a failing call."""
    steps = _steps(case, parts, call, verdict, under)
    if verdict.aspect == "memory":
        steps.insert(0, f"limit_memory(mebibytes={under.megabytes})")
    if verdict.oracle == "outcome" and not pipeline.failed_stage(verdict):
        steps = [
            *values.block("def main()", steps),
            "",
            f"watch(main, seconds={under.seconds:.0f})",
        ]
    main, tools = "\n".join(steps), find_tools(under.opt)
    translates = "translate(" in main
    constants = [f"OPT = sys.argv[1] if len(sys.argv) > 1 else {string(tools.opt)}"]
    if translates:
        default = string(tools.translate)
        constants.append(f"TRANSLATE = sys.argv[2] if len(sys.argv) > 2 else {default}")
    flags = [*pipeline.flags(case), *([pipeline.NO_ALIASES] if case.original else [])]
    constants.append(f"FLAGS = [{', '.join(map(string, flags))}]")
    if "LOWER" in main:
        constants += ["LOWER = [", *(f"    {string(name)}," for name in pipeline.lower(case)), "]"]
    head = [launcher.hook()]  # It comes before any import that may fail.
    if under.runs > 1:
        again = '[sys.executable, *sys.argv], env=os.environ | {"ONE_RUN": "1"}'
        tries = launcher.tries(under.runs, [f"status = subprocess.call({again})"], "status")
        head += values.block('if "ONE_RUN" not in os.environ', tries)
    needs = EXCERPTS.needed_by(main, *head, without=frozenset(["OPT", "TRANSLATE", "FLAGS"]))
    needed = [Path(tools.opt).name, *([Path(tools.translate).name] if translates else [])]
    needed += needs.packages
    if "find_ptxas" in needs.names:
        needed.append("ptxas (as in nvidia-cuda-nvcc)")
    usage = f"Usage: python repro.py [MLIR_OPT{' [MLIR_TRANSLATE]' if translates else ''}]"
    blocks = [
        "\n".join([launcher.docstring(under, needed, usage), *needs.standard_imports]),
        "\n".join([*head, *needs.other_imports]),
        "\n".join(constants),
        f"SOURCE = {source!r}" if '"""' in source else f'SOURCE = r"""\n{source}"""',
        *([f"exec({under.preload!r}, {{}})  # The preload."] if under.preload else []),
        *needs.definitions,
        main,
    ]
    return "\n\n".join(blocks) + "\n"


def _steps(
    case: Case, parts: Sequence[str | int], call: list[str], verdict: Verdict, under: Conditions
) -> list[str]:
    stage = pipeline.failed_stage(verdict)
    outline = string(pipeline.passes(case, under.depth)["outlining"])
    audits = verdict.oracle == "symbols" and not call
    # A hang before any call names no stage, so all of them run.
    assembles = stage == "assembly" or not (stage or audits or call)
    if stage == "parsing":
        return ["opt(SOURCE)"]
    # Only the stage that failed can show the bug. Failing elsewhere, the script cannot tell.
    elsewhere = ", status=2" if verdict.oracle != "outcome" or stage is not None else ""
    lines = []
    if audits or stage == "outlining" or not elsewhere:
        lines.append(f"{'before = ' if audits else ''}opt(SOURCE, status=2)  # The input is valid.")
    if assembles and under.depth == "cubin":
        lines += ["if not find_ptxas():", '    raise FileNotFoundError("ptxas")']
    if stage == "outlining" and not parts:
        return [*lines, f"opt(SOURCE, {outline})"]
    if stage == "outlining":
        inner = f'opt(outlined, "builtin.module({pipeline.OUTLINE})")  # Any nested launch left.'
        return [*lines, f"outlined = opt(SOURCE, {outline})", inner]
    whole = "whole" if parts else "outlined"
    lines.append(f"{whole} = opt(SOURCE, {outline}{elsewhere})")
    for part in parts or [""]:
        which = string(part) if isinstance(part, str) else part
        if part:
            lines.append(f"outlined = opt(unit(whole, {which}), {outline}{elsewhere})")
        elif whole == "whole":
            lines.append("outlined = unit(whole)")
        if audits:
            before = "before" if whole == "outlined" else f"unit(before, {which})"
            lines.append(f"expect(list(misbindings({before}, outlined)), [])")
        else:
            lines += _lowering(verdict, under.depth, assembles)
    if call:
        lines += repeated(under.calls, call) if under.calls > 1 else call
    return lines


def _lowering(verdict: Verdict, depth: str, assembles: bool) -> list[str]:
    stage = pipeline.failed_stage(verdict)
    bitcode, assembly = (string(pipeline.binary_pass(s, depth)) for s in ("lowering", "assembly"))
    if stage == "lowering":
        return [f"opt(outlined, *LOWER, {bitcode})"]
    lines = []
    if stage != "assembly":
        elsewhere = ", status=2" if verdict.oracle != "outcome" else ""
        lines.append(f"lowered = opt(outlined, *LOWER, {bitcode}{elsewhere})")
        runs = not (stage or assembles)
        lines.append(
            f"host = HostCode(translate(lowered{elsewhere}))" if runs else "translate(lowered)"
        )
    if assembles:
        lines += [f"assembled = opt(outlined, *LOWER, {assembly})", "translate(assembled)"]
        if "has no kernel" in verdict.actual:
            lines.append("expect(list(missing_kernels(assembled)), [])")
    return lines


def _call(case: Case, meaning: Meaning, verdict: Verdict, step: Call) -> list[str]:
    call = f"host.call({call_arguments(case, meaning, step)})"
    if verdict.oracle == "outcome":
        return [call]
    if verdict.oracle == "symbols":
        meant = f"meant_launches(outlined, lowered, {string(case.functions[step.callee].name)})"
        check = fail_if(f"host.launched != {meant}", "each launch's own kernel", "another")
        return [call, *check.split("\n")]
    (legal,) = leaves(meaning.results[verdict.step])
    check = in_bounds(f"result[{verdict.index[0]}]", legal, verdict)
    return [f"result = {call}", *check.split("\n")]
