"""The few operations that every op of the reference is made of, each with its derivative."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from homonym.case import limits
from homonym.case.checks import need
from homonym.case.model import DType
from homonym.programs.graph.meaning import arithmetic, integers, legal
from homonym.programs.graph.meaning.legal import Array, Licence, Value
from homonym.programs.graph.meaning.shapes import aligned, check_size, moved, numbered
from homonym.programs.graph.meaning.tapes import Pull, Tape


class NeedsALoop(Exception):
    """This cannot be done for all the rows of a `vmap` at once."""


class Machine:
    """The state of one call. Each operation gives a new `Value`, and broadcasts its operands."""

    def __init__(self, licence: Licence = Licence.NONE) -> None:
        self.licence = licence
        self.tapes: list[Tape] = []  # The innermost is last.
        self.is_undefined = False
        self.is_unordered = False  # A GPU may use atomics, and so differ from call to call.
        self.operations = self.work = 0
        self.most_operations, self.most_work = limits.OPERATIONS, limits.WORK

    def spend(self, work: int, operations: int = 0) -> None:
        self.operations += operations
        self.work += work
        limits.check_work(self.operations, self.work)
        need(self.operations <= self.most_operations, "it takes too many operations")
        need(self.work <= self.most_work, "it computes too many elements")

    def noted(self, result: Value, *pulls: tuple[Value, Pull]) -> Value:
        if self.tapes and result.is_float:
            for tape in self.tapes:
                tape.record(result, pulls)
            # Even a cotangent of zero would carry a NaN from here to any other element.
            self.is_undefined |= not result.known.all()
        return result

    @contextlib.contextmanager
    def taping(self, tapes: list[Tape]) -> Iterator[None]:
        outer, self.tapes = self.tapes, tapes
        try:
            yield
        finally:
            self.tapes = outer

    def pulled(self, tape: Tape, result: Value, seed: Value) -> Value:
        def added(known: Value | None, term: Value, operand: Value) -> Value:
            if term.shape != operand.shape:
                places = np.broadcast_to(numbered(operand.shape), term.shape)
                term = self.summed_into(term, places, operand.shape)
            return self.add(known, term) if known else term

        found = tape.pulled(result, seed, added)
        return replace(found) if found is tape.source else found or self.full(tape.source, 0)

    def number(self, like: Value, number: float) -> Value:
        if not like.is_float:
            return legal.of_array(like.dtype, np.array(number))
        return legal.rounded(legal.of_array(like.dtype, np.array(number)), self.licence)

    def full(self, like: Value, number: float) -> Value:
        return legal.of_array(like.dtype, np.full(like.shape, number))

    def concrete(self, a: Value) -> tuple[Array, bool]:
        """The elements of an operand that steers, such as an index, and whether they are sure."""
        if len(a.lo) > 1:
            raise NeedsALoop
        return a.lo[0], a.pinned

    def opened(self, a: Value, where: Array | bool) -> Value:
        return self.noted(legal.opened(a, np.asarray(where)), (a, lambda g: g))

    def rearranged(self, move: Callable[..., Array], *args: Value) -> Value:
        """`move` takes arrays with no leading axis, and gives some of their elements, or zeros."""
        need(len({arg.dtype for arg in args}) == 1, "operands must have one dtype")
        ends = np.cumsum([0, *(math.prod(arg.shape) for arg in args)])

        def places() -> Array:
            return np.asarray(move(*(numbered(a.shape) + ends[n] for n, a in enumerate(args))))

        def each(arrays: Sequence[Array]) -> Array:
            rows = max(map(len, arrays))
            if rows == 1:
                return np.asarray(move(*(array[0, ...] for array in arrays)))[None]
            flat = [np.broadcast_to(x.reshape(len(x), -1), (rows, x[0].size)) for x in arrays]
            index = places()
            check_size((rows, index.size))
            return np.concatenate([np.zeros((rows, 1), flat[0].dtype), *flat], 1)[:, index]

        def pull(n: int) -> Pull:
            def back(g: Value) -> Value:
                index = places()
                own = np.where((index > ends[n]) & (index <= ends[n + 1]), index - ends[n], 0)
                return self.summed_into(g, own, args[n].shape)

            return back

        lo = each([arg.lo for arg in args])
        hi = lo if all(arg.lo is arg.hi for arg in args) else each([arg.hi for arg in args])
        trail = None
        if any(arg.trail for arg in args):
            trails = [arg.behind() for arg in args]
            sizes = [np.broadcast_to(t.size, a.lo.shape) for t, a in zip(trails, args, strict=True)]
            trail = legal.merged(trails, each(sizes))
        result = Value(args[0].dtype, lo, hi, all(arg.signed_zeros for arg in args), trail)
        return self.noted(result, *((arg, pull(n)) for n, arg in enumerate(args)))

    def taken(self, a: Value, places: Array) -> Value:
        """Elements by their `numbered` places. Place 0 holds a zero."""
        self.spend(places.size)
        return self.rearranged(lambda x: np.append(np.zeros(1, x.dtype), x)[places], a)

    def summed_into(self, a: Value, places: Array, shape: tuple[int, ...]) -> Value:
        """The transpose of `taken`. It accumulates in the operand's own dtype."""
        self.concrete(a)
        self.spend(places.size)
        index, size = places.ravel(), math.prod(shape) + 1
        terms = int(np.bincount(index, minlength=size)[1:].max(initial=0))
        self.is_unordered |= terms > 1

        def summed(x: Array) -> Array:
            sums = np.zeros(size, x.dtype)
            np.add.at(sums, index, np.broadcast_to(x, a.lo.shape).ravel())
            return sums[1:].reshape(1, *shape)

        if not a.is_float:
            return legal.opened(integers.wrapped(a.dtype, summed(a.lo)), summed(~a.known))
        if terms > 1:
            result = arithmetic.total(a, summed, terms, self.licence, is_wide=False)
        else:
            result = replace(moved(a, summed), signed_zeros=False)
        return self.noted(result, (a, lambda g: self.taken(g, places)))

    def add(self, a: Value, b: Value) -> Value:
        x, y = aligned(a, b)
        if not a.is_float:
            return integers.combine(np.add, x, y, self.licence)
        return self.noted(arithmetic.add(x, y, self.licence), (a, lambda g: g), (b, lambda g: g))

    def sub(self, a: Value, b: Value) -> Value:
        x, y = aligned(a, b)
        if not a.is_float:
            return integers.combine(np.subtract, x, y, self.licence)
        result = arithmetic.add(x, arithmetic.negate(y), self.licence)
        return self.noted(result, (a, lambda g: g), (b, self.neg))

    def neg(self, a: Value) -> Value:
        if not a.is_float:
            return self.sub(self.number(a, 0), a)
        return self.noted(legal.bounded(arithmetic.negate(a), self.licence), (a, self.neg))

    def mul(self, a: Value, b: Value) -> Value:
        x, y = aligned(a, b)
        if not a.is_float:
            return integers.combine(np.multiply, x, y, self.licence)
        result = arithmetic.multiply(x, y, self.licence)
        return self.noted(result, (a, lambda g: self.mul(g, b)), (b, lambda g: self.mul(g, a)))

    def div(self, a: Value, b: Value) -> Value:
        def to_divisor(g: Value) -> Value:
            return self.mul(self.mul(self.neg(g), a), self.div(self.number(b, 1), self.mul(b, b)))

        x, y = aligned(a, b)
        result = arithmetic.divide(x, y, self.licence)
        return self.noted(result, (a, lambda g: self.div(g, b)), (b, to_divisor))

    def between(
        self,
        a: Value,
        b: Value,
        lo: Array,
        hi: Array,
        signed: bool = False,
        surely: tuple[Array | bool, Array | bool] = (False, False),
    ) -> Value:
        """A result whose elements each come from `a` or from `b`, which have one rank.

        `surely` says for each where it is the one.
        """
        if not a.is_float:
            return Value(a.dtype, lo, hi)
        trail = None
        if a.trail or b.trail:
            trails = [a.behind(), b.behind()]
            sizes = (
                np.where(lost, 0, t.size) for t, lost in zip(trails, surely[::-1], strict=True)
            )
            trail = legal.merged(trails, np.maximum(*sizes))
        return legal.bounded(Value(a.dtype, lo, hi, signed, trail), self.licence)

    def extreme(self, pick: np.ufunc, a: Value, b: Value, halves_ties: bool = False) -> Value:
        """A maximum or a minimum. Unless it `halves_ties`, a tie's gradient may go either way."""
        x, y = aligned(a, b)
        result = self.between(x, y, pick(x.lo, y.lo), pick(x.hi, y.hi))
        if a.is_float and not (x.known.all() and y.known.all()):
            result = legal.opened(result, ~(x.known & y.known))

        def pull(own: Value, other: Value) -> Pull:
            def back(g: Value) -> Value:
                wins, loses = own.lo > other.hi, own.hi < other.lo
                if pick is np.minimum:
                    wins, loses = loses, wins
                # A compiler finds the winner by comparing with the result, and may compute an
                # inexact operand twice, to different bits. There any share is legal.
                is_exact = (own.lo == own.hi) & (other.lo == other.hi)
                sure = loses | (wins & (own.lo == own.hi)) | (is_exact & halves_ties)
                share = np.where(wins, 1.0, np.where(loses, 0.0, 0.5))
                lo, hi = np.where(sure, share, 0.0), np.where(sure, share, 1.0)
                return self.mul(g, Value(g.dtype, lo, hi))

            return back

        return self.noted(result, (a, pull(x, y)), (b, pull(y, x)))

    def select(self, test: Value, a: Value, b: Value) -> Value:
        need(test.dtype == "bool", "the condition must be bool")
        need(a.dtype == b.dtype, "both choices must have one dtype")
        t, x, y = aligned(test, a, b)
        yes, no = t.lo == 1, t.hi == 0
        lo = np.where(yes, x.lo, np.where(no, y.lo, np.minimum(x.lo, y.lo)))
        hi = np.where(yes, x.hi, np.where(no, y.hi, np.maximum(x.hi, y.hi)))
        is_signed = a.signed_zeros and b.signed_zeros and test.pinned
        return self.noted(
            self.between(x, y, lo, hi, is_signed, (yes, no)),
            (a, lambda g: self.select(test, g, self.number(g, 0))),
            (b, lambda g: self.select(test, self.number(g, 0), g)),
        )

    def less(self, a: Value, b: Value) -> Value:
        x, y = aligned(a, b)
        return integers.truth(x.hi < y.lo, x.lo < y.hi)

    def convert(self, a: Value, dtype: DType) -> Value:
        if dtype == "bool":
            return integers.truth((a.lo > 0) | (a.hi < 0), (a.lo != 0) | (a.hi != 0))
        if dtype not in legal.FLOATS:
            return integers.convert(a, dtype, self.licence)
        result = arithmetic.convert(a, dtype, self.licence)
        return self.noted(result, (a, lambda g: self.convert(g, a.dtype)))

    def matmul(self, a: Value, b: Value) -> Value:
        """Of two stacks of matrices. The stacks broadcast."""
        need(a.shape[-1] == b.shape[-2], f"shapes {a.shape} and {b.shape} do not multiply")
        x, y = aligned(a, b, but_last=2)
        shape = (*np.broadcast_shapes(x.lo.shape[:-2], y.lo.shape[:-2]), x.shape[-2], y.shape[-1])
        check_size(shape)
        self.spend(a.lo.size * y.shape[-1] // 16)
        if not (x.lo.size and y.lo.size):
            zeros = np.zeros(shape, a.lo.dtype)
            result = Value(a.dtype, zeros, zeros, signed_zeros=False)
        elif a.is_float:
            result = arithmetic.matmul(x, y, self.licence)
        else:
            result = integers.matmul(x, y)

        def flipped(value: Value) -> Value:
            return self.rearranged(lambda v: v.swapaxes(-1, -2), value)

        return self.noted(
            result,
            (a, lambda g: self.matmul(g, flipped(b))),
            (b, lambda g: self.matmul(flipped(a), g)),
        )

    def spread(self, g: Value, like: Value) -> Value:
        """Along the last axis of `like`, which a reduction has taken away."""
        return self.rearranged(lambda x: np.broadcast_to(x[..., None], like.shape), g)

    def total(self, a: Value, is_wide: bool = False) -> Value:
        """Of the last axis. A narrow float is summed in its own dtype, unless `is_wide`."""
        if not a.is_float:
            return integers.along(np.add, a)
        result = arithmetic.total(a, lambda x: x.sum(-1), a.shape[-1], self.licence, is_wide)
        return self.noted(result, (a, lambda g: self.spread(g, a)))

    def extreme_along(self, pick: np.ufunc, a: Value, shares_ties: bool) -> Value:
        """Of the last axis. Unless it `shares_ties`, any of the equal winners gets the gradient."""
        need(a.shape[-1], "an empty axis has no extreme")
        lo, hi = pick.reduce(a.lo, -1), pick.reduce(a.hi, -1)
        if not a.is_float:
            return Value(a.dtype, lo, hi)
        rivals = a.hi >= lo[..., None] if pick is np.maximum else a.lo <= hi[..., None]
        trail = a.trail and replace(a.trail, size=np.where(rivals, a.trail.size, 0).max(-1))
        result = legal.bounded(Value(a.dtype, lo, hi, False, trail), self.licence)
        result = legal.opened(result, ~a.known.all(-1))

        def back(g: Value) -> Value:
            count = rivals.sum(-1, keepdims=True).astype(np.float64)
            is_exact = (lo == hi)[..., None] & ((a.lo == a.hi) | ~rivals).all(-1, keepdims=True)
            if shares_ties:
                # An inexact winner may be computed twice, and then equal nothing: 0 / 0.
                self.is_undefined |= not is_exact.all()
                g = self.div(g, Value(g.dtype, count[..., 0], count[..., 0]))
            sure = rivals & (shares_ties | (count == 1))
            return self.mul(self.spread(g, a), Value(g.dtype, sure * 1.0, rivals * 1.0))

        return self.noted(result, (a, back))
