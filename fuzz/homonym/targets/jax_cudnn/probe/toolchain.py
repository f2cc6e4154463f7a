"""How deep this interpreter can go, and what a fork server can prepare."""

import importlib.util
import pkgutil
import shlex
import sys
from typing import Any

import jax
import numpy as np
from jax._src import hardware_utils
from jax._src.cudnn import cudnn_fusion

from homonym.targets.jax.gpu import first_gpu

from .compiled import absent_h100, compile_for_gpu, wheel_cuda_root
from .graph import compile_graphs
from .hlo import CannotEvaluate


def has_cuda_plugin() -> bool:
    spec = importlib.util.find_spec("jax_plugins")
    folders = list(spec.submodule_search_locations or []) if spec else []
    return any(module.name.startswith("xla_cuda") for module in pkgutil.iter_modules(folders))


def warm() -> None:
    """All that a fork server may do: lowering starts threads, and a later fork then hangs."""
    # Beside a GPU, the plugin must be loaded after the fork, by the process that will use it.
    if has_cuda_plugin() and not hardware_utils.has_visible_nvidia_gpu():
        absent_h100()


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]


def depth_obstacles() -> dict[str, str]:
    """For each depth, "" if it works here, or else why not and the command that helps.

    It starts a back end: run it in a throwaway process.
    """
    install, version = f"uv pip install --python {shlex.quote(sys.executable)}", jax.__version__
    upgrade = f"{install} --upgrade jax jax-cuda13-plugin jax-cuda13-pjrt"

    no_gpu = first_gpu().obstacle
    device = f"{no_gpu}; beside a GPU: {install} 'jax[cuda13]=={version}'" if no_gpu else ""

    def only_lowered(reason: str) -> dict[str, str]:
        return {"lowered": "", "compiled": reason, "graph": reason, "device": device}

    def layer(*xs: Any) -> Any:
        return cudnn_fusion(lambda x, y: x @ y)(*xs)

    if not has_cuda_plugin():
        packages = f"jax-cuda13-plugin=={version} jax-cuda13-pjrt=={version} nvidia-cuda-nvcc"
        return only_lowered(f"JAX's CUDA plugin is missing: {install} {packages}")
    try:
        wheel_cuda_root()
    except FileNotFoundError as error:
        return only_lowered(f"{error}: {install} nvidia-cuda-nvcc")
    args = [np.ones((16, 16), np.float32)] * 2
    try:
        compile_for_gpu(layer, args, "triton")
    except RuntimeError as error:
        return only_lowered(f"XLA cannot compile for an H100 ({first_line(error)}): {upgrade}")
    obstacles = {"lowered": "", "compiled": "", "graph": "", "device": device}
    try:
        has_graphs = bool(compile_graphs(layer, args).graphs)
    except (RuntimeError, CannotEvaluate):
        has_graphs = False
    if not has_graphs:
        obstacles["graph"] = (
            f"jax {version} builds no cuDNN graph without a GPU; "
            "a later one does: pass --with 'jax>=0.11.1', which needs Python 3.12"
        )
    return obstacles


def deepest() -> tuple[str, str]:
    """The deepest depth that works, and the obstacle to the next. `device` can lack `graph`."""
    obstacles = depth_obstacles()
    depths = list(obstacles)
    reached = max(index for index, depth in enumerate(depths) if not obstacles[depth])
    return depths[reached], [*obstacles.values(), ""][reached + 1]
