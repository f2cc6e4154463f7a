"""Whether a worker has a GPU that JAX can use."""

import functools
import os
import subprocess
import sys
from typing import NamedTuple

from jax._src import hardware_utils

_LEAST_JOBS = 4
_BYTES_FOR_A_JOB = 3 << 30  # Each live process of a case has a CUDA context of its own.


class Gpu(NamedTuple):
    obstacle: str = ""  # Why there is none to use.
    most_jobs: int = 0
    is_visible: bool = True


@functools.cache
def first_gpu() -> Gpu:
    """Asks another process, because a failed start of CUDA leaves the plugin unusable."""
    if not hardware_utils.has_visible_nvidia_gpu():
        return Gpu("there is no NVIDIA GPU", is_visible=False)
    script = (
        "import jax; gpu = jax.devices('cuda')[0]; "
        "print(gpu.compute_capability, (gpu.memory_stats() or {}).get('bytes_limit', 0))"
    )
    child = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, "JAX_PLATFORMS": "cuda", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
        capture_output=True,
        text=True,
        check=False,
    )
    if child.returncode:
        return Gpu(f"JAX cannot start CUDA ({child.stderr.strip().splitlines()[-1:]})")
    capability, usable_bytes = child.stdout.split()[-2:]
    if float(capability) < 8:
        return Gpu(f"bfloat16 and cuDNN fusions need compute capability 8, not {capability}")
    return Gpu(most_jobs=max(int(usable_bytes) // _BYTES_FOR_A_JOB, _LEAST_JOBS))
