"""Runs host functions and their kernels as the module says, and stops at whatever is undefined."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from homonym.case import limits
from homonym.programs.launches import scalars
from homonym.programs.launches.forms import USE, form_of, layout, typed
from homonym.programs.launches.scalars import Undefined, Unevaluated
from homonym.targets.mlir_gpu.probe.audit import target
from homonym.targets.mlir_gpu.probe.ir import MlirOp

MOST_WORK = 400_000  # Operations and allocated elements, in all the calls of a module.
_MOST_THREADS = 1024
_LARGEST = (2**31 - 1, 65535, 65535, 1024, 1024, 64)  # Of a grid and of a block.

Values = dict[str, Any]
Thread = tuple[int, ...]  # Its block and its place there.


@dataclass(eq=False)
class Buffer:
    shape: tuple[int, ...]
    cells: list[Any]  # None where nothing has been written.
    origin: str = "argument"
    is_freed: bool = False


@dataclass
class _Launch:
    sizes: Sequence[int]
    thread: Thread = ()
    # The first thread at each cell, or None once several have read it, and whether it has written.
    touched: dict[tuple[Buffer, int], tuple[Thread | None, bool]] = field(default_factory=dict)


class Executor:
    """Each method that is named for a form takes the op, the values in scope and its captures."""

    def __init__(self) -> None:
        self.work = self.launches = self._depth = 0
        self._launch: _Launch | None = None
        self._globals: dict[MlirOp, Buffer] = {}

    def enter(self, function: MlirOp, args: Sequence[Any]) -> list[Any]:
        self.launches, self._depth, self._launch = 0, 0, None
        return self._apply(function, args)

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK:
            raise Unevaluated(f"the module takes more than {MOST_WORK} operations")

    def _apply(self, function: MlirOp, args: Sequence[Any], own: Values | None = None) -> list[Any]:
        self._depth += 1
        if self._depth > limits.CALL_DEPTH:
            raise Unevaluated(f"calls nest more than {limits.CALL_DEPTH} deep")
        params = (name for name, _ in typed(form_of(function.line)[1][0]))
        results = self._run(function.body, dict(zip(params, args, strict=True)) | (own or {}))
        self._depth -= 1
        return results

    def _run(self, ops: Sequence[MlirOp], values: Values) -> list[Any]:
        self.spend(len(ops) + 1)
        for op in ops:
            form, captures, results = form_of(op.line)
            if form == "leave":
                return _listed(values, captures[0])
            made = getattr(self, form)(op, values, *captures)
            if results:
                values.update(zip(results, made if isinstance(made, list) else [made], strict=True))
        return []

    def nothing(self, op: MlirOp, values: Values) -> None:
        """A barrier orders only what threads share, and sharing is refused."""

    def constant(self, op: MlirOp, values: Values, text: str, type_: str) -> float:
        return scalars.literal(text, type_)

    def binary(self, op: MlirOp, values: Values, name: str, a: str, b: str, type_: str) -> float:
        return scalars.binary(name, values[a], values[b], type_)

    def negate(self, op: MlirOp, values: Values, a: str) -> Any:
        return -values[a]

    def compare(
        self, op: MlirOp, values: Values, predicate: str, a: str, b: str, type_: str
    ) -> int:
        return scalars.compared(predicate, values[a], values[b], type_)

    def select(self, op: MlirOp, values: Values, condition: str, a: str, b: str) -> Any:
        return values[a if values[condition] else b]

    def convert(self, op: MlirOp, values: Values, name: str, a: str, old: str, new: str) -> float:
        return scalars.cast(name, values[a], old, new)

    def load(self, op: MlirOp, values: Values, memref: str, indices: str) -> Any:
        buffer = values[memref]
        value = buffer.cells[self._cell(op, buffer, _listed(values, indices))]
        if value is None:
            raise Undefined("memref.load reads what nothing has written")
        return value

    def store(self, op: MlirOp, values: Values, value: str, memref: str, indices: str) -> None:
        buffer = values[memref]
        if buffer.origin == "global":
            raise Unevaluated("memref.store writes a global")
        buffer.cells[self._cell(op, buffer, _listed(values, indices))] = values[value]

    def _cell(self, op: MlirOp, buffer: Buffer, indices: Sequence[int]) -> int:
        cell = 0
        for index, size in zip(indices, buffer.shape, strict=True):
            if not 0 <= index < size:
                raise Undefined(f"{op.kind} is out of bounds")
            cell = cell * size + index
        if buffer.is_freed:
            raise Undefined(f"{op.kind} comes after memref.dealloc")
        if launch := self._launch:
            writes = op.kind == "memref.store"
            first, written = launch.touched.get((buffer, cell), (launch.thread, False))
            if first != launch.thread and (writes or written):
                if any(other.kind == "gpu.barrier" for other in op.module.walk()):
                    raise Unevaluated("threads share data, and gpu.barrier cannot be evaluated")
                raise Undefined("threads race on one element")
            owner = first if first == launch.thread else None
            launch.touched[buffer, cell] = owner, writes or written
        return cell

    def allocate(self, op: MlirOp, values: Values, origin: str, given: str, type_: str) -> Buffer:
        if "," in type_ and origin != "own":
            raise Unevaluated(f"{op.kind} cannot be evaluated in another memory space")
        sizes = iter(_listed(values, given))
        shape = tuple(next(sizes) if size is None else size for size in layout(type_)[0])
        if any(size < 0 for size in shape):
            raise Undefined(f"{op.kind} has a negative size")
        self.spend(math.prod(shape))
        return Buffer(shape, [None] * math.prod(shape), origin)

    def free(self, op: MlirOp, values: Values, memref: str) -> None:
        buffer = values[memref]
        if buffer.origin != "alloc" or self._launch:
            raise Unevaluated("memref.dealloc frees what the host did not allocate")
        if buffer.is_freed:
            raise Undefined("memref.dealloc frees a buffer twice")
        buffer.is_freed = True

    def view(self, op: MlirOp, values: Values, memref: str, type_: str) -> Any:
        sizes, shape = layout(type_)[0], values[memref].shape
        pairs = itertools.zip_longest(sizes, shape, fillvalue=-1)
        if "*" not in type_ and any(b < 0 or a not in (None, b) for a, b in pairs):
            raise Undefined("memref.cast gives the wrong shape")
        return values[memref]

    def size(self, op: MlirOp, values: Values, memref: str, axis: str) -> Any:
        if not 0 <= values[axis] < len(values[memref].shape):
            raise Undefined("memref.dim has no such axis")
        return values[memref].shape[values[axis]]

    def get_global(self, op: MlirOp, values: Values) -> Buffer:
        if op not in self._globals:
            type_, dense = form_of(target(op).line)[1]
            buffer = self.allocate(op, values, "global", "", type_)
            items = [scalars.literal(n, layout(type_)[1]) for n in re.findall(r"[\w.+-]+", dense)]
            buffer.cells = items if items[1:] else items * len(buffer.cells)
            self._globals[op] = buffer
        return self._globals[op]

    def call(self, op: MlirOp, values: Values, args: str) -> list[Any]:
        return self._apply(target(op), _listed(values, args))

    def loop(self, op: MlirOp, values: Values, counter: str, *rest: str) -> list[Any]:
        start, stop, step = (values[name] for name in rest[:3])
        if step <= 0 or scalars.fitted(stop + step, rest[4] or "index") != stop + step:
            raise Undefined("scf.for has a step that is not positive, or that overflows")
        names = re.findall(USE, rest[3])
        carried = [values[name] for name in names[1::2]]
        for values[counter] in range(start, stop, step):
            values.update(zip(names[::2], carried, strict=True))
            carried = self._run(op.body, values)
        return carried

    def branch(self, op: MlirOp, values: Values, condition: str) -> list[Any]:
        middle = next((n for n, inner in enumerate(op.body) if inner.kind == "}"), len(op.body))
        return self._run(op.body[:middle] if values[condition] else op.body[middle + 1 :], values)

    def launch(self, op: MlirOp, values: Values, *captures: str) -> None:
        blocks, grid, threads, block, *attributions = captures
        ids, sizes = re.findall(USE, f"{blocks} {threads}"), re.findall(USE, f"{grid} {block}")
        values.update((a, values[b]) for a, b in zip(sizes[::2], sizes[1::2], strict=True))
        for thread, own in self._threads(op, [values[size] for size in sizes[::2]], *attributions):
            values.update(zip(ids, thread, strict=True), **own)
            self._run(op.body, values)

    def launch_kernel(self, op: MlirOp, values: Values, grid: str, block: str, args: str) -> None:
        kernel, sizes = target(op), _listed(values, f"{grid} {block}")
        *_, shared, private, known = form_of(kernel.line)[1]
        for what, promised in re.findall(r"known_(\w+)_size = array<i32: ([\d, ]+)>", known):
            if promised != ", ".join(map(str, sizes[:3] if what == "grid" else sizes[3:])):
                raise Undefined(f"a launch does not have its kernel's known_{what}_size")
        for _, own in self._threads(op, sizes, shared, private):
            self._apply(kernel, _listed(values, args), own)

    def _threads(
        self, op: MlirOp, sizes: Sequence[int], shared: str, private: str
    ) -> Iterator[tuple[Thread, Values]]:
        def buffers(clause: str) -> Values:
            return {name: self.allocate(op, {}, "own", "", type_) for name, type_ in typed(clause)}

        if self._launch:
            raise Unevaluated(f"{op.kind} is inside a kernel")
        fits = all(0 < size <= most for size, most in zip(sizes, _LARGEST, strict=True))
        if not fits or math.prod(sizes[3:]) > _MOST_THREADS:
            raise Undefined(f"no GPU takes a launch of {list(sizes)} blocks and threads")
        self.spend(math.prod(sizes))
        self.launches += 1
        self._launch = launch = _Launch(sizes)
        for block in itertools.product(*map(range, sizes[:3])):
            workgroup = buffers(shared)
            for thread in itertools.product(*map(range, sizes[3:])):
                launch.thread = (*block, *thread)
                yield launch.thread, workgroup | buffers(private)
        self._launch = None

    def register(self, op: MlirOp, values: Values, name: str, dimension: str) -> int:
        if self._launch is None:
            raise Undefined(f"{op.kind} is outside a kernel")
        axis, ids, sizes = "xyz".index(dimension), self._launch.thread, self._launch.sizes
        if name == "global_id":
            return ids[axis] * sizes[axis + 3] + ids[axis + 3]
        found = ids if name.endswith("_id") else sizes
        return found[axis if name in ("block_id", "grid_dim") else axis + 3]


def _listed(values: Values, text: str) -> list[Any]:
    return [values[name] for name in re.findall(USE, text)]
