"""A case as plain JAX, for a report: as a user would call it, or compiled for an absent H100."""

from homonym.case.edit import find
from homonym.case.model import Call, Case, Node, Tensor
from homonym.case.spelling import Code, call, string
from homonym.programs.graph.meaning.reference import Meaning
from homonym.targets.jax_cudnn.dialect import CudnnDialect
from homonym_oracles.verdict import Verdict

# As little of a device as XLA can compile for.
_H100 = '''\
H100 = """platform_name: "CUDA" gpu_device_info { cuda_compute_capability { major: 9 }
  dnn_version: "9.19.0" core_count: 132 threads_per_warp: 32 threads_per_block_limit: 1024
  block_dim_limit_x: 2147483647 device_memory_size: 80000000000 shared_memory_per_block: 49152
  shared_memory_per_block_optin: 232448 }"""
topology = topologies.get_topology_desc(platform="cuda", target_config=H100, topology="1x1x1")
gpu = jax.sharding.SingleDeviceSharding(topology.devices[0])'''
# For each depth: what a reproducer does to compile, and then to get values.
_METHODS = {
    "lowered": ("lowers it for CUDA", "evaluates that HLO with NumPy"),
    "compiled": ("compiles it for an H100", "evaluates the optimized HLO with NumPy"),
    "graph": ("compiles it for an H100", "evaluates the HLO and the cuDNN graphs with NumPy"),
    "device": ("compiles it for the GPU", "runs it there"),
}


class Called(CudnnDialect):
    def __init__(self, case: Case, meaning: Meaning) -> None:
        super().__init__(case, meaning, "lowered", compile_only=False)

    def prologue(self) -> list[str]:
        dtypes = {tensor.dtype for tensor in find(self.case, Tensor)}
        dtypes |= {node.dtype for node in find(self.case, Node) if node.dtype}
        return (
            ['jax.config.update("jax_enable_x64", True)'] if dtypes & {"int64", "float64"} else []
        )

    def entry(self, step: Call, callee: str, args: list[Code]) -> Code:
        return call(callee, *args)


class Compiled(Called):
    """Only types matter to a compile, so it has no values."""

    def __init__(
        self, case: Case, meaning: Meaning, flags: tuple[str, ...], off: tuple[str, ...]
    ) -> None:
        super().__init__(case, meaning)
        self.options = dict(flag.partition("=")[::2] for flag in flags)
        if off:
            self.options["xla_disable_hlo_passes"] = ",".join(off)

    def prologue(self) -> list[str]:
        return ['jax.config.update("jax_platforms", "cpu")', *super().prologue(), _H100]

    def argument(self, tensor: Tensor) -> Code:
        return call("jax.ShapeDtypeStruct", tensor.shape, string(tensor.dtype), "sharding=gpu")

    def entry(self, step: Call, callee: str, args: list[Code]) -> Code:
        items = ", ".join(f"{string(name)}: {_value(text)}" for name, text in self.options.items())
        return call(f"{call(f'{callee}.lower', *args)}.compile", f"{{{items}}}" if items else "")


def _value(text: str) -> str:
    if text.lower() in ("true", "false"):
        return text.capitalize()
    return text if text.isdecimal() else string(text)


def with_helpers(source: str, dialect: CudnnDialect) -> str:
    needs = dialect.excerpts.needed_by(source)
    imports = "\n".join([*needs.standard_imports, *needs.other_imports])
    return "\n\n".join([imports, *needs.definitions, source])


def method(depth: str, verdict: Verdict, subject: str = "this") -> str:
    compiles, evaluates = _METHODS[depth]
    text = compiles.replace(" it ", f" {subject} ")
    if verdict.oracle == "results":
        text += f" and {evaluates}"
    return text if depth == "device" else f"{text}, with no GPU"
