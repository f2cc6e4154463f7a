"""Arguments for an imported program, chosen so that a wrong result is least likely to pass."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from homonym.case import limits
from homonym.case.model import Tensor, plain_number
from homonym.errors import BadInput
from homonym.importing.builder import ProgramBuilder
from homonym.programs.graph.generate.inputs import Mode, Slot, fill
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Value

Arguments = tuple[Tensor, ...]
_MOST_CALLS = 3
_EXAMPLE_ELEMENTS = 10_000


class Style(NamedTuple):
    mode: Mode
    # Of data. With one, weights are as a model's: a product is about as large as its data.
    scale: float | None = None
    is_positive: bool = False  # For logarithms and roots.
    is_sparse: bool = False  # Intervals grow with each term of a sum, so weights have few.


_STYLES = (
    Style("exact"),
    Style("exact and sparse"),
    Style("rounding"),
    Style("exact", 0.5),
    Style("random", 0.5, is_sparse=True),
    Style("random", 0.125, is_sparse=True),
    Style("random", 0.125),
    Style("random", 0.5, is_positive=True),
)


class Trial(NamedTuple):
    arguments: Arguments
    outputs: tuple[Value, ...]


def _drawn(draft: ProgramBuilder, style: Style, source: random.Random) -> Arguments:
    def one(param: str) -> Tensor:
        (dtype, shape), depth = draft.params[param], draft.depths.get(param)
        if dtype not in legal.FLOATS:
            bound = draft.bounds.get(param, 4 if style.scale else 0)
            span = (0, min(bound - 1, legal.extremes(dtype)[1])) if bound else None
            return fill(source, Slot(dtype, shape, span=span), style.mode)
        is_sparse = bool(depth) and style.is_sparse
        slot = Slot(dtype, shape, "weight" if depth else "data")
        tensor = fill(source, slot, "exact and sparse" if is_sparse else style.mode)
        scale = style.scale or 1
        if is_sparse:
            scale = 0.5
        elif depth and style.scale:
            scale = 2.0 ** -math.ceil(math.log2(depth) / (1 if style.is_positive else 2) + 1)
        data = (abs(x) if style.is_positive else x for x in tensor.data)
        return replace(tensor, data=tuple(x * scale for x in data))

    return tuple(map(one, draft.params))


def example(arrays: Sequence[Any]) -> tuple[Arguments, ...]:
    """A user's own arguments, if a case can hold them. Those that are large keep their start."""
    tensors = []
    for array in arrays:
        dtype = array.dtype.name
        if dtype not in legal.DTYPES:
            return ()
        start = np.asarray(array).ravel()[: _EXAMPLE_ELEMENTS // len(arrays)].tolist()
        data = tuple(plain_number(item, dtype) for item in start or [0])
        tensors.append(Tensor(dtype, data, array.shape))
    return (tuple(tensors),)


def slack(value: Value) -> float:
    """The width of its intervals over the size of its elements; infinite if most are open."""
    known = value.known
    if 2 * np.count_nonzero(known) < known.size:
        return math.inf
    if not (value.is_float and known.size):
        return 0
    width = float((value.hi - value.lo)[known].sum())
    return width and width / float(value.magnitude[known].sum())


def _worth(value: Value) -> float:
    """In bits that are pinned down. An output of one number over and over shows little."""
    if slack(value) == math.inf:
        return 0
    bits = -math.log2(max(slack(value), 2.0**-16)) + 1
    is_flat = value.lo.size > 1 and value.lo.max() <= value.hi.min()
    return bits * float(value.known.mean() if value.lo.size else 1) / (16 if is_flat else 1)


def chosen(
    draft: ProgramBuilder,
    evaluate: Callable[[Arguments], tuple[tuple[Value, ...], float]],
    given: Sequence[Arguments] = (),
) -> list[Trial]:
    """A few calls, with the best for each output among them. Raises BadInput if none is defined.

    `evaluate` gives the outputs, and the share of a case's limits on work that it took.
    """
    source, trials, work = random.Random(0), list[Trial](), 0.0
    drawn, problem = [_drawn(draft, style, source) for style in _STYLES], ""
    for arguments in dict.fromkeys([*given, *drawn]):
        try:
            outputs, spent = evaluate(arguments)
        except limits.TooMuchWork:
            raise
        except BadInput as error:
            problem = problem or str(error)
            continue
        trials.append(Trial(arguments, outputs))
        work = max(work, spent)
    if not trials:
        raise BadInput(problem)
    worths = [np.array([_worth(output) for output in trial.outputs]) for trial in trials]
    kept = [n for n, trial in enumerate(trials) if trial.arguments in given]
    best = np.zeros(len(trials[0].outputs))
    for _ in range(_MOST_CALLS):
        left = [n for n in range(len(trials)) if n not in kept and (worths[n].any() or not kept)]
        if not left:
            break
        gains = {n: (np.sqrt(np.maximum(worths[n], best)).sum(), worths[n].sum()) for n in left}
        kept.append(max(left, key=gains.__getitem__))
        best = np.maximum(best, worths[kept[-1]])
    return [trials[n] for n in kept[: max(int(1 / work), 1)]]


def closeness(values: Sequence[Value]) -> str:
    """How closely one output is checked, by the best of its values. Empty if it is not."""
    value = max(values, key=_worth)
    if slack(value) == math.inf:
        return ""
    words = f"within intervals, whose relative width is {slack(value):.1g}"
    if not slack(value):
        words = "exactly"
    if count := np.count_nonzero(~value.known):
        words += f", but for {count} of {value.lo.size} elements"
    return words
