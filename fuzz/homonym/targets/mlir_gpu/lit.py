"""`repro.mlir`: a lit test that says what a correct compiler makes of the module.

Names are spelled out. One that is taken already is captured, since a fix must choose another.
"""

import itertools
import re
import shlex
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from homonym.case.model import Case
from homonym.programs.graph.meaning.reference import Meaning
from homonym.targets.interface import Conditions
from homonym.targets.mlir_gpu import pipeline, render
from homonym.targets.mlir_gpu.example import passes_to
from homonym.targets.mlir_gpu.probe.audit import LAUNCHES, USES, target
from homonym.targets.mlir_gpu.probe.ir import SYMBOL, MlirOp, parse
from homonym.targets.mlir_gpu.probe.tools import find_tools
from homonym.text import one_line
from homonym_oracles.verdict import Verdict

_ANY_SYMBOL = '("[^"]*"|[^ :("]+)'
# A definition under a captured name.
_RENAMED = r"CHECK: (func\.func|memref\.global) [^@]*@\[\[NAME"


@dataclass(frozen=True)
class Test:
    command: str
    checks: list[str]
    needs_script: bool = False  # The check lines are right, but do not show this bug.

    def text(self, title: str, source: str) -> str:
        runs = [f"// RUN: {self.command} | FileCheck %s"]
        if self.needs_script:
            runs.append("// RUN: %python %S/repro.py")
        # After a colon, lit and FileCheck would take some words for their own.
        comment = textwrap.indent(textwrap.fill(one_line(title).replace(":", ""), 96), "// ")
        checks = "\n".join(f"// {check}" for check in self.checks)
        return "\n\n".join(["\n".join(runs), comment, source.rstrip(), checks]) + "\n"


