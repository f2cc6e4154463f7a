"""How a program is spelled for Numba."""

import math
from pathlib import Path

import numpy as np

from homonym.case import spelling as values
from homonym.case.model import UFUNCS, Call, Case, DType, Function, Halt, Lose, Node, Tensor
from homonym.case.spelling import ATOM, OTHER, Code, block, call
from homonym.programs.graph.meaning.reference import Meaning, Type
from homonym.targets.numba import records
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.source import HELPERS

# Each group is one keyword of `njit`, with its values by the name that a case uses.
OPTIONS: dict[str, dict[str, str]] = {
    "fastmath": {
        "fastmath": "True",
        "no-fastmath": "False",
        "fastmath-contract": '{"contract"}',
        "fastmath-reassoc": '{"reassoc", "nsz"}',
        "fastmath-approximate": '{"arcp", "afn", "contract", "nsz"}',
        "fastmath-finite": '{"nnan", "ninf"}',
    },
    "error_model": {"numpy-errors": '"numpy"', "python-errors": '"python"'},
    "inline": {"inline": '"always"', "no-inline": '"never"'},
    "forceinline": {"forceinline": "True"},
    "boundscheck": {"boundscheck": "True"},
    "nogil": {"nogil": "True"},
    "no_rewrites": {"no-rewrites": "True"},
}
THREAD_POOL = 'config.THREADING_LAYER = "workqueue"  # The one that every installation has.'
_KEYWORDS = {name: f"{key}={v}" for key, group in OPTIONS.items() for name, v in group.items()}


class NumbaDialect(Dialect):
    excerpts = Excerpts(
        HELPERS,
        *(Path(__file__).with_name(f) for f in ("helpers.py", "workarounds.py", "kernels.py")),
    )
    returns_python_numbers = True
    refusing_errors = ("UnsupportedError",)

    def __init__(self, case: Case, meaning: Meaning) -> None:
        self.case, self.meaning, self.records = case, meaning, records.Records(case)
        self.updates_nonlocals_stepwise = "one-nonlocal-write" not in case.patches
        self.encloses_variables = "no-enclosed-variables" not in case.patches
        self.gives_inner_defaults = "inner-defaults-passed" not in case.patches

    def prologue(self) -> list[str]:
        parallel = any(function.parallel for function in self.case.functions.values())
        return (
            [THREAD_POOL, *self.records.definitions()] if parallel else self.records.definitions()
        )

    def files(self) -> dict[str, list[str]]:
        return self.records.files()

    def decorators(self, function: Function) -> list[str]:
        flags = {"cache": function.cached, "parallel": function.parallel}
        arguments = [f"{name}=True" for name, is_set in flags.items() if is_set]
        arguments += [_KEYWORDS[option] for option in function.options]
        if function.kind == "gufunc":
            layout = f"{','.join(['()'] * len(function.params))}->()"
            arguments = [self._signatures(function), values.string(layout), *arguments]
        elif function.eager:
            arguments = [self._signatures(function), *arguments]
        name = {"ufunc": "vectorize", "gufunc": "guvectorize"}.get(function.kind, "njit")
        return [call(name, *arguments).text if arguments else name]

    def _signatures(self, function: Function) -> str:
        calls = (i for i in self.meaning.invocations if i.instance.function.id == function.id)
        spelled = []
        for dtypes in dict.fromkeys(tuple(arg.dtype for arg in each.args) for each in calls):
            names = [_type_name(dtype) for dtype in dtypes]
            if function.kind == "gufunc":
                result = self.meaning.type_of(function, function.results[0])
                names.append(f"{_type_name(result.dtype)}[:]")
            spelled.append(values.string(values.tuple_of(names)))
        return f"[{', '.join(spelled)}]"

    def undecorated(self, function: str) -> str:
        return f"{function}.py_func"

    def read(self, step: Call, code: Code) -> Code:
        is_ufunc = self.meaning.instances[step.callee].function.kind in UFUNCS
        if is_ufunc and not any(arg.shape for arg in step.args):
            return call(f"{code}.item")
        if not any(arg.record for arg in step.args):
            return code
        function = self.meaning.instances[step.callee].function
        if len(function.results) == 1 and not any(arg.shape for arg in step.args):
            passed = dict(zip(function.params, step.args, strict=False)).get(function.results[0])
            if passed and passed.record:
                return Code(f"{code}.serial")
        return call("serials", code)

    def halt(self, halt: Halt, action: str) -> str:
        if halt.point == "open":
            return call("halt_once_open", halt.nth, action).text
        return call("halt_before", f'"_save_{halt.point}"', halt.nth, action).text

    def lose(self, step: Lose) -> str:
        return lost(step)

    def literal(self, tensor: Tensor) -> Code:
        if tensor.record:
            return call(
                records.handle(tensor.record), self.literal(Tensor(tensor.dtype, tensor.data))
            )
        if tensor.dtype == "bfloat16":
            return call("to_bfloat16", values.tensor(tensor, "np.float32"))
        return values.tensor(tensor, values.numpy_dtype(tensor.dtype))

    def factory_prologue(self, function: Function) -> list[str]:
        lines = {}
        for node in function.body:
            if node.op == "call_symbol":
                (callee,) = node.callees
                dtypes = (f"types.{self.meaning.type_of(function, arg).dtype}" for arg in node.args)
                lines[callee] = f"{_bound(callee)} = {call('by_symbol', callee, *dtypes)}"
        return list(lines.values())

    def statements(self, node: Node, args: list[Code], callees: list[str]) -> list[str] | None:
        if node.op == "call_symbol":
            return [f"{node.id} = {call(_bound(callees[0]), *args)}"]
        if node.op == "loop":
            step = f"{node.id} = {call(callees[0], node.id, *args[1:])}"
            return [f"{node.id} = {args[0]}", *block(f"for _ in range({node.ints[0]})", [step])]
        if node.op == "vmap":
            row = call(callees[0], values.subscript(args[0], 0, "at"), *args[1:])
            loop = block(f"for at in prange(len({args[0]}))", [f"{node.id}[at] = {row}"])
            return [f"{node.id} = np.empty_like({args[0]})", *loop]
        if node.op == "cond":
            yes, no = ([f"{node.id} = {call(callee, *args[1:])}"] for callee in callees)
            return block(f"if {args[0]}", yes) + block("else", no)
        return None

    def readable(self, result: str, dtype: DType) -> str:
        return f"from_bfloat16({result})" if dtype == "bfloat16" else result

    def expression(self, node: Node, args: list[Code], types: list[Type], result: Type) -> Code:
        """bfloat16 travels as uint16, and is widened to float32 for each op that computes."""
        if node.value and result.dtype == "bfloat16":
            bits = int(np.float32(node.value.data[0]).view(np.uint32)) >> 16
            return call("np.uint16", f"{bits:#06x}")
        if node.value:
            return self.literal(node.value)
        if node.op in ("transpose", "expand", "slice", "pad", "select"):
            return _computed(node, args, types, result)
        args = [_as("widen", arg, type_) for arg, type_ in zip(args, types, strict=True)]
        wide = result._replace(dtype="float32") if result.dtype == "bfloat16" else result
        return _as("narrow", _computed(node, args, types, wide), result)


