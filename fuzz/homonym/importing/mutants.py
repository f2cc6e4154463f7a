"""Variants of an imported graph. Many have no meaning, and a job discards those."""

import math
import random
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Case, Function, Node, Tensor, plain_number
from homonym.generate.feedback import Planter
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.ops import OPS, SECTIONS
from homonym.programs.graph.passes.values import resized, sizes_in

_Change = Callable[[Node, Function, random.Random], Node | None]  # None where it does not apply.
_NUMBERS = (0, 1, -1, 2, -2, 3, 0.5, -0.5, 7, 100)
_SIZES = (1, 2, 3, 4, 5, 8, 17, 32)


def _constant(node: Node, function: Function, source: random.Random) -> Node | None:
    if node.value is None:
        return None
    dtype, data = node.value.dtype, list(node.value.data)
    at = source.randrange(len(data))
    number = source.choice([*_NUMBERS, data[at] + 1, data[at] - 1, -data[at]])
    if dtype not in legal.FLOATS:
        least, most = legal.extremes(dtype)
        number = min(max(number, least), most)
    data[at] = plain_number(number, dtype)
    return replace(node, value=replace(node.value, data=tuple(data)))


def _op(node: Node, function: Function, source: random.Random) -> Node | None:
    own = OPS.get(node.op)
    if own is None or not own.draw:
        return None
    near = next(section.ops for section in SECTIONS if own in section.ops)
    among = near if source.random() < 0.7 else OPS.values()
    alike = [op for op in among if op.draw and op.takes == own.takes and node.mode in op.modes]
    return replace(node, op=source.choice(alike).name)


def _nudged(numbers: Sequence[int], source: random.Random) -> tuple[int, ...]:
    changed = list(numbers)
    if numbers[1:] and source.random() < 0.3:
        source.shuffle(changed)
    else:
        changed[source.randrange(len(changed))] += source.choice((-1, 1, 1, 2))
    return tuple(changed)


def _attribute(node: Node, function: Function, source: random.Random) -> Node | None:
    if node.attrs:
        name, numbers = source.choice(node.attrs)
        return node.with_attr(name, _nudged(numbers, source))
    return replace(node, ints=_nudged(node.ints, source)) if node.ints else None


def _operand(node: Node, function: Function, source: random.Random) -> Node | None:
    if not node.args:
        return None
    earlier = [*function.params, *(n.id for n in function.body[: function.body.index(node)])]
    args = list(node.args)
    args[source.randrange(len(args))] = source.choice(earlier)
    return replace(node, args=tuple(args) if source.random() < 0.7 else node.args[::-1])


def _one_node(case: Case, source: random.Random) -> Case:
    change: _Change = source.choice((_constant, _op, _attribute, _operand))
    places = [(function, node) for function in case.functions.values() for node in function.body]
    for function, node in source.sample(places, len(places)):
        if new := change(node, function, source):
            return edit.with_function(case, edit.with_nodes(function, node, new))
    return case


def _shape(case: Case, source: random.Random) -> Case:
    old, new = source.choice(sizes_in(case) or [1]), source.choice(_SIZES)
    return resized(case, lambda size: new if size == old else size)


def _dtype(case: Case, source: random.Random) -> Case:
    tensors = list(edit.find(case, Tensor))
    old = source.choice(tensors).dtype if tensors else "bool"
    if old == "bool":
        return case
    new = source.choice(legal.NUMBERS)

    def retyped(tensor: Tensor) -> Tensor:
        whole = (math.trunc(math.fmod(item, 128)) for item in tensor.data)
        data = tuple(plain_number(abs(item) if new[0] == "u" else item, new) for item in whole)
        return Tensor(new, data, tensor.shape) if tensor.dtype == old else tensor

    case = edit.rewrite(case, Node, lambda n: replace(n, dtype=new) if n.dtype == old else n)
    return edit.rewrite(case, Tensor, retyped)


def mutant(case: Case, symbols: Sequence[str], source: random.Random) -> Case | None:
    """`symbols` are the names that the compiler made for the case."""
    case = replace(case, original="")
    if source.random() < 0.05:
        return Planter().mutant(case, symbols, source)
    for _ in range(source.choice((1, 1, 2, 3))):
        case = source.choices((_one_node, _shape, _dtype), (8, 1, 1))[0](case, source)
    return edit.prune(case)
