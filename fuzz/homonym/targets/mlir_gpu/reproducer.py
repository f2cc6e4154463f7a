"""`repro.py`: the stages up to the one that fails, and the one check that shows it."""

from pathlib import Path

from homonym.case.model import Call, Case
from homonym.case.reference import Meaning, leaves
from homonym.targets.interface import Conditions
from homonym.targets.mlir_gpu import pipeline, render
from homonym.targets.mlir_gpu.layout import unit_of, units
from homonym.targets.mlir_gpu.probe.tools import find_tools
from homonym.targets.script import values
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.launcher import docstring
from homonym.targets.script.values import string
from homonym_oracles.verdict import Verdict

_HERE = Path(__file__).parent
_EXCERPTS = Excerpts(
    _HERE / "helpers.py",
    *(_HERE / "probe" / f"{name}.py" for name in ("tools", "ir", "audit", "cubin", "runtime")),
)
_HOOK = "sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(2))"


def call_arguments(case: Case, meaning: Meaning, call: Call) -> str:
    """For `Host.call`."""
    function = case.functions[call.callee]
    dtype, (size,) = meaning.type_of(function, function.results[0])
    inputs = ", ".join(values.tensor(arg, string(arg.dtype)).text for arg in call.args)
    return f"{string(function.name)}, [{inputs}], {string(dtype)}, {size}"


def script(case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
    steps = _steps(case, meaning, verdict, under)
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
    constants.append(f"FLAGS = [{', '.join(map(string, pipeline.flags(case)))}]")
    if "LOWER" in main:
        constants += ["LOWER = [", *(f"    {string(name)}," for name in pipeline.LOWER), "]"]
    needs = _EXCERPTS.needed_by(main, _HOOK, without=frozenset(["OPT", "TRANSLATE", "FLAGS"]))
    needed = ["mlir-opt", *["mlir-translate"] * translates, *["ptxas"] * ("find_ptxas" in main)]
    usage = f"Usage: python repro.py [MLIR_OPT{' [MLIR_TRANSLATE]' * translates}]"
    blocks = [
        "\n".join([docstring(under, needed + needs.packages, usage), *needs.standard_imports]),
        "\n".join([_HOOK, *needs.other_imports]),  # The hook comes before any import that may fail.
        "\n".join(constants),
        f'SOURCE = r"""\n{render.module(case, meaning)}"""',
        *([f"exec({under.preload!r}, {{}})  # The preload."] if under.preload else []),
        *needs.definitions,
        main,
    ]
    return "\n\n".join(blocks) + "\n"


def _steps(case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> list[str]:
    stage, found = pipeline.failed_stage(verdict), units(case)
    outline = string(pipeline.passes(case, under.depth)["outlining"])
    step = case.steps[verdict.step]
    audits = verdict.oracle == "symbols" and not isinstance(step, Call)
    # A hang before any call names no stage, so all of them run.
    assembles = stage == "assembly" or not (stage or audits or isinstance(step, Call))
    if stage == "parsing":
        return ["opt(SOURCE)"]
    # Only the stage that failed can show the bug. Failing elsewhere, the script cannot tell.
    elsewhere = ", status=2" * (verdict.oracle != "outcome" or stage is not None)
    lines = []
    if audits or stage == "outlining" or not elsewhere:
        lines.append(f"{'before = ' * audits}opt(SOURCE, status=2)  # The input is valid.")
    if assembles and under.depth == "cubin":
        lines += ["if not find_ptxas():", '    raise FileNotFoundError("ptxas")']
    if stage == "outlining" and list(found) == [""]:
        return [*lines, f"opt(SOURCE, {outline})"]
    if stage == "outlining":
        inner = f'opt(outlined, "builtin.module({pipeline.OUTLINE})")  # Any nested launch left.'
        return [*lines, f"outlined = opt(SOURCE, {outline})", inner]
    whole = "outlined" if list(found) == [""] else "whole"
    lines.append(f"{whole} = opt(SOURCE, {outline}{elsewhere})")
    for name in [unit_of(case.functions[step.callee])] if isinstance(step, Call) else found:
        if name:
            lines.append(f"outlined = opt(unit(whole, {string(name)}), {outline}{elsewhere})")
        elif whole == "whole":
            lines.append("outlined = unit(whole)")
        if audits:
            before = "before" if whole == "outlined" else f"unit(before, {string(name)})"
            lines.append(f"expect(list(misbindings({before}, outlined)), [])")
        else:
            lines += _lowering(verdict, under.depth, assembles)
    if isinstance(step, Call):
        lines += _call(case, meaning, verdict, step)
    return lines


def _lowering(verdict: Verdict, depth: str, assembles: bool) -> list[str]:
    stage = pipeline.failed_stage(verdict)
    bitcode, assembly = (string(pipeline.binary_pass(s, depth)) for s in ("lowering", "assembly"))
    if stage == "lowering":
        return [f"opt(outlined, *LOWER, {bitcode})"]
    lines = []
    if stage != "assembly":
        elsewhere = ", status=2" * (verdict.oracle != "outcome")
        lines.append(f"lowered = opt(outlined, *LOWER, {bitcode}{elsewhere})")
        runs = not (stage or assembles)
        lines.append(
            f"host = Host(translate(lowered{elsewhere}))" if runs else "translate(lowered)"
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
        return [call, f"expect(host.launched == {meant}, True)  # Binaries and kernels."]
    (legal,) = leaves(meaning.results[verdict.step])
    lo, hi = (float(end[0][verdict.index]) for end in (legal.lo, legal.hi))
    element = f"result[{verdict.index[0]}].item()"
    check = f"expect({element}, {values.number(lo, legal.dtype)})"
    if lo != hi:
        check = f"expect({lo!r} <= {element} <= {hi!r}, True)"
    elif lo == 0 and legal.is_float:
        check = f"expect(repr({element}), {string(repr(lo))})"
    return [f"result = {call}", check]
