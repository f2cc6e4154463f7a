"""Differentiation of the reference. A backward pass is made of ordinary operations, which the
tapes around it record, so derivatives nest. Values are told apart by identity."""

from collections.abc import Callable
from dataclasses import dataclass, field

from homonym.errors import BadInput
from homonym.programs.graph.meaning.legal import Value

# From the cotangent of a result to that of one operand. None if JAX has no derivative there.
Pull = Callable[[Value], Value] | None


@dataclass
class Tape:
    source: Value
    # By the identity of each value that depends on the source: the value, and its operands that do.
    entries: dict[int, tuple[Value, list[tuple[Value, Callable[[Value], Value]]]]] = field(
        default_factory=dict
    )

    def follows(self, value: Value) -> bool:
        return value is self.source or id(value) in self.entries

    def record(self, result: Value, pulls: tuple[tuple[Value, Pull], ...]) -> None:
        live = []
        for operand, pull in pulls:
            if self.follows(operand):
                if pull is None:
                    raise BadInput("it cannot be differentiated")
                live.append((operand, pull))
        if live:
            self.entries[id(result)] = result, live

    def pulled(
        self, result: Value, seed: Value, added: Callable[[Value | None, Value, Value], Value]
    ) -> Value | None:
        """The cotangent of the source. `added` takes a sum so far, a term, and their operand."""
        cotangents = {id(result): seed}
        for key, (_, pulls) in reversed(self.entries.items()):
            if key in cotangents:
                for operand, pull in pulls:
                    term = pull(cotangents[key])
                    cotangents[id(operand)] = added(cotangents.get(id(operand)), term, operand)
        return cotangents.get(id(self.source))
