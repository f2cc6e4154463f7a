"""The probe: takes a module through the pipeline, and reports what each stage made of it.

Every stage is a process of its own, so an abort ends only its own case.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from homonym.channel import emit, observing, state

from . import audit, cubin, ir
from .runtime import HostCode
from .tools import find_ptxas, find_tools, fingerprint

PACKAGES = ()
TOOLS = find_tools(os.environ.get("HOMONYM_OPT"))
PTXAS = find_ptxas()
Unit = str | int  # A host module, as `ir.unit` takes it.

_NAMED_LAUNCH = """func.func @f(%n: index) {
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n)
      threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) module(@m) function(@k) { gpu.terminator }
  return
}"""


class CompileError(Exception):
    def __init__(self, stage: str, complaint: str, status: int = 1) -> None:
        super().__init__(f"stage {stage}: {complaint}")
        self.stage, self.complaint, self.status = stage, complaint, status


class UnsupportedError(Exception):
    """This version of the dialect cannot say what the case needs."""


def describe() -> dict[str, str]:
    install = f"uv pip install --python {sys.executable} nvidia-cuda-nvcc"
    return {
        "version": TOOLS.version,
        "depth": "cubin" if PTXAS else "ptx",
        "deeper": "" if PTXAS else f"there is no ptxas, so PTX is not assembled: {install}",
        "fingerprint": fingerprint([TOOLS.opt, TOOLS.translate, *filter(None, [PTXAS])]),
    }


def warm() -> None:
    _names_launches()


def switch(off: list[str], dumps: Path | None) -> None:
    """Every pass is needed to get code that runs, so only flags can go."""
    if dumps:
        del os.environ["LLVM_DISABLE_SYMBOLIZATION"]


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, UnsupportedError)


@functools.cache
def _names_launches() -> bool:
    done = subprocess.run([TOOLS.opt], input=_NAMED_LAUNCH.encode(), capture_output=True)
    return done.returncode == 0


class CompiledFile:
    """A compiled file. `passes` has the pipeline of each stage, and `units` its host modules."""

    printing: tuple[str, ...] = ()  # Flags that only change how the output is spelled.

    def __init__(
        self, source: str, units: Sequence[Unit], passes: dict[str, str], flags: list[str]
    ) -> None:
        self._passes = passes
        self._flags = [flag for flag in flags if flag not in state.options["off"]]
        if state.options["traced"]:
            emit("Offered", sort="flags", names=[flag.removeprefix("--") for flag in flags])
        self._units: dict[Unit, tuple[str, str, str]] = {}
        self._hosts: dict[Unit, HostCode] = {}
        named = (op for op in map(ir.MlirOp, map(str.strip, source.splitlines())) if op.symbols)
        if any(op.kind == "gpu.launch" for op in named) and not _names_launches():
            raise UnsupportedError(f"a launch cannot name its module or kernel in {TOOLS.version}")
        with observing():
            try:
                self._compile(source, units)
                return
            except CompileError as error:
                failure, excuse = error, self._excuse(error, source)
        if excuse:
            raise UnsupportedError(excuse)
        emit("Noted", trait=f"failed-in-{failure.stage}")
        if failure.status == 1:
            raise failure
        emit("Ended", status=failure.status, detail=str(failure)[:1000])
        emit("Finished")
        os._exit(0)

    def call(self, unit: str, name: str, inputs: list[Any], dtype: str, size: int) -> Any:
        with observing():
            outlined, lowered, _ = self._units[unit]
            host = self._host(unit)
            result = host.call(name, inputs, dtype, size)
            modules = {binary: module for module, binary in audit.binaries(lowered).items()}
            meant = audit.meant_launches(outlined, lowered, name) if host.launched else []
            for wanted, got in zip(meant, host.launched, strict=False):
                if got:
                    label = f"@{got[1]} in the binary of @{modules.get(got[0])}"
                    where = f"host {unit}"
                    _bind(f"@{name}", label, got[1], _digest(got), [_digest(wanted)], where)
            emit("Counted", name="launches", count=len(host.launched))
        return result

    def _host(self, unit: Unit) -> HostCode:
        if unit not in self._hosts:
            self._hosts = {
                unit: HostCode(self._units[unit][2])
            }  # The stand-in serves one at a time.
        return self._hosts[unit]

    def _excuse(self, error: CompileError, source: str) -> str:
        """Why a failure is no fault of the compiler's. A generated module has no such reason."""
        if error.stage == "parsing" and error.status == 1:
            raise AssertionError(f"Homonym wrote an invalid module:\n{source}") from error
        return ""

    def _compile(self, source: str, units: Sequence[Unit]) -> None:
        emit("Counted", name="modules", count=1)
        before = self._opt("parsing", source)
        emit("Counted", name="modules_verified", count=1)
        whole = self._opt("outlining", source)
        for unit in units:
            outlined = whole if units == [""] else ir.unit(whole, unit)
            if unit:  # An outliner may leave a nested module for a run of its own.
                outlined = self._opt("outlining", outlined)
            lowered = self._opt("lowering", outlined)  # First, since the audit needs valid IR.
            report_bindings(ir.parse(ir.unit(before, unit)), ir.parse(outlined), unit)
            self._finish(unit, outlined, lowered)

    def _finish(self, unit: Unit, outlined: str, lowered: str) -> None:
        host_ir = translated("translation", lowered)
        _report_names(lowered, host_ir, unit)
        assembled = self._assembled(outlined)
        if PTXAS:
            emit("Counted", name="cubins", count=len(audit.binaries(assembled)))
        self._units[unit] = (outlined, lowered, host_ir)

    def _assembled(self, outlined: str) -> str:
        assembled = self._opt("assembly", outlined)
        translated("assembly", assembled)
        if PTXAS and (complaint := next(cubin.missing_kernels(assembled), None)):
            raise CompileError("assembly", complaint)
        return assembled

    def _opt(self, stage: str, text: str) -> str:
        """A traced run gives each pass a process, to show the one that fails."""
        pipelines = [self._passes.get(stage, "")]
        if state.options["traced"] and stage in ("lowering", "assembly"):
            pipelines = _one_by_one(pipelines[0])
        for pipeline in pipelines:
            option = f"--pass-pipeline=builtin.module({pipeline})"
            text = _run(stage, [TOOLS.opt, *self._flags, *self.printing, option], text)
        return text


