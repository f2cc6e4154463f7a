"""The probe proper: JAX's own, with a count of what becomes of each fusion."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from homonym.channel import emit, observing
from homonym.targets.jax import probe as jax_probe
from homonym.targets.jax.gpu import first_gpu
from homonym.targets.jax.reach import all_passes

from . import calls, compiled, device, graph, refusal, toolchain
from .compiled import compiled_hlo, fusions_given_to_cudnn, fusions_kept
from .graph import graph_counts
from .hlo import CannotEvaluate, HloInstruction, HloModule, backend_config, count_instructions
from .lowered import fusions_requested

PACKAGES = ("jax", "jaxlib", "jax_plugins")
_NAME = re.compile(r" ?%[-.\w]+")  # Of an instruction.


def describe(measures: bool = True) -> dict[str, Any]:
    depth, obstacle = toolchain.deepest()
    found: dict[str, Any] = {"version": jax.__version__, "depth": depth}
    found["deeper"] = f"No deeper, because {obstacle}" if obstacle else ""
    if measures and depth != "lowered":
        compile_ = device.compile_for_device if depth == "device" else compiled.compile_for_gpu
        found |= all_passes(lambda flags: compile_(abs, [np.ones(2, np.float32)], "triton", flags))
    return {**found, "most_lanes": first_gpu().most_jobs if depth == "device" else None}


def load() -> None:
    jax_probe.load()
    toolchain.warm()


def warm(measures: bool = True) -> None:
    load()
    jax_probe.warm(measures)
    jax_probe.wrap(jax.stages.Traced, "lower", _counting(_count_lowered))
    jax_probe.wrap(calls, "compile_for_gpu", _counting(_count_compiled))
    jax_probe.wrap(calls, "compile_for_device", _counting(_count_compiled))
    jax_probe.wrap(calls, "compile_graphs", _counting(_count_graphs))
    for depth in ("lowered", "compiled", "graphs"):
        jax_probe.wrap(calls, f"run_{depth}", _evaluate)


def switch(off: list[str], dumps: Path | None) -> None:
    def offering(original: Callable[..., Any], *args: Any) -> Any:
        flags = original(*args)
        emit("Offered", sort="flags", names=[f"{name}={value}" for name, value in flags.items()])
        return flags

    jax_probe.switch(off, dumps)
    if dumps:
        jax_probe.wrap(compiled, "gemm_options", offering)
        jax_probe.wrap(device, "gemm_options", offering)
        jax_probe.wrap(device, "only_backends", offering)
        jax_probe.wrap(graph, "only_backends", offering)


def is_refusal(error: BaseException) -> bool:
    return isinstance(error, CannotEvaluate) or refusal.is_refusal(error)


def _counting(count: Callable[[Any], dict[str, int]]) -> Callable[..., Any]:
    def wrapper(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        stage = original(*args, **kwargs)
        with observing():
            for name, number in count(stage).items():
                emit("Counted", name=name, count=number)
        return stage

    return wrapper


def _count_lowered(lowered: Any) -> dict[str, int]:
    text = lowered.compiler_ir("hlo").as_hlo_text()
    emit("Attached", name="repro.hlo", text=text)
    return {"fusions_requested": fusions_requested(text)}


def _note_epilogues(module: HloModule) -> None:
    def biases(op: HloInstruction) -> bool:
        return op.opcode == "custom-call" and "BIAS" in gemm(op).get("epilogue", "")

    def gemm(op: HloInstruction) -> dict[str, Any]:
        return backend_config(op, "gemm_backend_config")

    for name, test in {
        "gemms_with_bias": biases,
        "gemms_with_scale_and_bias": lambda op: biases(op) and gemm(op).get("alpha_real") != 1,
    }.items():
        if count := count_instructions(module, test):
            emit("Counted", name=name, count=count)


def _count_compiled(stage: Any) -> dict[str, int]:
    _note_epilogues(compiled_hlo(stage))
    return {
        "fusions_kept": fusions_kept(stage),
        "fusions_run_by_cudnn": fusions_given_to_cudnn(stage),
    }


def _count_graphs(program: Any) -> dict[str, int]:
    _note_epilogues(program.module)
    counts = graph_counts(program)
    return {
        "fusions_kept": counts["graphs"] + counts["declined"],
        "cudnn_graphs_evaluated": counts["graphs"],
        "cudnn_graphs_declined": counts["declined"],
        "fusions_run_by_cudnn": 0,
    }


def _evaluate(original: Callable[..., Any], *args: Any) -> Any:
    """Short of a device, the evaluator is Homonym's, and so is any error that it raises."""
    with observing():
        try:
            return original(*args)
        except CannotEvaluate as error:
            emit("Counted", name="calls_beyond_the_evaluator", count=1)
            emit("Counted", name=f"not evaluated: {_NAME.sub('', str(error)):.60}", count=1)
            refused = error
    raise refused
