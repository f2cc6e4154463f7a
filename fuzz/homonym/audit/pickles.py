"""Reads the structure of a pickle without loading it: nothing is imported, called or hashed."""

import pickletools
from dataclasses import dataclass, field
from typing import IO, Any


@dataclass(eq=False, slots=True)
class Unloaded:
    """What loading would have made: a container, an instance, or a reference to a global.

    `parts` are the operands that it was made from, and `added` those that were put into it later.
    For a dict these are its keys and values in turn, and for an instance its state.
    """

    parts: tuple[object, ...] = ()
    added: list[object] = field(default_factory=list)

    def pairs(self) -> list[tuple[object, object]]:
        return list(zip(self.added[::2], self.added[1::2], strict=True))

    def get(self, key: str) -> object:
        return next((value for name, value in self.pairs() if name == key), None)


_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_FILLERS = {"APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD"}


def outline(stream: IO[bytes]) -> object:
    """The next pickle in the stream, as scalars, tuples and nodes. Raises ValueError if damaged."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[object, object] = {}
    try:
        for opcode, argument, _ in pickletools.genops(stream):
            name = opcode.name
            if name == "MEMOIZE":
                memo[len(memo)] = stack[-1]
            elif name.endswith("GET"):
                stack.append(memo[argument])
            elif name.endswith("PUT"):
                memo[argument] = stack[-1]
            elif name == "MARK":
                marks.append(len(stack))
            elif name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            elif opcode.arg and opcode.stack_after:
                stack.append(argument)
            else:
                operands = _take(opcode.stack_before, stack, marks)
                if name == "STOP":
                    return operands[0]
                if name in _FILLERS:
                    operands[0].added += operands[1:]
                    stack.append(operands[0])
                elif "TUPLE" in name:
                    stack.append(operands)
                elif opcode.stack_after:
                    stack.append(Unloaded(operands))
    except (LookupError, AttributeError):
        pass
    raise ValueError("its opcodes do not fit together")


def _take(wanted: list[Any], stack: list[Any], marks: list[int]) -> tuple[Any, ...]:
    if pickletools.markobject in wanted:
        start = marks.pop() - wanted.index(pickletools.markobject)
    else:
        start = len(stack) - len(wanted)
    if start < 0:
        raise IndexError
    operands = tuple(stack[start:])
    del stack[start:]
    return operands
