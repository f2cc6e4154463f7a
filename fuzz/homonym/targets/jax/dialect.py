"""How a program is spelled for JAX."""

from pathlib import Path

from homonym.case.model import Case, DType, Function, Node, Tensor
from homonym.case.reference import Meaning, Type
from homonym.targets.script import values
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.source import HELPERS
from homonym.targets.script.values import ATOM, Code, call

JAX_HELPERS = Path(__file__).with_name("helpers.py")


class JaxDialect(Dialect):
    excerpts = Excerpts(HELPERS, JAX_HELPERS)

    def __init__(self, case: Case, meaning: Meaning) -> None:
        self.case, self.meaning = case, meaning

    def prologue(self) -> list[str]:
        """JAX has one cache for a whole process, so one cached function turns it on."""
        return ["use_disk_cache()"] if any(f.cached for f in self.case.functions.values()) else []

    def passes_captures(self, function: Function) -> bool:
        if "static" not in function.options or "captures-in-closures" in self.case.remedies:
            return False
        captures = [c for m in self.case.makes if m.function == function.id for c in m.captures]
        return bool(captures) and not any(isinstance(c, Tensor) and c.shape for c in captures)

    def decorators(self, function: Function) -> list[str]:
        if function.kind != "jit":
            return []
        keywords = ["inline=True"] if "inline" in function.options else []
        if self.passes_captures(function):
            keywords.append(f"static_argnums={tuple(range(len(function.captures)))}")
        return [call("partial", "jax.jit", *keywords).text if keywords else "jax.jit"]

    def literal(self, tensor: Tensor) -> Code:
        return values.tensor(tensor, _dtype(tensor.dtype))

    def expression(self, node: Node, args: list[Code], types: list[Type], result: Type) -> Code:
        if node.value:
            return self.literal(node.value)
        first = args[0].within(ATOM)
        match node.op:
            case "convert":
                return call(f"{first}.astype", _dtype(result.dtype))
            case "matmul":
                return values.infix(args[0], "@", args[1])
            case "sum" | "amax":
                return call(f"{first}.{node.op.removeprefix('a')}", *node.ints)
            case "transpose":
                return (
                    Code(f"{first}.T")
                    if node.ints == (1, 0)
                    else call(f"{first}.transpose", *node.ints)
                )
            case "expand":
                return values.subscript(args[0], node.ints[0], "None")
            case "slice":  # Indexing with a stride would lower to a gather.
                axis, front, back, stride = node.ints
                return call("jax.lax.slice_in_dim", args[0], front, -back or None, stride, axis)
            case "pad":
                widths = [
                    node.ints[1:] if n == node.ints[0] else (0, 0) for n in range(len(result.shape))
                ]
                return call("jnp.pad", args[0], widths)
            case "loop":
                return call("repeat", *node.ints, *args)
            case "cond":
                return call("jax.lax.cond", args[2], *args[:2], *args[3:])
            case "vmap":
                return call("over_rows", *args)
            case "grad":
                return call("gradient", args[0], *node.ints, *args[1:])
        return values.elementwise(node.op, args, "jnp")


def _dtype(dtype: DType) -> str:
    return dtype if dtype == "bfloat16" else values.numpy_dtype(dtype)
