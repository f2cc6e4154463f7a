"""What a call of each entry of a module has to give, on inputs that follow from its signature.

Only a call that the reference has run to its end is ever run natively, and only in a module that
has nothing but the forms that the reference knows. So a module cannot reach outside its buffers.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from homonym.case.model import Tensor, plain_number
from homonym.programs.launches.forms import form_of, layout, typed
from homonym.programs.launches.machine import Buffer, Executor
from homonym.programs.launches.names import is_reserved
from homonym.programs.launches.scalars import DTYPES, Undefined, Unevaluated
from homonym.programs.launches.text import HostFunction, entries
from homonym.targets.mlir_gpu.probe.ir import MlirOp, parse

SIZE = 8  # Of each axis that a type leaves open, and of an index, which may well be that size.
_PERIOD = 61  # A prime, so that no two rows of a usual width are alike.
LAUNCH_COUNT = "the number of launches"


@dataclass(frozen=True)
class Expected:
    args: tuple[Tensor | float, ...] = ()
    returns: str = ""  # The dtype of its result.
    outputs: tuple[tuple[str, NDArray[Any]], ...] = ()  # Each with what it is, in words.
    why_not: str = ""  # Why there are none.
    is_undefined: bool = False


@functools.lru_cache(maxsize=8)
def answers(text: str) -> list[Expected]:
    """One for each entry."""
    machine, found = Executor(), []
    for entry in entries(parse(text)):
        try:
            _check_forms(entry.function.module)
            found.append(_answer(machine, entry))
        except Undefined as reason:
            found.append(Expected(why_not=str(reason), is_undefined=True))
        except Unevaluated as reason:
            found.append(Expected(why_not=str(reason)))
        except (LookupError, ValueError, TypeError, AttributeError, StopIteration, RuntimeError):
            # A mutant comes here before any verifier has seen it.
            found.append(Expected(why_not="its values do not fit their ops"))
    return found


def _check_forms(module: MlirOp) -> None:
    members = (op for op in module.body if op.kind != "module")
    for op in (module, *(op for member in members for op in member.walk())):
        if op.defines and op.kind.endswith("func") and not op.end:
            raise Unevaluated(f"@{op.symbols[0]} is external, and its module is never run")
        if op.defines and is_reserved(op.symbols[0]):
            raise Unevaluated(f"@{op.symbols[0]} belongs to the runtime")
        if not form_of(op.line)[0] or op.end not in ("", "}"):
            kind = f"func.{op.kind}" if op.kind in ("func", "call") else op.kind
            raise Unevaluated(f"{kind} cannot be evaluated, in `{op.line[:120]}`")


def _answer(machine: Executor, entry: HostFunction) -> Expected:
    params, result = form_of(entry.function.line)[1]
    if result and result not in DTYPES:
        raise Unevaluated(f"a result of type {result} cannot be read")
    inputs = [_input(n, type_) for n, (_, type_) in enumerate(typed(params))]
    args: list[Any] = list(inputs)
    for n, tensor in enumerate(inputs):
        if isinstance(tensor, Tensor):
            machine.spend(math.prod(tensor.shape))
            cells = np.resize(np.array(tensor.data), math.prod(tensor.shape)).tolist()
            args[n] = Buffer(tensor.shape, cells)
    returned = machine.enter(entry.function, args)
    outputs = [
        (f"argument {n}", np.array(args[n].cells, tensor.dtype).reshape(tensor.shape))
        for n, tensor in enumerate(inputs)
        if isinstance(tensor, Tensor)
    ]
    if result:
        outputs.append(("the result", np.array(returned[0], DTYPES[result])))
    outputs = outputs or [(LAUNCH_COUNT, np.array(machine.launches))]
    return Expected(tuple(inputs), DTYPES.get(result, ""), tuple(outputs))


def _input(position: int, type_: str) -> Tensor | float:
    """Elements differ from their neighbours and from those of other arguments, and none is 0."""
    if type_ in DTYPES:
        return position + 1.5 if type_[0] == "f" else SIZE if type_ == "index" else position + 2
    if type_ == "i1" or "*" in type_ or "," in type_:
        raise Unevaluated(f"no input of type {type_} can be made")
    sizes, element = layout(type_)
    shape, dtype = tuple(SIZE if size is None else size for size in sizes), DTYPES[element]
    if not math.prod(shape):
        raise Unevaluated(f"an input of type {type_} is empty")
    numbers = ((7 * n + 17 * position + 2) % _PERIOD + 1 for n in range(_PERIOD))
    data = tuple(plain_number(n / 4 if element[0] == "f" else n, dtype) for n in numbers)
    return Tensor(dtype, data[: math.prod(shape)], shape)
