"""A case as MLIR, spelled as the printer spells it, so that its lines can serve as CHECK lines."""

import itertools
import math
import re

import numpy as np

from homonym.case.model import Case, DType, Function, Node
from homonym.programs.graph.meaning.reference import Meaning, Type
from homonym.targets.mlir_gpu.layout import Unit, is_written, units

_TYPES = {"bool": "i1", "int32": "i32", "int64": "i64", "float32": "f32", "float64": "f64"}
# For integers, and for floats.
_OPS = {
    "add": ("addi", "addf"),
    "sub": ("subi", "subf"),
    "mul": ("muli", "mulf"),
    "xor": ("xori", ""),
    "lt": ("cmpi slt,", "cmpf olt,"),
    "select": ("select", "select"),
}
ARITHMETIC = frozenset(_OPS)


def module(case: Case, meaning: Meaning) -> str:
    found = units(case)
    outer = found.pop("", Unit())
    lines = _unit(outer, case, meaning)
    for name, unit in found.items():
        lines += _module(f"module {symbol(name)}", unit, _unit(unit, case, meaning))
    return "\n".join(_module("module", outer, lines)) + "\n"


def symbol(name: str) -> str:
    """Escapes whatever could mean something to MLIR, lit, FileCheck or a Python string."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$.]*", name):
        return f"@{name}"
    escaped = re.sub(rb"[^\w $.<>-]", lambda match: b"\\%02X" % match[0][0], name.encode())
    return f'@"{escaped.decode()}"'


def _block(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{", *(f"  {line}" for line in lines), "}"]


def _module(head: str, unit: Unit, lines: list[str]) -> list[str]:
    return _block(f"{head} attributes {{gpu.container_module}}" if unit.existing else head, lines)


def _unit(unit: Unit, case: Case, meaning: Meaning) -> list[str]:
    def definitions(functions: dict[str, Function]) -> list[str]:
        return [line for f in functions.values() for line in _Writer(case, meaning).definition(f)]

    lines = []
    for name, members in unit.existing.items():
        lines += _block(f"gpu.module {symbol(name)}", definitions(members))
    return lines + definitions(unit.functions)


def _type(type_: Type, space: str = "") -> str:
    element = _TYPES[type_.dtype]
    return f"memref<{type_.shape[0]}x{element}{space}>" if type_.shape else element


def _number(value: float, dtype: DType) -> str:
    if "float" not in dtype:
        return str(int(value))
    rounded = np.dtype(dtype).type
    short = f"{rounded(value):.6e}"
    return short if rounded(short) == rounded(value) else f"{rounded(value):.17e}"


class _Writer:
    """Writes one definition. Its values are numbered throughout, launches included."""

    def __init__(self, case: Case, meaning: Meaning) -> None:
        self.functions, self.meaning = case.functions, meaning
        self.counter = itertools.count()
        self.sizes = {1}

    def type_of(self, function: Function, local: str = "") -> Type:
        return self.meaning.type_of(function, local or function.results[0])

    def value(self, lines: list[str], operation: str) -> str:
        name = f"%{next(self.counter)}"
        lines.append(f"{name} = {operation}")
        return name

    def definition(self, function: Function) -> list[str]:
        name, result = symbol(function.name), self.type_of(function)
        private = "private" in function.options
        if function.kind == "constant":
            tensor = function.body[0].value
            assert tensor
            data = itertools.islice(itertools.cycle(tensor.data), math.prod(tensor.shape))
            items = [_number(item, tensor.dtype) for item in data]
            dense = items[0] if len(set(items)) == 1 else f"[{', '.join(items)}]"
            head = 'memref.global "private"' if private else "memref.global"
            return [f"{head} constant {name} : {_type(result)} = dense<{dense}>"]
        if function.kind == "kernel":
            return self.written_kernel(function)
        params = [f"%{p}: {_type(self.type_of(function, p))}" for p in function.params]
        lines: list[str] = []
        last = self.body(function, [f"%{p}" for p in function.params], lines)
        if function.kind == "plain":
            visibility = "private " if private else ""
            head = f"func.func {visibility}{name}({', '.join(params)}) -> {_type(result)}"
            return _block(head, [*lines, f"return {last} : {_type(result)}"])
        sizes = [f"%size{n} = arith.constant {n} : index" for n in sorted(self.sizes)]
        head = f"func.func {name}({', '.join([*params, f'%out: {_type(result)}'])})"
        return _block(head, [*sizes, *lines, "return"])

    def body(self, function: Function, args: list[str], lines: list[str]) -> str:
        values = dict(zip(function.params, args, strict=True))
        for node in function.body:
            values[node.id] = self.node(function, node, [values[arg] for arg in node.args], lines)
        return values[function.results[0]]

    def node(self, owner: Function, node: Node, args: list[str], lines: list[str]) -> str:
        result = self.type_of(owner, node.id)
        types = [self.type_of(owner, arg) for arg in node.args]
        if node.value:
            if result.dtype == "bool":
                return self.value(lines, f"arith.constant {str(node.value.data[0]).lower()}")
            number = _number(node.value.data[0], result.dtype)
            return self.value(lines, f"arith.constant {number} : {_type(result)}")
        if node.op == "item":
            index = self.value(lines, f"arith.constant {node.ints[0]} : index")
            return self.value(lines, f"memref.load {args[0]}[{index}] : {_type(types[0])}")
        if not node.callees:
            of_integers, of_floats = _OPS[node.op]
            op = of_floats if "float" in types[-1].dtype else of_integers
            return self.value(lines, f"arith.{op} {', '.join(args)} : {_type(types[-1])}")
        callee = self.functions[node.callees[0]]
        name, listed = symbol(callee.name), ", ".join(map(_type, types))
        if callee.kind == "constant":
            return self.value(lines, f"memref.get_global {name} : {_type(result)}")
        call = "func.call" if owner.kind == "kernel" else "call"
        if callee.kind == "plain":
            signature = f"({listed}) -> {_type(result)}"
            return self.value(lines, f"{call} {name}({', '.join(args)}) : {signature}")
        out = "%out"
        if node.id not in owner.results:
            out = self.value(lines, f"memref.alloca() : {_type(result)}")
        if callee.kind == "jit":
            listed = ", ".join(map(_type, [*types, result]))
            lines.append(f"call {name}({', '.join([*args, out])}) : ({listed}) -> ()")
        else:
            lines += self.launch(callee, [*args, out], [*types, result])
        return out

    def launch(self, kernel: Function, args: list[str], types: list[Type]) -> list[str]:
        (size,) = types[0].shape
        self.sizes.add(size)
        grid, block = (size, 1) if "blocks" in kernel.options else (1, size)
        if is_written(kernel):
            operands = ", ".join(f"{a} : {_type(t)}" for a, t in zip(args, types, strict=True))
            return [
                f"gpu.launch_func {symbol(kernel.scope)}::{symbol(kernel.name)} "
                f"blocks in (%size{grid}, %size1, %size1) "
                f"threads in (%size{block}, %size1, %size1) args({operands})"
            ]
        head = (
            f"gpu.launch blocks(%bx, %by, %bz) in (%gx = %size{grid}, %gy = %size1, %gz = %size1) "
            f"threads(%tx, %ty, %tz) in (%sx = %size{block}, %sy = %size1, %sz = %size1)"
        )
        if "chosen-module" in kernel.options:
            head += f" module({symbol(kernel.scope)})"
        if "named" in kernel.options:
            head += f" function({symbol(kernel.name)})"
        workgroup, lines = self.thread(kernel, args, types)
        return _block(head + workgroup, [*lines, "gpu.terminator"])

    def written_kernel(self, kernel: Function) -> list[str]:
        types = [self.type_of(kernel, param) for param in kernel.params]
        shape = next(
            self.type_of(host, node.id).shape
            for host in self.functions.values()
            for node in host.body
            if kernel.id in node.callees
        )
        types = [Type(types[0].dtype, shape), *types[1:], Type(self.type_of(kernel).dtype, shape)]
        args = [*(f"%{param}" for param in kernel.params), "%out"]
        params = ", ".join(f"{a}: {_type(t)}" for a, t in zip(args, types, strict=True))
        workgroup, lines = self.thread(kernel, args, types)
        index = "%bx = gpu.block_id x" if "blocks" in kernel.options else "%tx = gpu.thread_id x"
        head = f"gpu.func {symbol(kernel.name)}({params}){workgroup} kernel"
        return _block(head, [index, *lines, "gpu.return"])

    def thread(self, kernel: Function, args: list[str], types: list[Type]) -> tuple[str, list[str]]:
        """A kernel's workgroup clause, and what each thread does with its element."""
        at = "[%bx]" if "blocks" in kernel.options else "[%tx]"
        lines: list[str] = []
        element = self.value(lines, f"memref.load {args[0]}{at} : {_type(types[0])}")
        workgroup = ""
        if "workgroup" in kernel.options:
            shared = _type(types[0], ", #gpu.address_space<workgroup>")
            workgroup = f" workgroup(%shared : {shared})"
            lines += [f"memref.store {element}, %shared{at} : {shared}", "gpu.barrier"]
            element = self.value(lines, f"memref.load %shared{at} : {shared}")
        result = self.body(kernel, [element, *args[1:-1]], lines)
        return workgroup, [*lines, f"memref.store {result}, {args[-1]}{at} : {_type(types[-1])}"]
