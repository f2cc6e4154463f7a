"""Small pools of names and values, built to coincide or nearly coincide."""

import math

from msgspec.structs import replace

from homonym.case.model import DType, ElementType, Factory, Tensor, Tuple
from homonym.generate.choices import Choices

# Within a row, names are equal but for a suffix, or for what a mangler or a file name may erase.
_PLAIN_NAMES = (("f", "g"), ("f", "f_0", "f_1"), ("kernel", "kernel_1", "Kernel"))
_ODD_NAMES = (
    ("a_b", "a.b", "a-b", "a b", "a_2db"),
    ("é", "_c3_a9", "e\u0301"),
    ("<lambda>", "lambda", "_lambda_"),
    ("main", "1f", 'q"$'),
)
_FACTORY_NAMES = ("make", "build", "make_f")

# Neighbours in a row are equal under `==`, under `hash`, once narrowed, or once printed short.
_NUMBERS: dict[DType, tuple[float, ...]] = {
    "bool": (True, False),
    "int32": (1, 2, 3, 7, 5, 0, -1, -2, 11, 257),
    "int64": (1, 2, 3, 7, 5, 0, -1, -2, 11, 257, 1, 2**32 + 1),
    "bfloat16": (1.0, 2.0, 3.0, 0.5, 0.0, -0.0, -1.0, -2.0, 1.0078125, 0.15625),
    "float32": (1.0, 2.0, 3.0, 0.5, 0.0, -0.0, -1.0, -2.0, 0.1, 0.10000001, 1e8, 0.001),
    "float64": (1.0, 2.0, 3.0, 0.5, 0.0, -0.0, -1.0, -2.0, 0.1, 0.1 + 2**-56, 1e17, 0.001),
}


class Names:
    """The names of one case, which all come from one row."""

    def __init__(self, choose: Choices) -> None:
        self._choose = choose
        self._row = choose.pick(_ODD_NAMES if choose.feature("odd names", 0.2) else _PLAIN_NAMES)

    def function(self) -> str:
        return self._choose.pick(self._row)

    def factories(self, captures: list[str]) -> tuple[Factory, ...]:
        """One or more nested factories, with `captures` spread over them in order."""
        choose = self._choose
        depth = choose.between(2, 3) if choose.uses("nested factories", 0.3) else 1
        levels = sorted(choose.between(0, depth - 1) for _ in captures)
        return tuple(
            Factory(
                choose.pick(_FACTORY_NAMES),
                tuple(capture for capture, at in zip(captures, levels, strict=True) if at == level),
            )
            for level in range(depth)
        )


def numbers(choose: Choices, dtype: DType, shape: tuple[int, ...] = ()) -> Tensor:
    count = min(math.prod(shape), 5)
    return Tensor(dtype, tuple(choose.pick(_NUMBERS[dtype]) for _ in range(count)), shape)


def element_type(choose: Choices, dtype: DType, but: ElementType | None = None) -> ElementType:
    """A dtype that a number of `dtype` can be converted to, and back from."""
    dtypes: tuple[DType, ...] = ("float32", "float64", *([dtype] if "int" in dtype else []))
    return choose.pick([ElementType(each) for each in dtypes if ElementType(each) != but])


def lookalike(
    choose: Choices, value: Tensor | Tuple, dtypes: tuple[DType, ...] = ()
) -> Tensor | Tuple:
    """`value` with one element changed, or else with the same number in one of `dtypes`."""
    if isinstance(value, Tuple):
        items = list(value.items)
        at = choose.between(0, len(items) - 1)
        items[at] = _lookalike(choose, items[at], dtypes)
        return Tuple(tuple(items))
    return _lookalike(choose, value, dtypes)


def _lookalike(choose: Choices, value: Tensor, dtypes: tuple[DType, ...]) -> Tensor:
    if dtypes and not value.shape and choose.chance(0.5):
        dtype = choose.pick([dtype for dtype in dtypes if dtype != value.dtype])
        equal = [number for number in _NUMBERS[dtype] if number == value.data[0]]
        return Tensor(dtype, (equal[0],)) if equal else numbers(choose, dtype)
    data, pool = list(value.data), _NUMBERS[value.dtype]
    at = choose.between(0, len(data) - 1)
    spelled = [repr(number) for number in pool]
    here = spelled.index(repr(data[at])) if repr(data[at]) in spelled else 0
    neighbour = choose.chance(0.5)
    other = here ^ 1 if neighbour else (here + choose.between(1, len(pool) - 1)) % len(pool)
    data[at] = pool[other]
    return replace(value, data=tuple(data))
