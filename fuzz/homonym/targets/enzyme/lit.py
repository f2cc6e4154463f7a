"""A finding as a lit test, from the modules that went into and came out of the passes."""

import itertools
import re
import shlex
from collections.abc import Iterator

from homonym.targets import ir
from homonym.targets.enzyme.example import OPTIMIZER, OUTLINER
from homonym.targets.enzyme.route import failed_pipeline
from homonym.text import one_line
from homonym_oracles.evidence import Evidence, Shown
from homonym_oracles.verdict import Verdict

_TOOL = "enzymexlamlir-opt"
_HEADER = re.compile(r'\s*(func\.func (?:\w+ )?)@("(?:[^"\\]|\\.)*"|[^(]+)\(')
_OPERATION = re.compile(r'\s*(%\w+)(?::\d+)? = "?(stablehlo\.\w+)"?(.*)')
_FUSION = "stablehlo.custom_call @__cudnn$fusion("
_SPLIT = "CHECK: // {{-+$}}"
# A right optimizer may leave the failing module alone, so this one shows that it has run.
_SURE_TO_CHANGE = """\
// The optimizer has to remove this addition.
func.func public @main(%arg0: tensor<i32>) -> tensor<i32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0 = stablehlo.add %arg0, %zero : tensor<i32>
  return %0 : tensor<i32>
}"""


def lit_test(title: str, verdict: Verdict, evidence: Evidence, opt: str | None) -> str | None:
    """None where no run of a tool can show the verdict."""
    shown = [event for event in evidence if isinstance(event, Shown) and event.step <= verdict.step]
    if verdict.oracle == "outcome":
        if not failed_pipeline(evidence, verdict.step):
            return None
        runs, passes = [shown[-1:]], _passes(shown[-1:])
        checks = _keeps_its_entry(ir.tidy(shown[-1].text))
        if OUTLINER in passes:
            checks.append(f"CHECK-DAG: {_FUSION}")
    elif verdict.kind == "unstable-name":
        runs = _compiles(shown)
        passes = _passes(runs[-1])
        first = next(n for n, run in enumerate(runs) if run[0].step == verdict.sites[0].step)
        runs = [runs[first], *runs[:first], *runs[first + 1 :]]
        checks = _repeats_its_names(runs[0][0].text, runs[0][-1].text, len(runs) - 1)
    else:
        runs = _compiles(shown)[-1:]
        passes = _passes(runs[0])
        checks = _undoes_the_change(ir.tidy(runs[0][0].text), ir.tidy(runs[0][-1].text))
    if not checks or not passes:
        return None
    modules = [ir.tidy(run[0].text) for run in runs]
    if OPTIMIZER in passes and OUTLINER not in passes and len(modules) == 1:
        modules.append(_SURE_TO_CHANGE)
        checks += [_SPLIT, "CHECK: @main(", "CHECK-NEXT: return %arg0"]
    flags = ["--split-input-file"] if len(modules) > 1 else []
    flags += [f"--{name}" for name in passes]
    tool = shlex.quote(opt).replace("%", "%%") if opt and opt.isprintable() else _TOOL
    comment = one_line(title).replace(":", "")  # Or lit and FileCheck might take a word for theirs.
    head = f"// RUN: {tool} {' '.join(flags)} %s | FileCheck %s\n\n// {comment}.\n"
    source = "\n\n// -----\n\n".join(modules)
    return "\n".join([head, source, "", *(f"// {check}" for check in checks), ""])


def _passes(run: list[Shown]) -> list[str]:
    """Those that failed or changed the module."""
    passes: list[str] = []
    for before, after in itertools.zip_longest(run[::2], run[1::2]):
        if after is None or ir.tidy(before.text) != ir.tidy(after.text):
            passes += filter(None, before.name.removeprefix("before ").split(","))
    return passes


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
            checks.append(f"CHECK-DAG: {_literal(line.removesuffix('{'))}")
    return checks


def _repeats_its_names(source: str, output: str, splits: int) -> list[str]:
    """A new name may have any numbers, but the same ones each time."""
    given = {match[2] for line in source.splitlines() if (match := _HEADER.match(line))}
    first, again = [], []
    for n, match in enumerate(filter(None, map(_HEADER.match, output.splitlines()))):
        head, name = match.groups()
        if name in given or not re.fullmatch(r"\w+", name):
            first.append(f"CHECK: {head}@{_literal(name)}(")
            again.append(first[-1])
        else:
            first.append(f"CHECK: {head}@[[NAME{n}:{re.sub('[0-9]+', '[0-9]*', name)}]](")
            again.append(f"CHECK: {head}@[[NAME{n}]](")
    return [*first, *(_SPLIT for _ in range(splits)), *again]


def _undoes_the_change(source: str, output: str) -> list[str]:
    """In a minimal case, what is wrong is the last op that went, or else the last that came."""
    before, after = list(_operations(source)), list(_operations(output))
    outlined = [f"CHECK-DAG: {_FUSION}"] if _FUSION in output else []
    lost = {op for op, *_ in before} - {op for op, *_ in after}
    for op, _, _, line in reversed(before):
        if op in lost:
            return [*outlined, f"CHECK-DAG: = {_literal(''.join(line.partition('%')[:2]))}"]
    known = {(op, operands) for op, operands, *_ in before}
    for op, operands, header, line in reversed(after):
        if (op, operands) not in known:
            function = re.sub(r"(?<=_dot_)\d+", "{{[0-9]+}}", _literal(header))
            return [f"CHECK: {function}", f"CHECK-NOT: {_literal(line)}", "CHECK: return"]
    return []


def _operations(module: str) -> Iterator[tuple[str, str, str, str]]:
    """Each op that computes, what it takes, the start of its function, and its own text."""
    header, makers = "", dict[str, str]()
    for line in module.splitlines():
        if function := _HEADER.match(line):
            header, makers = function[0].strip(), {}
        elif (match := _OPERATION.match(line)) and _FUSION not in line:
            value, op, rest = match.groups()
            yield op, _by_maker(rest, makers), header, line.partition(" = ")[2]
            makers[value] = op


def _by_maker(operands: str, makers: dict[str, str]) -> str:
    """The same wherever an op is moved to, as far as one function can tell."""
    return re.sub(r"%\w+", lambda value: makers.get(value[0], "%"), operands)
