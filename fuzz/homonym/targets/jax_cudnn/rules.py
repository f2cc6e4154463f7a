"""What a cuDNN fusion may hold, and the traits of a body that patches act on."""

from collections.abc import Callable

from homonym.case.model import Case, Function, Node
from homonym.programs.graph.meaning.reference import Meaning
from homonym.programs.graph.ops import PRODUCTS

# What XLA's cudnn_fusion_compiler.cc has a node or a stride for.
FUSIBLE = frozenset(
    [
        *("const", "add", "sub", "mul", "div", "max", "min", "neg", "abs", "floor", "ceil"),
        *("lt", "le", "gt", "ge", "eq", "ne", "select", "clamp", "convert", "pow"),
        *("tanh", "exp", "expm1", "log", "sqrt", "rsqrt", "sin", "cos", "tan"),
        *("expand", "broadcast", "reshape", "transpose", "slice", "matmul", "dot"),
    ]
)

Shape = tuple[int, ...]
Trait = Callable[[Function, Meaning], bool]


def _dot_ranks(function: Function, meaning: Meaning) -> list[set[int]]:
    dots = (node for node in function.body if node.op in PRODUCTS)
    return [{len(meaning.type_of(function, arg).shape) for arg in dot.args} for dot in dots]


def breaks_a_rule(function: Function, meaning: Meaning) -> bool:
    """A body holds one product of matrices of one rank, fusible ops, and one result."""
    ranks = _dot_ranks(function, meaning)
    one_dot = len(ranks) == 1 and len(ranks[0]) == 1 and ranks[0] != {1}
    for dot in (node for node in function.body if node.op == "dot"):
        one_dot = one_dot and len(dot["left"]) == 1 and ranks[0] == {len(dot["left_batch"]) + 2}
    return not (one_dot and len(function.results) == 1 and {n.op for n in function.body} <= FUSIBLE)


def has_two_dots(function: Function, meaning: Meaning) -> bool:
    return len(_dot_ranks(function, meaning)) > 1


def has_two_batch_axes(function: Function, meaning: Meaning) -> bool:
    return {4} in _dot_ranks(function, meaning)


def is_strided(node: Node) -> bool:
    return node.op == "slice" and node.ints[3] > 1


def has_a_stride(function: Function, meaning: Meaning) -> bool:
    return any(map(is_strided, function.body))


def has_a_scalar_product(function: Function, meaning: Meaning) -> bool:
    dots = (node for node in function.body if node.op in PRODUCTS)
    return any(meaning.type_of(function, dot.id).shape[-2:] == (1, 1) for dot in dots)


def has_a_unit_batch(function: Function, meaning: Meaning) -> bool:
    """A batch of one product, with one row or one column."""
    dots = (node for node in function.body if node.op in PRODUCTS)
    shapes = (meaning.type_of(function, dot.id).shape for dot in dots)
    return any(set(shape[:-2]) == {1} and 1 in shape[-2:] for shape in shapes)


def adds_to_a_square(node: Node, shapes: list[Shape]) -> bool:
    """A row or a column, which then fits either axis. Under `vmap` the square is a row too."""
    ends = {shape[-2:] for shape in shapes}
    sides = {size for shape in ends for size in shape} - {1}
    fits = any(ends == {(n, n), vector} for n in sides for vector in ((n, 1), (1, n), (n,)))
    return node.op in ("add", "sub") and (fits or any(ends == {(n,)} for n in sides))


def operand_shapes(node: Node, function: Function, meaning: Meaning) -> list[Shape]:
    return [t.shape for arg in node.args for t in meaning.types.get((function.id, arg), [])[:1]]


def has_a_slice(function: Function, meaning: Meaning) -> bool:
    return any(node.op == "slice" for node in function.body)


def has_a_transpose(function: Function, meaning: Meaning) -> bool:
    return any(node.op == "transpose" for node in function.body)


# Patches that leave unfused just the bodies with one trait.
UNFUSING: dict[str, Trait] = {
    "unfuse-two-dots": has_two_dots,
    "unfuse-unfusible": breaks_a_rule,
    "unfuse-two-batch-axes": has_two_batch_axes,
    "unfuse-strides": has_a_stride,
    "unfuse-slices": has_a_slice,
    "unfuse-transposes": has_a_transpose,
    "unfuse-scalar-products": has_a_scalar_product,
    "unfuse-unit-batches": has_a_unit_batch,
}

# Patches that hide some ops from XLA's rewrites, behind an optimization barrier.
_OPAQUE: dict[str, Callable[[Node, list[Shape]], bool]] = {
    "opaque-scales": lambda node, _: node.op in ("mul", "div"),
    "opaque-slices": lambda node, _: node.op == "slice",
    "opaque-strides": lambda node, _: is_strided(node),
    "opaque-vectors": adds_to_a_square,
}


def is_opaque(node: Node, function: Function, case: Case, meaning: Meaning) -> bool:
    rules = (_OPAQUE[patch] for patch in case.patches if patch in _OPAQUE)
    return any(rule(node, operand_shapes(node, function, meaning)) for rule in rules)


def is_fused(function: Function, case: Case, meaning: Meaning) -> bool:
    traits = (UNFUSING[patch] for patch in case.patches if patch in UNFUSING)
    # Nothing can be made opaque inside a fusion, and cuBLASLt takes fusions apart.
    split = any("cublaslt" in other.options for other in case.functions.values())
    if split and any(is_opaque(node, function, case, meaning) for node in function.body):
        return False
    return function.kind == "fused" and not any(trait(function, meaning) for trait in traits)
