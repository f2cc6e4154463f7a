"""Two entry points with one name and one signature that differ in one place, and one cache."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from homonym.case.model import DType, Factory, Forget, Function, Node, Process, Step, plain_number
from homonym.errors import BadInput
from homonym.history.generate.processes import HistoryWriter
from homonym.programs.graph.generate.draft import GraphDraft, Recipe
from homonym.programs.graph.generate.lax import chains
from homonym.programs.graph.generate.lax.studio import Studio
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.ops import OPS
from homonym.programs.graph.validate import check_node

_TRIES = 12
_OPTIONS = ("donate", "unoptimized")
_SHARE_CROWDED = 0.02  # That step takes as long as twenty cases.


def twins(draft: GraphDraft) -> Process:
    studio = Studio(draft)
    studio.share_captured, studio.scale, studio.most_elements = 0, "small", 1 << 10
    studio.sizes = [min(max(size, 2), 5) for size in studio.sizes]
    first = chains(studio, studio.source.choice([0, 0.4]))
    draft.items.remove(first.function)
    # A process can then make each again, as a new function with the same meaning.
    original = replace(first.function, cached=True, factories=(Factory("make"),))
    original, twin = _pair(studio, original, first)
    functions = original, replace(twin, id=draft.choose.new_id("f"))
    draft.items += functions
    plans = [Recipe(function, (), first.inputs[:2]) for function in functions]
    studio.source.shuffle(plans)
    return _history(draft, studio.source, plans)


def _history(draft: GraphDraft, source: random.Random, plans: list[Recipe]) -> Process:
    def uses(*chosen: Recipe) -> list[Step]:
        return HistoryWriter(draft).uses(chosen, {})

    if source.random() < 0.4:
        return Process((Process(tuple(uses(plans[0])), "fork"), *uses(*plans[::-1])))
    forget = Forget("many-traces" if source.random() < _SHARE_CROWDED else "clear-caches")
    between = [forget] if forget.by == "many-traces" or source.random() < 0.5 else []
    steps = [*uses(plans[0]), *between, *uses(plans[1]), forget]
    return Process((*steps, *uses(plans[0])))


def _pair(studio: Studio, original: Function, first: Recipe) -> tuple[Function, Function]:
    """They have the same types. Where they differ in an op, so do their results."""
    source, expected = studio.source, studio.results(studio.instances[original.id], first.inputs[0])

    def results(function: Function) -> tuple[Value, ...]:
        found = [studio.results(studio.instance_of(function), args) for args in first.inputs[:2]]
        return found[0] if all(found) else ()

    if source.random() < 0.15 and expected:
        one, other = (
            _through(original, expected[0].dtype, t) for t in source.sample(legal.NUMBERS, 2)
        )
        if results(one) and results(other):
            return one, other
    kinds = [_ops, _attrs, _constants] if source.random() < 0.8 else []
    for kind in source.sample(kinds, len(kinds)):
        changes = [(node, new) for node in original.body for new in kind(node, source)]
        for node, new in source.sample(changes, min(len(changes), _TRIES)):
            twin = replace(original, body=tuple(new if n is node else n for n in original.body))
            with contextlib.suppress(BadInput):
                check_node(new, "")
                if _differ_in_values(results(twin), expected):
                    return original, twin
    options = {*original.options} ^ {source.choice(_OPTIONS)}
    return original, replace(original, options=tuple(sorted(options)))


def _differ_in_values(a: tuple[Value, ...], b: tuple[Value, ...]) -> bool:
    pairs = list(zip(a, b, strict=False))
    is_alike = len(a) == len(b) and all((x.dtype, x.shape) == (y.dtype, y.shape) for x, y in pairs)
    return is_alike and any(not np.array_equal(x.lo, y.lo) for x, y in pairs)


def _ops(node: Node, source: random.Random) -> Iterator[Node]:
    if own := OPS.get(node.op):
        for op in OPS.values():
            if op is not own and op.draw and op.takes == own.takes:
                yield replace(node, op=op.name)


def _attrs(node: Node, source: random.Random) -> Iterator[Node]:
    def nudged(numbers: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        yield numbers[::-1]
        for at, number in enumerate(numbers):
            yield (*numbers[:at], number + source.choice([1, -1]), *numbers[at + 1 :])

    if node.op in OPS:
        yield from (replace(node, mode=mode) for mode in OPS[node.op].modes if mode != node.mode)
        yield from (replace(node, ints=ints) for ints in nudged(node.ints) if ints != node.ints)
        for name, numbers in node.attrs:
            for other in (other for other in nudged(numbers) if other != numbers):
                yield node.with_attr(name, other)


def _constants(node: Node, source: random.Random) -> Iterator[Node]:
    if (tensor := node.value) and tensor.dtype != "bool":
        data = list(tensor.data)
        data[source.randrange(len(data))] += plain_number(1, tensor.dtype)
        yield replace(node, value=replace(tensor, data=tuple(data)))


def _through(function: Function, result: DType, dtype: DType) -> Function:
    """With its first result converted, and converted back."""
    there = Node("u1", "convert", function.results[:1], dtype=dtype)
    body = (*function.body, there, Node("u2", "convert", ("u1",), dtype=result))
    return replace(function, body=body, results=("u2", *function.results[1:]))
