"""What an op is. docs/graphs.md says how to add one."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from homonym.case import limits
from homonym.case.checks import need
from homonym.case.model import DType, Node
from homonym.errors import BadInput
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.meaning.machine import Machine

Role = Literal["data", "weight", "factor", "divisor"]
Rule = Callable[..., Value]  # Takes the machine, the node, and each operand.
# With `{0}` for an operand, `{all}` for all of them, and `{name}` for an attribute, dtype or mode.
Spelling = str | Callable[[Node, Sequence[tuple[int, ...]]], str]
R = TypeVar("R", bound=Rule)


class Operands(NamedTuple):
    args: tuple[Value, ...]
    fields: dict[str, Any]  # Of the node.


def drawn(
    *args: Value,
    ints: Sequence[int] = (),
    dtype: DType | None = None,
    mode: str = "",
    **attrs: int | Sequence[int],
) -> Operands:
    pairs = ((name, (v,) if isinstance(v, int) else tuple(v)) for name, v in attrs.items())
    given = tuple((name, numbers) for name, numbers in pairs if numbers)
    return Operands(args, {"ints": tuple(ints), "dtype": dtype, "mode": mode, "attrs": given})


class Dealer(Protocol):
    """Gives an op its other operands: each an argument, a constant or a computed value."""

    source: random.Random

    def size(self) -> int: ...

    def dtype(self, among: Sequence[DType]) -> DType: ...

    def index_dtype(self) -> DType: ...

    def operand(self, dtype: DType, shape: Sequence[int], role: Role = "data") -> Value: ...

    def within(self, dtype: DType, shape: Sequence[int], least: int, most: int) -> Value: ...

    def apply(self, op: str, *args: Value, **fields: Any) -> Value:
        """Add a node, with fields as for `drawn`."""


Draw = Callable[[Dealer, Value], Operands]  # Takes the value that the op is to continue from.


@dataclass(frozen=True)
class Op:
    name: str
    rule: Rule
    spelling: Spelling
    draw: Draw | None
    arity: range
    on: tuple[DType, ...]  # The dtypes of its first operand.
    rank: int = 0  # The least that a drawn operand needs.
    ints: int | None = 0  # How many `ints` it takes; None for one an axis.
    attrs: tuple[str, ...] = ()
    modes: tuple[str, ...] = ("",)
    takes_dtype: bool | None = False  # None if it may.
    weight: float = 1

    @property
    def takes(self) -> object:
        """Equal for ops that may stand in the same node."""
        return self.arity, self.ints, self.attrs, self.takes_dtype

    def spelled(self, node: Node, shapes: Sequence[tuple[int, ...]]) -> str:
        return self.spelling if isinstance(self.spelling, str) else self.spelling(node, shapes)


@dataclass(eq=False)
class OpSection:
    """Ops about one subject. A generated program uses few sections, so that their ops meet."""

    name: str
    share: float
    ops: list[Op] = field(default_factory=list)

    def op(
        self,
        name: str,
        spelling: Spelling,
        draw: Draw | None = None,
        arity: int | range = 1,
        on: tuple[DType, ...] = legal.DTYPES,
        attrs: str = "",
        **more: Any,
    ) -> Callable[[R], R]:
        def register(rule: R) -> R:
            counts = arity if isinstance(arity, range) else range(arity, arity + 1)
            names = tuple(attrs.split())
            self.ops.append(Op(name, rule, spelling, draw, counts, on, attrs=names, **more))
            return rule

        return register


@contextlib.contextmanager
def attributes_checked() -> Iterator[None]:
    """NumPy makes many of the checks that a rule needs."""
    try:
        yield
    except BadInput:
        raise
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise BadInput(f"its attributes do not fit its operands ({error})") from None


def apply(op: Op, machine: Machine, node: Node, args: Sequence[Value]) -> Value:
    if args and args[0].dtype not in op.on:
        raise BadInput(f"it takes no {args[0].dtype}")
    with attributes_checked():
        result = op.rule(machine, node, *args)
    need(len(result.shape) <= limits.RANK, f"a result has more than {limits.RANK} axes")
    return result


def alone(d: Dealer, a: Value) -> Operands:
    return drawn(a)


def chance(d: Dealer, probability: float) -> bool:
    return d.source.random() < probability


def an_axis(d: Dealer, a: Value) -> int:
    return d.source.randrange(len(a.shape))


def some_axes(d: Dealer, a: Value) -> list[int]:
    count = d.source.choice([1, d.source.randint(1, len(a.shape))])
    return sorted(d.source.sample(range(len(a.shape)), count))


def shuffled(d: Dealer, count: int, probability: float = 1) -> list[int]:
    return d.source.sample(range(count), count) if chance(d, probability) else [*range(count)]


def resized(shape: Sequence[int], axis: int, *size: int) -> tuple[int, ...]:
    return (*shape[:axis], *size, *shape[axis + 1 :])


def pairs(node: Node) -> list[tuple[int, int]]:
    """The attributes `low` and `high`, as padding."""
    return list(zip(node["low"], node["high"], strict=True))
