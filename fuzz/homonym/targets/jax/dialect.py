"""How a program is spelled for JAX."""

import re
from pathlib import Path

from homonym.case import spelling as values
from homonym.case.model import Call, Case, DType, Forget, Function, Node, Tensor
from homonym.case.spelling import ATOM, UNARY, Code, call
from homonym.programs.graph.meaning.calls import CALLS
from homonym.programs.graph.meaning.reference import Instance, Meaning, Type
from homonym.programs.graph.ops import OPS
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.source import HELPERS

JAX_HELPERS = Path(__file__).with_name("helpers.py")
GPU = "gpu"  # The option of a function that runs on a GPU, where there is one.
_INFIX = re.compile(r"\{0\} (\S+) \{1\}")


def may_use_a_gpu(entry: Instance) -> bool:
    """cuDNN may convolve by a transform, whose error has no bound."""
    return GPU in entry.function.options and "conv" not in entry.ops


class JaxDialect(Dialect):
    excerpts = Excerpts(HELPERS, JAX_HELPERS, JAX_HELPERS.with_name("modules.py"))

    def __init__(self, case: Case, meaning: Meaning, has_a_gpu: bool = False) -> None:
        self.case, self.meaning, self._has_a_gpu = case, meaning, has_a_gpu

    def prologue(self) -> list[str]:
        """JAX has one cache for a whole process, so one cached function turns it on."""
        lines = ["use_disk_cache()"] if any(f.cached for f in self.case.functions.values()) else []
        if any(isinstance(step, Call) and self._is_on_a_gpu(step) for step in self.case.steps):
            lines.append("allow_gpu()")
        return lines

    def passes_captures(self, function: Function) -> bool:
        if "static" not in function.options or "captures-in-closures" in self.case.patches:
            return False
        captures = [c for m in self.case.makes if m.function == function.id for c in m.captures]
        return bool(captures) and not any(isinstance(c, Tensor) and c.shape for c in captures)

    def decorators(self, function: Function) -> list[str]:
        if function.kind != "jit":
            return []
        keywords = ["inline=True"] if "inline" in function.options else []
        if self.passes_captures(function):
            keywords.append(f"static_argnums={tuple(range(len(function.captures)))}")
        if "donate" in function.options:
            first = len(function.captures) if self.passes_captures(function) else 0
            keywords.append(f"donate_argnums={tuple(range(first, first + len(function.params)))}")
        if "unoptimized" in function.options:
            keywords.append('compiler_options={"xla_backend_optimization_level": 0}')
        return [call("partial", "jax.jit", *keywords).text if keywords else "jax.jit"]

    def literal(self, tensor: Tensor) -> Code:
        return values.tensor(tensor, _dtype(tensor.dtype))

    def calling(self, node: Node, callees: list[str], args: list[Code]) -> Code | None:
        if not callees:
            return None
        return Code(CALLS[node.op].spelling(node, callees, [arg.text for arg in args]))

    def expression(self, node: Node, args: list[Code], types: list[Type], result: Type) -> Code:
        if node.value:
            return self.literal(node.value)
        template = OPS[node.op].spelled(node, [type_.shape for type_ in types])
        if operator := _INFIX.fullmatch(template):
            return values.infix(args[0], operator[1], args[1])
        # An operand needs brackets where it comes before a dot or an index, or after a sign.
        operands = [
            arg.within(ATOM)
            if re.search(rf"^[-~]?\{{{n}\}}|\{{{n}\}}[.\[]", template)
            else arg.text
            for n, arg in enumerate(args)
        ]
        attrs = {name: node[name] for name in OPS[node.op].attrs}
        dtype = node.dtype and _dtype(node.dtype)
        fields = {"all": ", ".join(operands), "dtype": dtype, "mode": node.mode, **attrs}
        text = template.format(*operands, **fields)
        return Code(text, UNARY if text[0] in "-~" else ATOM)

    def entry(self, step: Call, callee: str, args: list[Code]) -> Code:
        if self._is_on_a_gpu(step):
            return call("call_on_gpu", callee, *args)
        return call(callee, *args)

    def forget(self, step: Forget) -> str:
        return "jax.clear_caches()" if step.by == "clear-caches" else "trace_many_functions()"

    def _is_on_a_gpu(self, step: Call) -> bool:
        return self._has_a_gpu and may_use_a_gpu(self.meaning.instances[step.callee])


def _dtype(dtype: DType) -> str:
    return dtype if dtype == "bfloat16" else values.numpy_dtype(dtype)
