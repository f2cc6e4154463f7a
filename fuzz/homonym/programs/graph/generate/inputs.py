"""Inputs for tensor programs, in the three modes that the results oracle needs."""

import math
import random
from typing import Literal, NamedTuple

from homonym.case.model import DType, Tensor, plain_number
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.ops.table import Role

# *Exact* inputs leave one legal value under every licence. Dense ones notice any lost term, and
# sparse ones stay exact through a deep chain. *Rounding* inputs have exact sums that a narrow
# dtype cannot hold. *Random* ones fill the mantissa.
Mode = Literal["exact", "exact and sparse", "rounding", "random"]
MODES: tuple[Mode, ...] = ("exact", "exact and sparse", "rounding", "random")
# A pattern repeats. A prime length keeps it from lining up with any axis.
_LENGTHS = (11, 13, 19, 23)


class Slot(NamedTuple):
    """What a parameter needs."""

    dtype: DType
    shape: tuple[int, ...]
    role: Role = "data"
    span: tuple[int, int] | None = None  # The least and the most, for whole numbers in every mode.


def fill(source: random.Random, slot: Slot, mode: Mode) -> Tensor:
    data: list[float]
    length = source.choice([n for n in _LENGTHS if all(size % n for size in slot.shape)] or [29])
    size = max(math.prod(slot.shape), 1)
    if slot.span or slot.dtype not in legal.FLOATS:
        data = [plain_number(_whole(source, slot, mode), slot.dtype) for _ in range(length)]
    elif mode == "exact and sparse" and slot.role == "weight" and size > 1:
        period = min(slot.shape[-1], 40) + 1  # A diagonal: about one term in each sum.
        data = [0.0] * (2 * period)
        offset = source.randrange(min(period - 1, size))
        data[offset], data[offset + period] = 1.0, -1.0
    else:
        data = [float(_number(source, slot, mode)) for _ in range(length)]
    return Tensor(slot.dtype, tuple(data[:size]), slot.shape)


def _whole(source: random.Random, slot: Slot, mode: Mode) -> int:
    """Where floats would round, integers are large, or at an edge."""
    if slot.span:
        return source.choice([source.randint(*slot.span)] * 4 + [*slot.span])
    least, most = legal.extremes(slot.dtype)
    if mode in ("rounding", "random") and source.random() < 0.7:
        edges = least, most, least + 1, most - 1, most // 2 + 1
        size = 2 ** source.randrange(legal.bits(slot.dtype))
        number = source.choice([source.choice(edges), source.randint(-size, size), size])
    else:
        number = source.randint(-4, 4) if least else source.randint(0, 7)
    number = min(max(number, least), most)
    return int(number or slot.role == "divisor")


def _number(source: random.Random, slot: Slot, mode: Mode) -> float:
    sign = source.choice((-1, 1))
    if mode == "random" and slot.dtype in legal.NARROW:
        return sign * (source.randint(8, 255) / 64)
    if mode == "random":
        return sign * (source.randint(99, 2999) / 1000)
    if mode == "exact and sparse":
        return sign * (source.randint(1, 3) if slot.role == "data" else 1)
    if slot.role == "divisor":
        return sign * source.choice((1, 2))
    if mode == "rounding" and slot.role == "data":
        return sign * source.randint(1, 255 if slot.dtype in legal.NARROW else 4095)
    return sign * source.randint(1, 3 if slot.role == "data" else 2)