def translated(stage: str, text: str) -> str:
    return _run(stage, [TOOLS.translate, "--mlir-to-llvmir"], text)


def _one_by_one(pipeline: str) -> list[str]:
    found = []
    for anchor, inner in re.findall(r"(?:([\w.]+)\()?((?<=\()[^)]*|[^,()]+)", pipeline):
        found += [f"{anchor}({name})" if anchor else name for name in inner.split(",")]
    return found


def _run(stage: str, command: list[str], text: str) -> str:
    passes = re.findall(r"\w+(?:-\w+)+(?=[,){]|$)", command[-1])
    shown = state.options["traced"] and passes
    if shown:
        emit("Shown", name=f"before {passes[-1]}", text=text)
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    if done.returncode:
        complaint = done.stderr.decode(errors="replace")
        if done.returncode != 1:
            print(complaint, file=sys.stderr, flush=True)  # With its stack.
        reading = [TOOLS.opt, "--allow-unregistered-dialect"]
        if shown and subprocess.run(reading, input=text.encode(), capture_output=True).returncode:
            emit("Noted", trait="invalid-input")
        message = complaint.partition("PLEASE submit")[0].strip()
        raise CompileError(stage, message or "no message", done.returncode)
    if shown:
        emit("Shown", name=f"after {passes[-1]}", text=done.stdout.decode())
    return done.stdout.decode()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _subject(label: str, construction: str = "") -> dict[str, str]:
    return {"construction": construction, "signature": "", "label": label, "expression": ""}


def _bind(user: str, label: str, symbol: str, body: str, meant: list[str], where: str) -> None:
    scope = f"{where}: {label}"
    emit("Defined", symbol=symbol, body=body, subject=_subject(label, body), scope=scope)
    emit("Bound", subject=_subject(user), symbol=symbol, meant=meant, scope=scope)


def report_bindings(before: ir.MlirOp, after: ir.MlirOp, unit: Unit) -> None:
    for name in after.members:
        emit("Defined", symbol=name, body="", scope=f"module {unit}")
    for user, found, meant in audit.bindings(before, after):
        symbol, owner = found.symbols[0], found.module.symbols[0]
        label = f"@{owner}::@{symbol}"
        if meant is None:
            label += ", which nothing uses"
        wanted = [_digest(audit.essence(meant))] if meant else []
        body = _digest(audit.essence(found))
        _bind(f"@{user.symbols[0]}", label, symbol, body, wanted, f"module {unit}")


def _report_names(lowered: str, host_ir: str, unit: Unit) -> None:
    """All that the host code and the binaries define, for name feedback."""
    try:
        modules = {"": llvm.parse_assembly(host_ir)}
        modules |= {name: llvm.parse_bitcode(b) for name, b in audit.binaries(lowered).items()}
    except RuntimeError as error:
        raise RuntimeError(
            f"llvmlite, on LLVM {llvm.llvm_version_info[0]}, cannot read what LLVM "
            f"{TOOLS.version} wrote: pip install --upgrade llvmlite numba"
        ) from error
    for owner, module in modules.items():
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and not value.name.startswith("llvm."):
                emit("Defined", symbol=value.name, body="", scope=f"llvm {unit}: {owner}")
