"""The probe for a user's own module, which the pipeline may have good reason to refuse.

As a rule, a failure is the compiler's fault only if a *control* gets past that stage: the same
module under plain and distinct names, with its inner modules outlined first.
"""

from __future__ import annotations

import re
import subprocess
from collections.abc import Sequence
from typing import Any

from homonym.channel import emit, observing, state

from . import audit, ir
from .observe import TOOLS, CompiledFile, CompileError, Unit, report_bindings, translated
from .runtime import results

_LOWERED = re.compile(r"(llvm|nvvm)\..*|gpu\.(module|launch_func)|module|unrealized\w+|[^a-z].*")
# The dialects that the pipeline has passes for. The printer leaves `func.` out.
_TAKEN = re.compile(
    r"(affine|arith|cf|complex|gpu|index|linalg|llvm|math|memref|nvvm|scf|ub|vector)\..*|[^.]*"
)
_MOST_NAMED = 5


class Declined(CompileError):
    """The pipeline is not meant for this module, so no tool was asked."""


class OwnFile(CompiledFile):
    printing = ("--mlir-print-local-scope",)

    def __init__(
        self,
        source: str,
        units: Sequence[Unit],
        passes: dict[str, str],
        flags: list[str],
        control: tuple[str, str],
    ) -> None:
        """`control` is a module, and the passes that outline it."""
        self._control = control
        self._failing: Unit = 0
        self.is_bound_as_meant = True
        super().__init__(source, units, passes, flags)

    def run(self, unit: Unit, name: str, args: list[Any], returns: str) -> Any:
        with observing():
            host = self._host(unit)
            found = results(host, name, args, returns)
            emit("Counted", name="launches", count=len(host.launched))
        return found

    def _compile(self, source: str, units: Sequence[Unit]) -> None:
        """All is audited before any of it is lowered, which may well be refused."""
        emit("Counted", name="modules", count=1)
        before = self._opt("parsing", source)
        emit("Counted", name="modules_verified", count=1)
        _check_scope(ir.parse(before))
        whole = self._opt("outlining", source)
        outlined = {}
        for unit in units:
            self._failing = unit
            outlined[unit] = self._outlined(whole, unit)
            given = ir.unit(before, unit)
            report_bindings(ir.parse(given), ir.parse(outlined[unit]), unit)
            if any(audit.misbindings(given, outlined[unit])):
                self.is_bound_as_meant = False
        for unit, text in outlined.items():
            self._failing = unit
            if re.search(r"#\w+\.target<.*\b(link|flags) = ", text):
                raise Declined("lowering", "a target has files to link, or flags for its tools")
            self._finish(unit, text, self._opt("lowering", text))

    def _outlined(self, whole: str, unit: Unit) -> str:
        text = ir.unit(whole, unit)
        return self._opt("outlining", text) if unit else text

    def _excuse(self, error: CompileError, source: str) -> str:
        said = _gist(error.complaint)
        if error.stage == "parsing":
            return f"the module is not valid: {said}"
        if isinstance(error, Declined):
            return said
        # No valid module may crash a pass. But LLVM's back end aborts on what a chip lacks.
        if error.status != 1 and error.stage != "assembly":
            return ""
        # Nor may a kernel get lost, unless the module has lowered it for some other GPU already.
        if " has no kernel " in error.complaint and "gpu.kernel" not in source:
            return ""
        state.options["traced"] = False
        if error.stage == "outlining" and not self._failing and self._writes_invalid_ir(source):
            return ""
        module, outlining = self._control
        self._passes = {**self._passes, "outlining": outlining}
        outlined = ""
        try:
            outlined = self._outlined(self._opt("outlining", module), self._failing)
            if error.stage == "assembly":
                self._assembled(outlined)
            elif error.stage != "outlining":
                lowered = self._opt("lowering", outlined)
                if error.stage == "translation":
                    translated("translation", lowered)
        except CompileError:
            if outlined and (left := self._not_lowered(outlined)):
                return f"the pipeline cannot lower {', '.join(left[:_MOST_NAMED])}"
            return f"under plain names too, it fails in {error.stage}: {said}"
        return ""

    def _writes_invalid_ir(self, source: str) -> bool:
        """Whether the outliner took the module without complaint, knowing each op in it."""
        option = f"--pass-pipeline=builtin.module({self._passes['outlining']})"
        command = [TOOLS.opt, "--verify-each=false", option]
        return not subprocess.run(command, input=source.encode(), capture_output=True).returncode

    def _not_lowered(self, outlined: str) -> list[str]:
        """A tool may well complain of a cast, and not of the op that it was left there for."""
        self._passes["converting"] = self._passes["lowering"].rpartition(",")[0]
        try:
            text, fine = self._opt("converting", outlined), _LOWERED
        except CompileError:
            text, fine = outlined, _TAKEN
        kinds = dict.fromkeys(op.kind for op in ir.parse(text).walk())
        return [kind for kind in kinds if kind and not fine.fullmatch(kind)]


def _gist(complaint: str) -> str:
    """Its first line, or the log that this announces, less places in text that nobody sees."""
    first, _, rest = complaint.partition("\n")
    if first.endswith("Log:"):
        first = rest.partition("\n")[0]
    return re.sub(r"<stdin>:\d+:\d+: |/\S+\.ptx,? ?", "", first)


def _check_scope(module: ir.MlirOp) -> None:
    for op in module.walk():
        if op.kind == "gpu.binary":
            raise Declined("lowering", "a gpu.binary is compiled already")
        if op.kind in ("gpu.launch", "gpu.module"):
            reached = audit.follow(op, op, op, set()) if op.kind == "gpu.launch" else ()
            inside = (inner for root in (op, *(b.found for b in reached)) for inner in root.walk())
            for inner in inside:
                if inner.kind in audit.LAUNCHES and inner is not op:
                    raise Declined("lowering", f"{inner.kind} cannot be lowered inside a kernel")
