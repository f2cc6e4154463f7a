"""`repro.mlir`: a lit test that says what a correct compiler makes of the module.

Generated names are captured and never spelled, so the test does not dictate how a fix renames.
"""

import itertools
import re
import shlex
import textwrap
from collections.abc import Iterator

from homonym.case.model import Case
from homonym.case.reference import Meaning
from homonym.targets.interface import Conditions
from homonym.targets.mlir_gpu import pipeline, render
from homonym.targets.mlir_gpu.causes import CAUSES
from homonym.targets.mlir_gpu.probe.audit import LAUNCHES, USES, target
from homonym.targets.mlir_gpu.probe.ir import SYMBOL, Op, parse
from homonym.targets.mlir_gpu.probe.tools import find_tools
from homonym_oracles.verdict import Verdict

_MEMBER = "{{^ *(gpu.func|func.func|memref.global) }}"
_ANY_SYMBOL = '("[^"]*"|[^ :("]+)'


def lit_test(case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
    source, tools = render.module(case, meaning), find_tools(under.opt)
    root, stage = parse(source), pipeline.failed_stage(verdict)
    passes = pipeline.passes(case, under.depth)
    nested = [op for op in root.body if op.kind == "module"]

    def opt(file: str, names: str) -> str:
        option = f"--pass-pipeline='builtin.module({names})'"
        return " ".join([_word(tools.opt), file, *pipeline.flags(case), option])

    outline = opt("%s", passes["outlining"])
    if nested:  # An outliner may leave a nested module for a run of its own.
        outline += " | " + opt("-", f"builtin.module({pipeline.OUTLINE})")
    sections = [s for module in (root, *nested) for s in _Outlined(module).sections()]
    runs = [
        f"{outline} > %t",
        f"cat {' '.join(['%t'] * len(sections))} | FileCheck %s --strict-whitespace",
    ]
    checks = ["// Each group below starts in a new copy of the output, so order does not matter."]
    checks += ("\n".join(section) for section in sections)
    if not nested and stage in ("lowering", "translation", None):
        translate = f"{_word(tools.translate)} --mlir-to-llvmir"
        lower = opt("%t", passes["lowering"])
        runs.append(f"{lower} | {translate} | FileCheck %s --check-prefix=HOST")
        checks.append("\n".join(_host_checks(root)))
    if not nested and stage == "assembly":
        runs.append(f"{opt('%t', passes['assembly'])} | FileCheck %s --check-prefix=BINARY")
        start = 'bin = "\\7FELF' if under.depth == "cubin" else 'assembly = "'
        checks.append(f"// BINARY: gpu.binary @{{{{.+}}}} {start}")
    # The lines above are known to show a failure of their own stages, and the known causes.
    explained = any(cause.title == under.title for cause in CAUSES)
    if not (stage in ("parsing", "outlining") or (explained and not nested)):
        runs.append("%python %S/repro.py")
    title = textwrap.indent(textwrap.fill(under.title.replace(":", ""), 96), "// ")
    head = "\n".join(f"// RUN: {run}" for run in runs)
    return "\n\n".join([title, head, source.rstrip(), *checks]) + "\n"


def _word(path: str) -> str:
    return shlex.quote(path).replace("%", "%%")


def _literal(name: str, bare: str = r"[A-Za-z_][A-Za-z0-9_$.]*") -> str:
    """A pattern for a symbol as it is printed."""
    if re.fullmatch(bare, name):
        return f"@{name}"
    printed = re.sub(rb'[^ -~]|"', lambda match: b"\\%02X" % match[0][0], name.encode()).decode()
    return '@"' + re.sub(r"[{\[:]", lambda match: f"{{{{[{match[0]}]}}}}", printed) + '"'


def _hosts(module: Op) -> list[Op]:
    return [f for f in module.body if f.kind == "func" and any(o.kind in LAUNCHES for o in f.body)]


class _Outlined:
    """Follows each launch to its kernel, and each symbol in there to its definition."""

    def __init__(self, module: Op) -> None:
        self.module = module
        self.counter = itertools.count(1)
        self.indent = "{{^" + "  " * (1 + len(module.symbols)) + "}}"  # That of its members.

    def sections(self) -> Iterator[list[str]]:
        start = []
        if self.module.symbols:
            start = [f"// CHECK: module {_literal(self.module.symbols[0])} "]
        for host in _hosts(self.module):
            launches = {next(self.counter): op for op in host.body if op.kind in LAUNCHES}
            yield [
                *start,
                f"// CHECK: {self.indent}func.func {_literal(host.symbols[0])}(",
                *(
                    f"// CHECK: gpu.launch_func{{{{ +}}}}@[[MODULE{n}:{_ANY_SYMBOL}]]"
                    f"::@[[KERNEL{n}:{_ANY_SYMBOL}]] blocks"
                    for n in launches
                ),
            ]
            for n, launch in launches.items():
                yield from ([*start, *lines] for lines in self.kernel(launch, n))

    def kernel(self, launch: Op, n: int) -> Iterator[list[str]]:
        module, end = f"// CHECK: gpu.module @[[MODULE{n}]] {{", self.indent + "}"
        names = {target(launch): f"KERNEL{n}"}
        pending = [target(launch)]
        for op in pending:
            uses = [target(use) for use in op.body if use.kind in USES]
            pending += (used for used in dict.fromkeys(uses) if used not in pending)
            yield [module, f"// CHECK-NOT: {end}", *self.definition(op, names)]
        if launch.kind == "gpu.launch" and " module(@" not in launch.line:
            yield [
                module,
                f"// CHECK-COUNT-{len(pending)}: {_MEMBER}",
                f"// CHECK-NOT: {_MEMBER}",
                f"// CHECK: {end}",
            ]

    def definition(self, op: Op, names: dict[Op, str]) -> list[str]:
        name = f"@[[{names[op]}]]"
        if op.kind == "memref.global":
            before, after = re.split(SYMBOL, op.line)
            return [f"// CHECK: {before}{name}{_numbers(after)}"]
        head = re.split(SYMBOL, op.line)[0] if op.kind == "func" else "gpu.func "
        lines = [f"// CHECK: {head}{name}("]
        values: dict[str, str] = {}
        for inner in op.body:
            if not inner.kind.endswith("_id"):
                # An outlined kernel starts by asking for its ids and sizes.
                suffix = "" if len(lines) == 1 and op.kind != "func" else "-NEXT"
                lines.append(f"// CHECK{suffix}: {self.pattern(inner, names, values)}")
        return lines

    def pattern(self, op: Op, names: dict[Op, str], values: dict[str, str]) -> str:
        def symbol(_: re.Match[str]) -> str:
            if target(op) in names:
                return f"@[[{names[target(op)]}]]"
            names[target(op)] = f"SYMBOL{next(self.counter)}"
            return f"@[[{names[target(op)]}:{_ANY_SYMBOL}]]"

        def value(match: re.Match[str]) -> str:
            if match.start() == 0:
                values[match[0]] = f"V{match[0][1:]}"
                return f"%[[{values[match[0]]}:[^ ]+]]"
            if match[0] in values:
                return f"%[[{values[match[0]]}]]"
            return "%{{[^ ]+}}" if match[0] in ("%tx", "%bx") else "%arg{{[0-9]+}}"

        line = _numbers(op.line.replace("gpu.terminator", "gpu.return"))
        return re.sub(r"%\w+", value, re.sub(SYMBOL, symbol, line))


def _numbers(line: str) -> str:
    """A float that needs more than seven digits is printed in a way of the printer's own."""
    return re.sub(r"-?\d\.\d{17}e[-+]\d+", "{{[^ ,]+}}", line)


def _host_checks(root: Op) -> Iterator[str]:
    """Each launch is made, and with none of the program's own globals for an argument."""
    bare = r"[A-Za-z_.-][A-Za-z0-9_.-]*"
    for host in _hosts(root):
        used = [target(op) for op in host.body if op.kind in USES]
        others = [op for op in root.body if op.kind == "memref.global" and op not in used]
        yield f"// HOST: define void {_literal(host.symbols[0], bare)}("
        for _ in (op for op in host.body if op.kind in LAUNCHES):
            for op in others:
                yield f"// HOST-NOT: ptr {_literal(op.symbols[0], bare)}{{{{[,)]}}}}"
            yield "// HOST: call void @mgpuLaunchKernel("
