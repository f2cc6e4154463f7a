"""The targets, by name."""

from collections.abc import Iterable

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


def targets_typed(words: Iterable[str] | None) -> list[str]:
    """The names of the targets that a person means by `Numba` or `jax_cudnn`, once each."""
    names = (word.strip().lower().replace("_", "-") for word in words or ())
    return list(dict.fromkeys(target_named(name).name for name in names))
