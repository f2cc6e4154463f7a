"""A finding as a lit test, from the modules that went into and came out of the passes."""

import re
import shlex

from homonym.targets.enzyme.route import failed_pipeline
from homonym_oracles.evidence import Evidence, Shown
from homonym_oracles.verdict import Verdict

_TOOL = "enzymexlamlir-opt"
_HEADER = re.compile(r'\s*(func\.func (?:\w+ )?)@("(?:[^"\\]|\\.)*"|[^(]+)\(')


def lit_test(title: str, verdict: Verdict, evidence: Evidence, opt: str | None) -> str | None:
    """None where no run of a tool can show the verdict."""
    shown = [event for event in evidence if isinstance(event, Shown) and event.step <= verdict.step]
    if verdict.oracle == "outcome":
        if not failed_pipeline(evidence, verdict.step):
            return None
        runs, flags = [shown[-1:]], []
        checks = _keeps_its_entry(shown[-1].text)
    elif verdict.kind == "unstable-name":
        runs, flags = _compiles(shown), ["--split-input-file"]
        first = next(n for n, run in enumerate(runs) if run[0].step == verdict.sites[0].step)
        runs = [runs[first], *runs[:first], *runs[first + 1 :]]
        checks = _repeats_its_names(runs[0][-1].text, len(runs) - 1)
    else:
        runs, flags = _compiles(shown)[-1:], []
        checks = _differs_from(runs[0][-1].text)
    pipelines = [e.name.removeprefix("before ") for e in runs[-1] if e.name.startswith("before ")]
    flags += [f"--{name}" for pipeline in pipelines for name in pipeline.split(",") if name]
    tool = shlex.quote(opt).replace("%", "%%") if opt and opt.isprintable() else _TOOL
    head = f"// RUN: {tool} {' '.join(flags)} %s | FileCheck %s\n\n// {title}.\n"
    modules = "\n\n// -----\n\n".join(run[0].text.strip() for run in runs)
    return "\n".join([head, modules, "", *(f"// {check}" for check in checks), ""])


def _compiles(shown: list[Shown]) -> list[list[Shown]]:
    steps = dict.fromkeys(event.step for event in shown)
    return [[event for event in shown if event.step == step] for step in steps]


def _literal(text: str) -> str:
    """FileCheck reads `[[` and `{{` as patterns, even where they come from a name."""
    return re.sub(r"[\[{](?=[\[{])", lambda match: f"{{{{\\{match[0]}}}}}", text.strip())


def _keeps_its_entry(module: str) -> list[str]:
    """Whatever a pass does inside, the entry is still there, with its types."""
    checks = []
    for line in module.splitlines():
        if line.lstrip().startswith("func.func public "):
            checks.append(f"CHECK: {_literal(line.removesuffix('{'))}")
    return checks


def _repeats_its_names(output: str, splits: int) -> list[str]:
    headers = [match[1] for line in output.splitlines() if (match := _HEADER.match(line))]
    first = [f"CHECK: {head}@[[NAME{n}:[^(]+]](" for n, head in enumerate(headers)]
    again = [f"CHECK: {head}@[[NAME{n}]](" for n, head in enumerate(headers)]
    return [*first, *["CHECK: // {{-+$}}"] * splits, *again]


def _differs_from(output: str) -> list[str]:
    """Any right answer is acceptable, so all that is ruled out is this wrong one, as a whole."""
    lines = [_literal(line) for line in output.splitlines()[1:] if line.strip()]
    return [
        "The output must not be this one, which computes a wrong result.",
        "CHECK: module",
        "CHECK-NOT: " + "{{[[:space:]]+}}".join(lines),
    ]
