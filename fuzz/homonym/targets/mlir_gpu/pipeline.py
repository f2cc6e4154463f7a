"""The stages of the pipeline, and which of them a verdict is about."""

import re

from homonym.case.model import Case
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


def binary_pass(stage: str, depth: str) -> str:
    """`lowering` stops at bitcode, which can run on the CPU."""
    form = "llvm" if stage == "lowering" else "bin" if depth == "cubin" else "isa"
    return f"gpu-module-to-binary{{format={form}}}"


def passes(case: Case, depth: str) -> dict[str, str]:
    """What mlir-opt runs on the outer module, by stage."""
    outlining = [f"builtin.module({OUTLINE})"] * ("inner-modules-first" in case.remedies)
    outlining += [OUTLINE] * (1 + ("outline-twice" in case.history.settings))
    lowerings = {s: ",".join([*LOWER, binary_pass(s, depth)]) for s in ("lowering", "assembly")}
    return {"outlining": ",".join(outlining), **lowerings}


def flags(case: Case) -> list[str]:
    return [] if "threaded" in case.history.settings else ["--mlir-disable-threading"]


def failed_stage(verdict: Verdict) -> str | None:
    """Where a tool failed. The probe puts this before anything that the tool said."""
    label = re.search(r": stage (\w+): ", verdict.actual)
    return label[1] if label and verdict.oracle == "outcome" else None
