"""How a program is spelled for XLA:GPU: as for JAX, with fusions, and called at a depth."""

from pathlib import Path

from homonym.case.model import Call, Case, Function, Node
from homonym.case.spelling import Code, call, string
from homonym.programs.graph.meaning.reference import Meaning, Type
from homonym.targets.jax.dialect import JaxDialect
from homonym.targets.jax_cudnn.rules import is_fused, is_opaque
from homonym.targets.script.excerpts import Excerpts

BACKENDS = ("triton", "cublaslt")  # Besides cuDNN, which is the default.
DEFAULT = "default"  # The option of a function that XLA compiles with no flag of Homonym's.
_PROBE = Path(__file__).with_name("probe")
# Each file uses only those before it.
_COPIED = (
    *("hlo", "arrays", "operations", "indexing", "windows", "regions", "interpreter"),
    *("options", "workarounds", "refusal"),
    *("lowered", "compiled", "graph", "device", "calls"),
)


def backend(entry: Function) -> str:
    return next((option for option in entry.options if option in (*BACKENDS, DEFAULT)), "cudnn")


def depth_of(entry: Function, deepest: str) -> str:
    """Only cuDNN has a graph."""
    return "compiled" if deepest == "graph" and backend(entry) != "cudnn" else deepest


class CudnnDialect(JaxDialect):
    refusal = "is_refusal(error)"
    excerpts = Excerpts(*JaxDialect.excerpts.paths, *(_PROBE / f"{name}.py" for name in _COPIED))
    from_probe = (
        "homonym.targets.jax_cudnn.probe.calls",
        ("at_depth_lowered", "at_depth_compiled", "at_depth_graph", "at_depth_device"),
    )

    def __init__(self, case: Case, meaning: Meaning, deepest: str, compile_only: bool) -> None:
        super().__init__(case, meaning)
        self.deepest, self.compile_only = deepest, compile_only
        unfused = (f for f in case.functions.values() if not is_fused(f, case, meaning))
        self._opaque = {
            id(node) for f in unfused for node in f.body if is_opaque(node, f, case, meaning)
        }

    def prologue(self) -> list[str]:
        return ["use_gpu()"] if self.deepest == "device" else []

    def runs_compiled_code(self, step: Call) -> bool:
        return self.deepest == "device"

    def decorators(self, function: Function) -> list[str]:
        if not is_fused(function, self.case, self.meaning):
            return super().decorators(function)
        return ["row_major_fusion" if "row-major-fusions" in self.case.patches else "cudnn_fusion"]

    def expression(self, node: Node, args: list[Code], types: list[Type], result: Type) -> Code:
        if id(node) in self._opaque:
            hidden = (node.op not in ("mul", "div") or not type_.shape for type_ in types)
            barrier = "lax.optimization_barrier"
            args = [call(barrier, a) if hide else a for a, hide in zip(args, hidden, strict=True)]
        return super().expression(node, args, types, result)

    def entry(self, step: Call, callee: str, args: list[Code]) -> Code:
        function = self.meaning.instances[step.callee].function
        depth, name = depth_of(function, self.deepest), string(backend(function))
        options = ["NO_DEDUPLICATION"] if "no-deduplication" in self.case.patches else []
        arguments = f"[{', '.join(map(str, args))}]"
        if not self.compile_only or depth == "device":
            return call(f"at_depth_{depth}", callee, arguments, name, *options)
        if depth == "lowered":
            return call("lower", callee, arguments)
        if depth == "graph":
            return call("dump_graphs", callee, arguments, *options)
        return call("compile_for_gpu", callee, arguments, name, *options)