def lit_test(case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
    source, stage = render.module(case, meaning), pipeline.failed_stage(verdict)
    root = parse(source)
    outlining = Test(_command(case, root, "outlining", under), _launches(root))
    if stage in ("parsing", "outlining"):
        renaming = (
            t for t in candidates(case, root, under) if re.search(_RENAMED, "\n".join(t.checks))
        )
        return next(renaming, outlining).text(under.title, source)
    if stage and not _nested(root) and "has no kernel" not in verdict.actual:
        checks = (
            list(_host_checks(root))
            if stage == "translation"
            else _lowered(case, root, stage, under)
        )
        return Test(_command(case, root, stage, under), checks).text(under.title, source)
    if verdict.oracle != "outcome":
        for test in candidates(case, root, under):
            if failing := _up_to_its_failure(test, source, under):
                return failing.text(under.title, source)
    return replace(outlining, needs_script=True).text(under.title, source)


def plain_test(case: Case, source: str, verdict: Verdict, under: Conditions) -> str:
    """For a module of any form. It says only that a stage passes, and leaves more to the script."""
    root, stage = parse(source), pipeline.failed_stage(verdict)
    if (
        stage is None
        or "has no kernel" in verdict.actual
        or (_nested(root) and stage != "outlining")
    ):
        test = Test(_command(case, root, "outlining", under), ["CHECK: module"], needs_script=True)
    else:
        check = "CHECK: define" if stage == "translation" else "CHECK: module"
        test = Test(_command(case, root, stage, under), [check])
    return test.text(under.title, source)


def candidates(case: Case, root: MlirOp, under: Conditions) -> Iterator[Test]:
    """Each follows one launch, or one symbol from there, and passes on a correct compiler."""
    command = _command(case, root, "outlining", under)
    for module in (root, *_nested(root)):
        for checks in _Outlined(module).sections():
            yield Test(command, checks)
    if not _nested(root):
        yield Test(_command(case, root, "translation", under), list(_host_checks(root)))


def _up_to_its_failure(test: Test, source: str, under: Conditions) -> Test | None:
    """The test with no check after the one that fails. None if it passes, or cannot be run."""
    major = find_tools(under.opt).version.partition(".")[0]
    checker = shutil.which(f"FileCheck-{major}") or shutil.which("FileCheck")
    if checker is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input.mlir").write_text(source, "utf-8")
        Path(folder, "checks").write_text("\n".join(test.checks) + "\n", "utf-8")
        command = re.sub("%[s%]", lambda m: "input.mlir" if m[0] == "%s" else "%", test.command)
        shell = ["bash", "-c", f"{command} | {shlex.quote(checker)} checks"]
        try:
            done = subprocess.run(shell, cwd=folder, capture_output=True, timeout=under.seconds)
        except subprocess.TimeoutExpired:
            return None
    failure = re.search(rb"^checks:(\d+):\d+: error: CHECK", done.stderr, re.MULTILINE)
    if failure is None:
        return None
    # A CHECK-NOT reaches as far as the next check that must match.
    last = int(failure[1]) - 1
    while test.checks[last].startswith("CHECK-NOT"):
        last += 1
    return replace(test, checks=test.checks[: last + 1])


def _nested(root: MlirOp) -> list[MlirOp]:
    return [op for op in root.body if op.kind == "module"]


def _command(case: Case, root: MlirOp, stage: str, under: Conditions) -> str:
    tools = find_tools(under.opt)
    flags = [flag for flag in pipeline.flags(case) if flag.lstrip("-") in under.guilt.flags]
    passes = passes_to(case, stage, under)
    if _nested(root):  # An outliner may leave a nested module for a run of its own.
        passes.append(f"builtin.module({pipeline.OUTLINE})")
    option = f"--pass-pipeline='builtin.module({','.join(passes)})'"
    command = " ".join([_word(tools.opt), "%s", *flags, option])
    if stage == "translation":
        return f"{command} | {_word(tools.translate)} --mlir-to-llvmir"
    return command


def _word(path: str) -> str:
    return shlex.quote(path).replace("%", "%%")


def _literal(name: str, bare: str = r"[A-Za-z_][A-Za-z0-9_$.]*") -> str:
    """A pattern for a symbol as it is printed."""
    if re.fullmatch(bare, name):
        return f"@{name}"
    printed = re.sub(rb'[^ -~]|"', lambda match: b"\\%02X" % match[0][0], name.encode()).decode()
    return '@"' + re.sub(r"[{\[:]", lambda match: f"{{{{[{match[0]}]}}}}", printed) + '"'


def _hosts(module: MlirOp) -> list[MlirOp]:
    return [f for f in module.body if f.kind == "func" and any(o.kind in LAUNCHES for o in f.body)]


def _launches_in(module: MlirOp) -> list[tuple[MlirOp, MlirOp]]:
    """Each with its host, in the order in which they are outlined."""
    return [(host, op) for host in _hosts(module) for op in host.body if op.kind in LAUNCHES]


def _clause(launch: MlirOp, keyword: str) -> str | None:
    given = re.search(rf" {keyword}\(({SYMBOL})\)", launch.line)
    return MlirOp(given[1]).symbols[0] if given else None


def wanted(host: MlirOp, launch: MlirOp) -> tuple[str, str]:
    """The names of a launch's module and kernel, unless they are taken."""
    if launch.kind == "gpu.launch_func":
        return launch.symbols[0], launch.symbols[1]
    kernel = _clause(launch, "function") or f"{host.symbols[0]}_kernel"
    return _clause(launch, "module") or kernel, kernel


class _Names:
    """What a correct outliner must call things, in one host module."""

    def __init__(self, module: MlirOp) -> None:
        self.module = module
        self.wanted = {launch: wanted(host, launch) for host, launch in _launches_in(module)}

    def of_module(self, launch: MlirOp) -> str | None:
        name = self.wanted[launch][0]
        holder = self.module.members.get(name)
        if launch.kind == "gpu.launch_func" or _clause(launch, "module"):
            return name if holder is None or holder.kind == "gpu.module" else None
        rivals = sum(module == name for module, _ in self.wanted.values())
        return name if holder is None and rivals == 1 else None

    def of_member(self, launch: MlirOp, op: MlirOp) -> str | None:
        """Of the launch's kernel, or of something that it uses."""
        name = self.wanted[launch][1] if op.kind == "gpu.launch" else op.symbols[0]
        if op.kind != "gpu.launch" and op.module.kind == "gpu.module":
            return name  # It is there already.
        sharing = self.sharing(launch)
        holders = {other for other in sharing if self.wanted[other][1] == name}
        holders |= {
            used for other in sharing for used in _reached(other)[1:] if name in used.symbols[:1]
        }
        resident = self.module.members.get(self.wanted[launch][0])
        taken = resident is not None and resident.kind == "gpu.module" and name in resident.members
        return None if taken or holders - {op} else name

    def sharing(self, launch: MlirOp) -> list[MlirOp]:
        """The launches that are outlined into its module."""
        chosen = _clause(launch, "module") if launch.kind == "gpu.launch" else None
        if chosen is None:
            return [launch]
        outlined = (other for other in self.wanted if other.kind == "gpu.launch")
        return [other for other in outlined if _clause(other, "module") == chosen]


def _reached(launch: MlirOp) -> list[MlirOp]:
    """Its kernel, and then all that this uses."""
    found = [target(launch)]
    for op in found:
        found += [u for u in dict.fromkeys(map(target, _uses(op))) if u not in found]
    return found


def _uses(op: MlirOp) -> list[MlirOp]:
    return [use for use in op.body if use.kind in USES]


def _spelled(name: str | None) -> str:
    return _literal(name) if name else "@{{.+}}"


def _launches(root: MlirOp) -> list[str]:
    """Each launch has become one of a kernel."""
    checks = []
    for module in (root, *_nested(root)):
        names = _Names(module)
        for host in _hosts(module):
            checks.append(f"CHECK: func.func {_literal(host.symbols[0])}(")
            for launch in (op for op in host.body if op.kind in LAUNCHES):
                kernel = names.of_member(launch, target(launch))
                both = f"{_spelled(names.of_module(launch))}::{_spelled(kernel)}"
                checks.append(f"CHECK: gpu.launch_func {both} blocks")
    return checks or ["CHECK: module"]


def _lowered(case: Case, root: MlirOp, stage: str, under: Conditions) -> list[str]:
    names = _Names(root)
    if "to-binary" in passes_to(case, stage, under)[-1]:
        modules = dict.fromkeys(map(names.of_module, names.wanted))
        return [f"CHECK-DAG: gpu.binary {_spelled(name)} [#gpu.object" for name in modules]
    kernels = dict.fromkeys(names.of_member(launch, target(launch)) for launch in names.wanted)
    return [f"CHECK-DAG: llvm.func {_spelled(name)}(" for name in kernels]


class _Outlined:
    """Follows each launch to its kernel, and each symbol in there to its definition."""

    def __init__(self, module: MlirOp) -> None:
        self.module, self.names = module, _Names(module)
        self.counter = itertools.count(1)

    def sections(self) -> Iterator[list[str]]:
        start = []
        if self.module.symbols:
            start = [f"CHECK: module {_literal(self.module.symbols[0])} "]
        for host, launch in _launches_in(self.module):
            if launch.kind == "gpu.launch":
                yield from ([*start, *checks] for checks in self.launch(host, launch))

    def launch(self, host: MlirOp, launch: MlirOp) -> Iterator[list[str]]:
        module = self.names.of_module(launch)
        spellings = {
            op: _literal(name)
            for op in _reached(launch)
            if (name := self.names.of_member(launch, op))
        }
        if module:
            opening = [f"CHECK: gpu.module {_literal(module)} {{"]
        elif _clause(launch, "module"):
            return
        else:  # A module of its own follows its host.
            before = [op for op in host.body[: host.body.index(launch)] if op.kind in LAUNCHES]
            opening = [f"CHECK: func.func {_literal(host.symbols[0])}("]
            opening += ["CHECK: gpu.launch_func" for _ in before]
            opening.append(f"CHECK: gpu.launch_func @[[MODULE:{_ANY_SYMBOL}]]::")
            opening.append("CHECK: gpu.module @[[MODULE]] {")
        closing = self.closing(module)
        to_kernel = opening if launch in spellings else [*opening, *self.earlier_kernels(launch)]
        yield [*to_kernel, *self.definition(launch, dict(spellings))]
        for op in _reached(launch)[1:]:
            if op in spellings:
                yield [*opening, *self.definition(op, dict(spellings)), *closing]
            elif op in map(target, _uses(launch)):  # It is known only by the use of it.
                known = dict(spellings)
                kernel = self.definition(launch, known)
                use = next(line for line in kernel if known[op].removesuffix("]]") + ":" in line)
                use = re.sub(r"%\[\[V\d+\]\]", "%{{.+}}", use.partition(" = ")[2])
                yield [
                    *to_kernel,
                    kernel[0],
                    f"CHECK: {use}",
                    *self.definition(op, known),
                    *closing,
                ]

    def closing(self, module: str | None) -> list[str]:
        """What follows a given kernel module, so that no host's symbol passes for its own."""
        if module not in self.module.members:
            return []
        rest = self.module.body[self.module.body.index(self.module.members[module]) :]
        after = next(op for op in rest if op.kind in ("func", "memref.global"))
        head = re.split(SYMBOL, after.line)[0]
        return [f"CHECK: {head}{_literal(after.symbols[0])}{'(' if after.kind == 'func' else ' :'}"]

    def earlier_kernels(self, launch: MlirOp) -> list[str]:
        sharing = self.names.sharing(launch)
        count = sharing.index(launch)
        if (chosen := _clause(launch, "module")) in self.module.members:
            count += sum(op.kind == "gpu.func" for op in self.module.members[chosen].body)
        return ["CHECK: gpu.func" for _ in range(count)]

    def definition(self, op: MlirOp, names: dict[MlirOp, str]) -> list[str]:
        name = names.get(op, "@{{.+}}")
        if op.kind == "memref.global":
            before, after = re.split(SYMBOL, op.line)
            return [f"CHECK: {before}{name}{_numbers(after)}"]
        head = re.split(SYMBOL, op.line)[0] if op.kind == "func" else "gpu.func "
        lines = [f"CHECK: {head}{name}("]
        values: dict[str, str] = {}
        for inner in op.body:
            if not inner.kind.endswith("_id"):
                # An outlined kernel starts by asking for its ids and sizes.
                suffix = "" if len(lines) == 1 and op.kind != "func" else "-NEXT"
                lines.append(f"CHECK{suffix}: {self.pattern(inner, names, values)}")
        return lines

    def pattern(self, op: MlirOp, names: dict[MlirOp, str], values: dict[str, str]) -> str:
        def symbol(_: re.Match[str]) -> str:
            if target(op) in names:
                return names[target(op)]
            variable = f"NAME{next(self.counter)}"
            names[target(op)] = f"@[[{variable}]]"
            return f"@[[{variable}:{_ANY_SYMBOL}]]"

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


def _host_checks(root: MlirOp) -> Iterator[str]:
    """Each launch is made, and with none of the program's own globals for an argument."""
    bare = r"[A-Za-z_.-][A-Za-z0-9_.-]*"
    for host in _hosts(root):
        used = [target(op) for op in host.body if op.kind in USES]
        others = [op for op in root.body if op.kind == "memref.global" and op not in used]
        yield f"CHECK: define void {_literal(host.symbols[0], bare)}("
        for _ in (op for op in host.body if op.kind in LAUNCHES):
            for op in others:
                yield f"CHECK-NOT: ptr {_literal(op.symbols[0], bare)}{{{{[,)]}}}}"
            yield "CHECK: call void @mgpuLaunchKernel("
