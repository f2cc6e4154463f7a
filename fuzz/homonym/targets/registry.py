"""The targets, by name."""

from homonym.errors import BadInput
from homonym.targets.enzyme.target import Enzyme
from homonym.targets.interface import Target
from homonym.targets.jax.target import Jax
from homonym.targets.jax_cudnn.target import JaxCudnn
from homonym.targets.mlir_gpu.target import MlirGpu
from homonym.targets.numba.target import Numba

TARGETS: dict[str, Target] = {
    target.name: target for target in (Numba(), Jax(), JaxCudnn(), MlirGpu(), Enzyme())
}


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise BadInput(f"there is no target {name[:40]!r}; the targets are {', '.join(TARGETS)}")
    return TARGETS[name]
