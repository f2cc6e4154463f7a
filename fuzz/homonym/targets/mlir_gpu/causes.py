"""The causes that an experiment can tell apart in MLIR's GPU pipeline."""

import re
from collections.abc import Callable

from homonym.case.model import Case
from homonym.targets.interface import Cause
from homonym.targets.mlir_gpu.layout import units
from homonym.targets.mlir_gpu.pipeline import failed_stage
from homonym.targets.mlir_gpu.remedies import culprits, remedied
from homonym_oracles.evidence import Defined, Evidence
from homonym_oracles.symbols import misbindings
from homonym_oracles.verdict import Verdict

Predicate = Callable[[Verdict, Case, Evidence], bool]

_PTX_IDENTIFIER = re.compile(r"[A-Za-z][\w$]*|[_$][\w$]+", re.ASCII)


def _rejected_for(remedy: str, stage: str) -> Predicate:
    def explains(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
        return failed_stage(verdict) == stage and bool(culprits(remedied(case), remedy))

    return explains


def _resident_captures(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    stage = failed_stage(verdict)
    fits = stage == "outlining" if stage else any(misbindings(evidence))
    return fits and bool(culprits(remedied(case), "callees-unlike-residents"))


def _outlined_outwards(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    nested = any(name and unit.launches for name, unit in units(case).items())
    return nested and failed_stage(verdict) == "outlining"


def _host_global_taken(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    modules = [e.symbol for e in evidence if isinstance(e, Defined) and "gpu.module" in e.traits]
    names = [function.name for function in culprits(remedied(case), "names-unlike-host-globals")]
    taken = any(name.startswith(f"{module}_") for name in names for module in modules)
    return taken and failed_stage(verdict) in ("translation", None)


def _not_ptx(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    symbols = (e.symbol for e in evidence if isinstance(e, Defined) and e.subject)
    return failed_stage(verdict) == "assembly" and not all(map(_PTX_IDENTIFIER.fullmatch, symbols))


CAUSES = (
    Cause(
        "mlir-gpu-callee-named-like-kernel",
        "The outliner takes a function or global named like the kernel for the kernel itself",
        _rejected_for("callees-unlike-kernels", "outlining"),
        "callees-unlike-kernels",
    ),
    Cause(
        "mlir-gpu-shared-module-capture",
        "A symbol already in a launch's chosen module stands in for the host's of that name",
        _resident_captures,
        "callees-unlike-residents",
    ),
    Cause(
        "mlir-gpu-nested-module",
        "The outliner puts the kernels of a nested module into the outer one",
        _outlined_outwards,
        "inner-modules-first",
    ),
    Cause(
        "mlir-gpu-host-global-by-name",
        "A launch finds its binary and its kernel through host globals whose names a user can take",
        _host_global_taken,
        "names-unlike-host-globals",
    ),
    Cause(
        "mlir-gpu-ptx-identifier",
        "A symbol that is no identifier of PTX reaches the NVPTX back end as it is",
        _not_ptx,
        "ptx-identifiers",
    ),
    Cause(
        "mlir-gpu-workgroup-global",
        "Lowering names the global of a workgroup buffer without checking that the name is free",
        _rejected_for("names-unlike-workgroup-buffers", "lowering"),
        "names-unlike-workgroup-buffers",
    ),
    Cause(
        "mlir-gpu-c-wrapper",
        "Lowering to NVVM gives each device function a C wrapper, under a name that may be taken",
        _rejected_for("names-unlike-c-wrappers", "lowering"),
        "names-unlike-c-wrappers",
    ),
)
