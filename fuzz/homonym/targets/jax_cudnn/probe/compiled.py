"""Depth `compiled`: the whole XLA:GPU pipeline, through ptxas, for an H100 that is not there."""

import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jax.experimental import topologies

from .arrays import Array
from .hlo import HloInstruction, HloModule, backend_config, count_instructions, read_hlo
from .interpreter import run_hlo
from .lowered import hoisted_constants, lower
from .options import CompilerOptions, gemm_options

H100_TARGET = """
platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info { major: 9 minor: 19 }
gpu_device_info {
  name: "NVIDIA H100 80GB HBM3" cuda_compute_capability { major: 9 }
  driver_version: "13.0.0" dnn_version: "9.19.0"
  core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  thread_dim_limit_x: 1024 thread_dim_limit_y: 1024 thread_dim_limit_z: 64
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472 l2_cache_size: 52428800
  device_memory_size: 84942979072 memory_bandwidth: 3352320000000
}
"""


def wheel_cuda_root() -> str:
    """The folder where NVIDIA's wheels put ptxas and libdevice."""
    for folder in sys.path:
        for root in sorted(Path(folder).glob("nvidia/cu*")):
            if (root / "bin/ptxas").exists() and (root / "nvvm/libdevice").exists():
                return str(root)
    raise FileNotFoundError("no NVIDIA wheel provides ptxas and libdevice")


def absent_h100() -> Any:
    return topologies.get_topology_desc(
        platform="cuda", target_config=H100_TARGET, topology="1x1x1"
    ).devices[0]


def compile_lowered(lowered: Any, backend: str, options: CompilerOptions | None) -> Any:
    cuda_root = {"xla_gpu_cuda_data_dir": wheel_cuda_root()}
    return lowered.compile({**cuda_root, **gemm_options(backend), **(options or {})})


def compile_for_gpu(
    fn: Callable[..., Any],
    args: Sequence[Array],
    backend: str,
    options: CompilerOptions | None = None,
) -> Any:
    """`options` override the back end's. With no device, XLA never chooses cuDNN."""
    return compile_lowered(lower(fn, args, absent_h100()), backend, options)


@functools.lru_cache(maxsize=1)
def compiled_hlo(compiled: Any) -> HloModule:
    return read_hlo(compiled.runtime_executable().hlo_modules()[0])


def run_compiled(compiled: Any, argument_sets: Sequence[Sequence[Array]]) -> list[list[Array]]:
    """Evaluates the optimized HLO, not the kernels that were generated from it."""
    return run_hlo(compiled_hlo(compiled), hoisted_constants(compiled), argument_sets)


def is_requested_fusion(op: HloInstruction) -> bool:
    # The back end that takes a fusion overwrites its kind, but not the name of JAX's primitive.
    from_jax = 'cudnn_fusion"' in op.attributes.get("metadata", "")
    return from_jax and op.attributes.get("kind") == "kCustom"


def is_planned_by_cudnn(op: HloInstruction) -> bool:
    if op.opcode != "fusion":
        return False
    config = backend_config(op, "fusion_backend_config")
    planned = "plan_id" in config.get("cudnn_fusion_config", {})
    return config.get("kind") == "__cudnn$fusion" and planned


def fusions_kept(compiled: Any) -> int:
    """The requested fusions that are still fusions after XLA's passes, whoever runs them."""
    return count_instructions(compiled_hlo(compiled), is_requested_fusion)


def fusions_given_to_cudnn(compiled: Any) -> int:
    return count_instructions(compiled_hlo(compiled), is_planned_by_cudnn)
