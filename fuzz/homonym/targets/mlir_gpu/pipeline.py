"""The stages of the pipeline, and which of them a verdict is about."""

import re

from homonym.case.model import Case
from homonym.targets.mlir_gpu.probe.ir import MlirOp, parse
from homonym_oracles.verdict import Verdict

STAGES = ("parsing", "outlining", "lowering", "translation", "assembly")
SETTINGS = (("outline-twice",), ("threaded",))
OUTLINE = "gpu-kernel-outlining"
LOWER = (
    "nvvm-attach-target{chip=sm_80}",
    "gpu.module(convert-gpu-to-nvvm,reconcile-unrealized-casts)",
    "gpu-to-llvm",
    "reconcile-unrealized-casts",
)
# A user's module gets those of these passes that it has ops for, in this order.
_PREPARING = {
    "convert-linalg-to-loops": r"linalg\.",
    "expand-strided-metadata": r"memref\.(subview|expand_shape|collapse_shape)",
    "lower-affine": r"affine\.|linalg\.|memref\.(subview|expand_shape|collapse_shape)",
    "convert-scf-to-cf": r"scf\.|affine\.|linalg\.",
    "func.func(gpu-async-region)": r"gpu\.(alloc|dealloc|memcpy|memset) (?!async)",
}
UNREGISTERED = "--allow-unregistered-dialect"  # Lit tests are full of made-up ops.
NO_ALIASES = "--mlir-print-local-scope"  # Each line then says all that it means.


def binary_pass(stage: str, depth: str) -> str:
    """`lowering` stops at bitcode, which can run on the CPU."""
    form = "llvm" if stage == "lowering" else "bin" if depth == "cubin" else "isa"
    return f"gpu-module-to-binary{{format={form}}}"


def lower(case: Case) -> list[str]:
    """The passes between outlining and binaries."""
    return [*(name for name, ops in _PREPARING.items() if re.search(ops, case.original)), *LOWER]


def passes(case: Case, depth: str) -> dict[str, str]:
    """What mlir-opt runs on the outer module, by stage."""
    outlining = [OUTLINE, OUTLINE] if "outline-twice" in case.history.settings else [OUTLINE]
    if "inner-modules-first" in case.patches:
        inner = OUTLINE
        for _ in range(_nesting(parse(case.original)) - 1 if case.original else 0):
            inner = f"builtin.module({inner}),{OUTLINE}"
        outlining.insert(0, f"builtin.module({inner})")
    stages = ("lowering", "assembly")
    lowerings = {stage: ",".join([*lower(case), binary_pass(stage, depth)]) for stage in stages}
    return {"outlining": ",".join(outlining), **lowerings}


def _nesting(module: MlirOp) -> int:
    return max((1 + _nesting(op) for op in module.body if op.kind == "module"), default=0)


def flags(case: Case) -> list[str]:
    found = [] if "threaded" in case.history.settings else ["--mlir-disable-threading"]
    return [*found, UNREGISTERED] if case.original else found


def failed_stage(verdict: Verdict) -> str | None:
    """Where a tool failed. The probe puts this before anything that the tool said."""
    label = re.search(r": stage (\w+): ", verdict.actual)
    return label[1] if label and verdict.oracle == "outcome" else None