def _type_name(dtype: DType) -> str:
    return "boolean" if dtype == "bool" else dtype


def _as(helper: str, code: Code, type_: Type) -> Code:
    if type_.dtype != "bfloat16":
        return code
    return call(f"{helper}_array" if type_.shape else helper, code)


def _computed(node: Node, args: list[Code], types: list[Type], result: Type) -> Code:
    if any(type_.shape for type_ in types):
        return _array(node, args, types, result)
    if node.op == "convert":
        return call(values.numpy_dtype(result.dtype), *args)
    if node.op == "select":
        test, yes, no = (arg.within(OTHER - 1) for arg in args)
        code = Code(f"{yes} if {test} else {no}", OTHER)
    elif node.op in ("max", "min", "abs"):
        code = call(node.op, *args)
    else:
        code = values.elementwise(node.op, args, "np")
    # Numba widens int32 scalars as it computes.
    return call("np.int32", code) if result.dtype == "int32" else code


def _array(node: Node, args: list[Code], types: list[Type], result: Type) -> Code:
    """What Numba lacks is a loop over flat arrays, which compiles once for all ranks."""
    shape, flat = types[0].shape, [f"{arg.within(ATOM)}.ravel()" for arg in args]
    match node.op:
        case "convert":
            return call(f"{args[0].within(ATOM)}.astype", values.numpy_dtype(result.dtype))
        case "transpose":
            return call("np.transpose", args[0], node.ints)
        case "expand":
            return call("np.expand_dims", f"{args[0].within(ATOM)}.copy()", *node.ints)
        case "slice":
            return values.sliced(args[0], *node.ints)
        case "matmul":
            rows, columns = (1, *shape)[-2], math.prod(types[1].shape[1:][-1:])
            loop = call("matmul", *flat, rows, shape[-1], columns)
        case "sum" | "amax" | "pad":
            axis, *widths = node.ints
            loop = call(
                f"{node.op}_axis", *flat, shape[axis], math.prod(shape[axis + 1 :]), *widths
            )
        case _:
            return values.elementwise(node.op, args, "np")
    return call(f"{loop}.reshape", result.shape) if result.shape else Code(f"{loop}[0]")


def _bound(callee: str) -> str:
    return f"c_{callee}"


def lost(step: Lose) -> str:
    pattern = '"*.nbi"' if step.files == "index" else '"*.nbc"'
    return f"lose({pattern})" if step.nth is None else f"lose_nth({pattern}, {step.nth})"
