"""Chains of ops, and the loops, branches, transforms and fusions that hold more of them."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from homonym.case.checks import need
from homonym.case.model import DType
from homonym.errors import BadInput
from homonym.programs.graph.generate.inputs import Slot
from homonym.programs.graph.generate.lax.sketch import Sketch
from homonym.programs.graph.generate.lax.studio import Studio
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.meaning.reference import Instance
from homonym.programs.graph.meaning.shapes import moved
from homonym.programs.graph.ops import OPS, PRODUCTS, Op
from homonym.programs.graph.ops.table import an_axis, chance, drawn

_TRIES = 6
_DEEPEST = 3
_COUNTERS: tuple[DType, ...] = ("int32", "int32", "int64", "uint8", "int8", "uint32", "float32")
_JOINS, _JOINS_OF_BOOLEANS = ("add", "add", "sub", "mul", "max", "min"), ("and", "or", "xor")
# What `draw` may raise for a value that does not suit it.
UNSUITABLE = (BadInput, IndexError, ValueError, ZeroDivisionError)

Construct = Callable[[Sketch, Value], Value]


class ChainGrower:
    def __init__(self, studio: Studio, share_of_calls: float) -> None:
        self.studio, self.source = studio, studio.source
        constructs: dict[str, Construct] = {
            "call": self.call,
            "while": self.while_loop,
            "fori": self.fori_loop,
            "scan": self.scan,
            "cond": self.branch,
            "vmap": self.vmap,
            "grad": self.grad,
            "jvp": self.jvp,
            "remat": lambda s, a: self.call(s, a, "remat"),
            "export": lambda s, a: self.call(s, a, "export"),
            "custom_vjp": self.custom_vjp,
        }
        names = [name for name in constructs if name in studio.profile.ops]
        chosen = self.source.sample(
            [*names, "vmap", "grad", "while"], self.source.choice([1, 2, 4])
        )
        self.constructs = [constructs[name] for name in chosen]
        self.share_of_calls = share_of_calls

    def chain(self, s: Sketch, a: Value, length: int, ops: Sequence[Op] = ()) -> Value:
        for _ in range(length):
            a = self.step(s, a, ops or self.studio.ops)
        return a

    def step(self, s: Sketch, a: Value, ops: Sequence[Op], keeps_type: bool = False) -> Value:
        """One more op, or else `a` itself."""
        for _ in range(_TRIES):
            with contextlib.suppress(*UNSUITABLE), s.attempt():
                may_call = s.depth < _DEEPEST and not s.is_fused
                if may_call and chance(s, self.share_of_calls / (1 + s.depth / 2)):
                    result = self.source.choice(self.constructs)(s, a)
                elif not s.is_fused and chance(s, self.studio.share_of_splits):
                    result = self.split(s, a, ops)
                else:
                    result = self.one_of(s, a, ops)
                need(not keeps_type or _same_type(result, a), "its type is another")
                return result
        return a

    def one_of(self, s: Sketch, a: Value, ops: Sequence[Op]) -> Value:
        suitable = [op for op in ops if a.dtype in op.on and len(a.shape) >= op.rank]
        (op,) = self.source.choices(suitable, [op.weight**0.5 for op in suitable])
        assert op.draw
        return s.add(op.name, op.draw(s, a))[0]

    def split(self, s: Sketch, a: Value, ops: Sequence[Op]) -> Value:
        """Parts of an array, each treated alike and then joined, as in a roll or a stencil."""
        source, axis = self.source, an_axis(s, a)
        size = a.shape[axis]
        parts = [
            s.apply("slice", a, ints=[axis, start, size - stop, 1])
            for start, stop in self._ranges(size)
        ]
        is_even = len({part.shape for part in parts}) == 1
        if is_even and chance(s, 0.6):
            first = parts[0]
            for _ in range(source.choice([1, 1, 2])):
                first = self.one_of(s, first, ops)
            parts = [first, *(s.redone(first, parts[0], part) for part in parts[1:])]
        if chance(s, 0.4):
            parts = source.choice([parts[::-1], source.choices(parts, k=len(parts) + 1)])
        if is_even and chance(s, 0.4):
            join = source.choice(_JOINS_OF_BOOLEANS if parts[0].dtype == "bool" else _JOINS)
            return functools.reduce(functools.partial(s.apply, join), parts)
        if is_even and chance(s, 0.3):
            axis = an_axis(s, parts[0])
        return s.apply("concatenate", *parts, axis=axis)

    def _ranges(self, size: int) -> list[tuple[int, int]]:
        """Of one width, side by side or overlapping; or else of any widths."""
        count = self.source.randint(2, min(size, 4))
        if self.source.random() < 0.3:
            cuts = sorted(self.source.sample(range(1, size), count - 1))
            return list(itertools.pairwise([0, *cuts, size]))
        width, step = self.source.choice([(size // count, size // count), (size - count + 1, 1)])
        return [(n * step, n * step + width) for n in range(count)]

    def body(self, s: Sketch, a: Value) -> Value:
        return self.chain(s, a, self.source.choice([1, 2, 2, 3]))

    def fitted(self, s: Sketch, a: Value, like: Value) -> Value:
        """A value of the type of `like` that depends on `a`."""
        if a.dtype != like.dtype:
            a = s.apply("convert", a, dtype=like.dtype)
        if a.shape == like.shape:
            return a
        if math.prod(a.shape) == math.prod(like.shape):
            return s.apply("reshape", a, shape=like.shape)
        is_bool = a.dtype == "bool"
        total = s.apply("reduce_xor" if is_bool else "reduce_sum", a, axes=range(len(a.shape)))
        return s.apply("xor" if is_bool else "add", like, total)

    def turn(self, s: Sketch, state: Sequence[Value]) -> list[Value]:
        """The next value of each that a loop carries. Some stay, and some trade places."""
        found: list[Value] = []
        for value in state:
            start = (
                self.source.choice(s.earlier(value.dtype, value.shape)) if chance(s, 0.3) else value
            )
            if chance(s, 0.25):
                start = self.fitted(s, self.body(s, self.source.choice([start, *s.given])), value)
            for _ in range(self.source.choice([1, 1, 2, 0] if found else [1, 2])):
                start = self.step(s, start, self.studio.ops, keeps_type=True)
            found.append(start)
        return found

    def companions(self, s: Sketch, a: Value) -> list[Value]:
        """`a`, and perhaps other values that go with it into a callee."""
        others = [s.values[id_] for id_ in s.traced]
        return [a, *self.source.choices(others, k=self.source.choice([0, 0, 1, 2]))]

    def outcome(self, s: Sketch, results: Sequence[Value]) -> Value:
        """Of several results, some are joined, and the rest are dead."""
        chosen, *others = self.source.sample(results, len(results))
        for other in (other for other in others if chance(s, 0.6)):
            with contextlib.suppress(BadInput):
                joined = self.fitted(s, other, chosen)
                chosen = s.apply("xor" if chosen.dtype == "bool" else "sub", chosen, joined)
        return chosen

    def call(self, s: Sketch, a: Value, op: str = "call") -> Value:
        """A callee may give several results, and be called again."""
        args = self.companions(s, a)
        inner = Sketch(self.studio, s, *args)
        results = [self.body(inner, value) for value in inner.given]
        callee = self.studio.define(inner, results, "jit" if op == "call" else None)
        rest = [*args[1:], *inner.passed.values()]
        a = self.outcome(s, s.add(op, drawn(a, *rest), [callee]))
        if _same_type(a, args[0]) and chance(s, 0.5):
            a = self.outcome(s, s.add(op, drawn(a, *rest), [callee]))
        return a

    def while_loop(self, s: Sketch, a: Value) -> Value:
        source, dtype = self.source, self.source.choice(_COUNTERS)
        step, test = source.choice([1, 1, 1, 2, 3, -1, -2]), source.choice(["lt", "lt", "le", "ne"])
        spans = [(0, 3), (0, 9)] if step > 0 else [(5, 9), (2, 6)]
        if dtype in legal.INTEGERS and chance(s, 0.1):  # The counter may wrap.
            most = legal.extremes(dtype)[1]
            spans = [(most - 4, most), (most - 6, most)]
        start = s.apply("broadcast", s.within(dtype, (), *spans[0]))
        state = [start, *self.companions(s, a)]
        inner = Sketch(self.studio, s, *state)
        counter = inner.apply(
            "add" if step > 0 else "sub", inner.given[0], inner.number(dtype, abs(step))
        )
        inner.counter = inner.given[0]
        results = [counter, *self.turn(inner, inner.given[1:])]
        body = self.studio.define(inner, results)
        rest = list(inner.passed.values())
        condition = Sketch(self.studio, s, *state, *rest)
        bound = condition.within(dtype, (), *spans[1])
        pair = (condition.given[0], bound) if step > 0 else (bound, condition.given[0])
        check = self.studio.define(condition, [condition.apply(test, *pair)])
        more = list(condition.passed.values())
        body = self.studio.taking(body, len(more))
        parts = drawn(*state, *rest, *more, carried=len(state))
        return self.outcome(s, s.add("while", parts, [check, body])[int(chance(s, 0.7)) :])

    def _unroll(self) -> list[int]:
        return self.source.choice([[], [], [], [2], [3]])

    def fori_loop(self, s: Sketch, a: Value) -> Value:
        state, first = self.companions(s, a), self.source.choice([0, 0, 1, -2])
        inner = Sketch(self.studio, s, legal.of_array("int64", np.array(1)), *state)
        inner.counter = inner.given[0]
        body = self.studio.define(inner, self.turn(inner, inner.given[1:]))
        bounds = first, first + self.source.choice([0, 1, 2, 3, 4, 7])
        parts = drawn(
            *state, *inner.passed.values(), carried=len(state), bounds=bounds, unroll=self._unroll()
        )
        return self.outcome(s, s.add("fori", parts, [body]))

    def scan(self, s: Sketch, a: Value) -> Value:
        if a.shape and chance(s, 0.6):
            rows, state = (
                a,
                [s.argument(Slot(a.dtype, a.shape[1:])) for _ in range(self.source.randint(0, 2))],
            )
        else:
            rows, state = (
                s.argument(Slot(a.dtype, (self.source.randint(1, 5), *a.shape))),
                self.companions(s, a),
            )
        inner = Sketch(self.studio, s, *state, _row(rows, 0))
        results = self.turn(inner, inner.given[:-1])
        if not state or chance(s, 0.6):
            results.append(self.body(inner, self.source.choice([*results, inner.given[-1]])))
        mode = self.source.choice(["", "", "reverse"])
        body = self.studio.define(inner, results)
        fields = {"carried": len(state), "scanned": 1, "unroll": self._unroll()}
        parts = drawn(*state, rows, *inner.passed.values(), mode=mode, **fields)  # type: ignore[arg-type]
        return self.outcome(s, s.add("scan", parts, [body]))

    def branch(self, s: Sketch, a: Value) -> Value:
        op, state = self.source.choice(["cond", "switch"]), self.companions(s, a)
        count, args, callees = 2 if op == "cond" else self.source.randint(1, 4), list(state), []
        for _ in range(count):
            inner = Sketch(self.studio, s, *args)
            callees.append(self.studio.define(inner, self.turn(inner, inner.given[: len(state)])))
            args += inner.passed.values()
        callees = [self.studio.taking(f, len(args) - len(f.function.params)) for f in callees]
        chooser = s.operand("bool", ()) if op == "cond" else s.within("int32", (), -1, count)
        return self.outcome(s, s.add(op, drawn(s.apply("broadcast", chooser), *args), callees))

    def _under(self, s: Sketch, transform: str, *like: Value) -> Sketch:
        inner = Sketch(self.studio, s, *like)
        inner.transforms.append(transform)
        return inner

    def vmap(self, s: Sketch, a: Value) -> Value:
        """Each further operand of the callee may be mapped too."""
        axis = an_axis(s, a) if chance(s, 0.5) else 0
        inner = self._under(s, "vmap", _row(a, axis))
        result = self.body(inner, inner.given[0])
        callee, args, axes = self.studio.define(inner, [result]), [a], [axis]
        for value in inner.passed.values():
            slot = s.slot_of(value)
            axes.append(self.source.randint(0, len(value.shape)) if slot and chance(s, 0.5) else -1)
            if slot and axes[-1] >= 0:
                shape = (*value.shape[: axes[-1]], a.shape[axis], *value.shape[axes[-1] :])
                value = s.argument(slot._replace(shape=shape))
            args.append(value)
        out = self.source.randint(0, len(result.shape)) if chance(s, 0.3) else 0
        return s.add("vmap", drawn(*args, in_axes=axes, out_axis=[out] if out else []), [callee])[0]

    def _float_callee(self, s: Sketch, a: Value, transform: str) -> tuple[Instance, list[Value]]:
        need(a.is_float, "only a float is differentiated")
        inner = self._under(s, transform, a)
        result = self.body(inner, inner.given[0])
        if not result.is_float:
            result = inner.apply("convert", result, dtype=a.dtype)
        if transform != "custom_vjp" and chance(s, 0.6):  # Or else each cotangent would be 1.
            result = inner.apply("mul", result, inner.operand(result.dtype, result.shape, "factor"))
        return self.studio.define(inner, [result]), [a, *inner.passed.values()]

    def _floats_among(self, args: Sequence[Value]) -> int:
        return self.source.choice([0, *(n for n, arg in enumerate(args) if arg.is_float)])

    def grad(self, s: Sketch, a: Value) -> Value:
        callee, args = self._float_callee(s, a, "grad")
        return s.add("grad", drawn(*args, ints=[self._floats_among(args)]), [callee])[0]

    def jvp(self, s: Sketch, a: Value) -> Value:
        callee, args = self._float_callee(s, a, "jvp")
        n = self._floats_among(args)
        tangent = s.argument(Slot(args[n].dtype, args[n].shape, "factor"))
        return s.add("jvp", drawn(tangent, *args, ints=[n]), [callee])[0]

    def custom_vjp(self, s: Sketch, a: Value) -> Value:
        callee, args = self._float_callee(s, a, "custom_vjp")
        return s.add("custom_vjp", drawn(*args, ints=[self.source.choice([1, 2, 3])]), [callee])[0]

    def fusion(self, s: Sketch, a: Value) -> Value:
        """Elementwise ops around one product of matrices."""
        need(not s.transforms and 1 < len(a.shape) < 5, "a fusion takes matrices, as they are")
        inner = Sketch(self.studio, s, a)
        inner.is_fused = True
        fusible = [
            op
            for op in OPS.values()
            if op.draw and op.name in self.studio.profile.fusible - PRODUCTS
        ]
        ops = [op for op in fusible if op in self.studio.ops] + self.source.sample(fusible, 3)
        x = self.chain(inner, inner.given[0], self.source.choice([0, 0, 1, 2]), ops)
        need(1 < len(x.shape) < 5, "it is no matrix")
        *batch, _, depth = x.shape
        is_flipped, rank = chance(s, 0.3), len(x.shape)
        shape = (*batch, inner.size(), depth) if is_flipped else (*batch, depth, inner.size())
        weight = inner.argument(Slot(x.dtype, shape, "weight"))
        if chance(s, 0.2):
            weight = self.step(inner, weight, ops, keeps_type=True)
        wider = {"int8": "int32", "bfloat16": "float32", "float16": "float32"}.get(x.dtype)
        if is_flipped or (wider and chance(s, 0.5)):
            stack = range(rank - 2)
            axes = {"left": rank - 1, "right": rank - 1 if is_flipped else rank - 2}
            product = inner.apply(
                "dot", x, weight, dtype=wider, left_batch=stack, right_batch=stack, **axes
            )
        else:
            product = inner.apply("matmul", x, weight)
        result = self.chain(inner, product, self.source.choice([1, 1, 2, 3]), ops)
        callee = self.studio.define(inner, [result], "fused")
        return s.add("call", drawn(a, *inner.passed.values()), [callee])[0]


def _row(a: Value, axis: int) -> Value:
    return moved(a, lambda x: x.take(0, axis + 1))


def _same_type(a: Value, b: Value) -> bool:
    return (a.dtype, a.shape) == (b.dtype, b.shape)
