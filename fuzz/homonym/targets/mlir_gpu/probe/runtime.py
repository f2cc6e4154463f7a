"""Runs the compiler's own host code on the CPU, against a stand-in for MLIR's GPU runtime.

Kernel modules arrive as bitcode. The host code picks the binary and the kernel, so a wrong binding
gives a wrong number.
"""

from __future__ import annotations

import ctypes
import itertools
import re
import sys
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_float, c_int32, c_int64, c_void_p
from typing import Any

import llvmlite.binding as llvm
import numpy as np

C_TYPES = {"ptr": c_void_p, "i32": c_int32, "i64": c_int64, "float": c_float, "double": c_double}


def jit(module: Any) -> tuple[Any, dict[str, Any]]:
    """An engine, and the functions that it holds, by name."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    defined = {f.name: f for f in module.functions if not f.is_declaration}
    for n, function in enumerate(defined.values()):
        function.name = f"function{n}"  # llvmlite looks up only ASCII names.
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    engine.run_static_constructors()
    functions = {}
    for name, function in defined.items():
        types = [C_TYPES.get(str(arg.type).split()[0], c_void_p) for arg in function.arguments]
        functions[name] = CFUNCTYPE(None, *types)(engine.get_function_address(function.name))
    return engine, functions


def for_cpu(bitcode: bytes) -> Any:
    text = str(llvm.parse_bitcode(bitcode))
    text = re.sub(r"(?m)^target .*", "", text)
    text = re.sub(r"(?m)^(attributes #\d+) .*", r"\1 = { nounwind }", text)
    text = re.sub(r"(?m)^(define [^@]*)ptx_kernel ", r"\1", text)
    return llvm.parse_assembly(text.replace("@llvm.nvvm.", "@llvm_nvvm."))


class HostCode:
    """Host LLVM IR on the CPU. Like the CUDA runtime, its stand-in prints errors and goes on."""

    def __init__(self, host_ir: str) -> None:
        self.binaries: dict[int, tuple[bytes, Any, dict[str, Any]]] = {}
        self.kernels: dict[int, tuple[bytes, str, Any]] = {}
        self.launched: list[tuple[bytes, str] | None] = []
        self.registers: dict[str, int] = {}
        self.callbacks: list[Any] = []
        self.errors: list[BaseException] = []
        self.provide("mgpuModuleLoad", self.load, c_void_p, c_int64)
        self.provide("mgpuModuleGetFunction", self.find, c_void_p, c_char_p)
        sizes = [c_int64] * 6
        self.provide("mgpuLaunchKernel", self.launch, c_void_p, *sizes, c_int32, *[c_void_p] * 2)
        for name in ("StreamCreate", "StreamSynchronize", "StreamDestroy", "ModuleUnload"):
            self.provide(f"mgpu{name}", lambda: 1)
        self.provide("mgpuMemHostRegisterMemRef", lambda: 1)
        self.engine, self.functions = jit(llvm.parse_assembly(host_ir))

    def provide(self, name: str, function: Callable[..., int], *types: Any) -> None:
        def guarded(*args: Any) -> int:
            try:
                return function(*args)
            except Exception as error:  # ctypes would swallow it.
                self.errors.append(error)
                return 0

        self.callbacks.append(CFUNCTYPE(c_int64, *types)(guarded))
        llvm.add_symbol(name, ctypes.cast(self.callbacks[-1], c_void_p).value)

    def load(self, address: int, size: int) -> int:
        binary = ctypes.string_at(address, size)
        if not binary.startswith(b"BC\xc0\xde"):
            print("mgpuModuleLoad: this is no binary:", binary[:16], file=sys.stderr)
            return 0
        module = for_cpu(binary)
        # Threads run in turn and share no data, so a barrier has nothing to wait for.
        for name in (f.name for f in module.functions if f.name.startswith("llvm_nvvm.")):
            key = name.split(".sreg.")[-1]
            self.provide(name, lambda key=key: 0 if ".barrier" in key else self.registers[key])
        self.binaries[id(module)] = (binary, *jit(module))
        return id(module)

    def find(self, handle: int, name: bytes) -> int:
        binary, _, functions = self.binaries.get(handle, (b"", None, {}))
        kernel = name.decode(errors="replace")
        if kernel not in functions:
            print(f"mgpuModuleGetFunction: no {name!r} in module {handle}", file=sys.stderr)
            return 0
        self.kernels[len(self.kernels) + 1] = (binary, kernel, functions[kernel])
        return len(self.kernels)

    def launch(self, handle: int, *operands: int) -> int:
        self.launched.append(self.kernels[handle][:2] if handle else None)
        if handle:
            kernel, sizes = self.kernels[handle][2], operands[:6]
            addresses = ctypes.cast(operands[-1], POINTER(c_void_p))
            args = [type_.from_address(addresses[n]) for n, type_ in enumerate(kernel.argtypes)]
            names = [f"{r}.{axis}" for r in ("ctaid", "tid", "nctaid", "ntid") for axis in "xyz"]
            for ids in itertools.product(*map(range, sizes)):
                self.registers = dict(zip(names, (*ids, *sizes), strict=True))
                kernel(*args)
        return 0

    def call(self, name: str, inputs: list[Any], dtype: str, size: int) -> Any:
        """What a host function leaves in its last buffer, which starts out full of -99."""
        output, self.launched = np.full(size, -99, dtype), []
        memrefs = [(a.ctypes.data, a.ctypes.data, 0, a.size, 1) for a in (*inputs, output)]
        if name in self.functions:
            self.functions[name](*itertools.chain(*memrefs))
        else:
            print(f"the host code has no function {name!r}", file=sys.stderr)
        if self.errors:
            raise self.errors[0]
        return output


def results(host: HostCode, name: str, args: list[Any], returns: str = "") -> tuple[Any, ...]:
    """Each buffer after a call, then what it returns. With neither, how many kernels it ran."""
    words, host.launched = [], []
    for arg in args:
        if isinstance(arg, np.ndarray):
            strides = [stride // arg.itemsize for stride in arg.strides]
            words += [arg.ctypes.data, arg.ctypes.data, 0, *arg.shape, *strides]
        else:
            words.append(arg)
    value = -99
    if function := host.functions.get(name):
        function.restype = np.ctypeslib.as_ctypes_type(np.dtype(returns)) if returns else None
        value = function(*words)
    else:
        print(f"the host code has no function {name!r}", file=sys.stderr)
    if host.errors:
        raise host.errors[0]
    found = [arg for arg in args if isinstance(arg, np.ndarray)]
    if returns:
        found.append(np.array(value, returns))
    return tuple(found) or (np.array(sum(map(bool, host.launched))),)
