"""The ops that call functions: control flow and transforms, each defined once.

A loop's first operands are carried, and those that follow are the same in each turn.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from homonym.case import limits
from homonym.case.checks import need
from homonym.case.model import Node
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.meaning.machine import Machine, NeedsALoop
from homonym.programs.graph.meaning.shapes import axes_of, check_size, moved, same_type
from homonym.programs.graph.meaning.tapes import Tape

Result = Value | tuple[Value, ...]
Callee = Callable[..., Result]
# Takes the node, and the text of its callees and of its operands.
Spelling = Callable[[Node, Sequence[str], Sequence[str]], str]
T = TypeVar("T")
R = TypeVar("R", bound=Callable[..., Result])


class Context(Protocol):
    machine: Machine
    mapping: bool  # Whether the leading axis of values holds the rows of a `vmap`.
    transforms: list[str]  # The ops that the running code is under.

    def plain(self, result: Result | None) -> Value: ...

    def speculating(self) -> AbstractContextManager[None]:
        """Around code that is evaluated whether or not it runs."""


@dataclass(frozen=True)
class Control:
    rule: Callable[..., Result]  # Takes the context, the node, the callees and the operands.
    spelling: Spelling
    callees: range
    ints: int
    attrs: tuple[str, ...]
    modes: tuple[str, ...]
    skipped: int  # How many more operands it has in front than its callees have parameters.
    is_transform: bool


CALLS: dict[str, Control] = {}
BASIC_CALLS = frozenset(["call", "call_symbol", "loop", "cond", "vmap", "grad"])  # Of format 1.


def _control(
    name: str,
    spelling: Spelling,
    callees: range = range(1, 2),
    ints: int = 0,
    attrs: str = "",
    modes: tuple[str, ...] = ("",),
    skipped: int = 0,
    is_transform: bool = False,
) -> Callable[[R], R]:
    def register(rule: R) -> R:
        names = tuple(attrs.split())
        CALLS[name] = Control(rule, spelling, callees, ints, names, modes, skipped, is_transform)
        return rule

    return register


def leaves(result: Result) -> tuple[Value, ...]:
    return result if isinstance(result, tuple) else (result,)


def _packed(values: Sequence[Value]) -> Result:
    return tuple(values) if len(values) > 1 else values[0]


def _one(result: Result) -> Value:
    need(isinstance(result, Value), "a tuple or a function is used where a tensor is needed")
    return leaves(result)[0]


def _alike(before: Sequence[Value], after: Sequence[Value], what: str) -> None:
    need(len(before) == len(after), f"{what} differ in number")
    for old, new in zip(before, after, strict=True):
        same_type(old, new, what)


def _called(function: str, *args: object) -> str:
    return f"{function}({', '.join(map(str, args))})"


def _listed(texts: Sequence[str]) -> str:
    return f"({texts[0]},)" if len(texts) == 1 else _called("", *texts)


@_control("call", lambda node, fs, xs: _called(fs[0], *xs))
@_control("call_symbol", lambda node, fs, xs: _called(fs[0], *xs))
@_control("remat", lambda node, fs, xs: _called(f"jax.checkpoint({fs[0]})", *xs))
def _call(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    return callees[0](*args)


@_control("export", lambda node, fs, xs: _called("through_export", fs[0], *xs))
def _export(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    need(set(c.transforms) <= {"grad"}, "an exported function has only a reverse derivative")
    return callees[0](*args)


@_control("loop", lambda node, fs, xs: _called("repeat", *node.ints, *fs, *xs), ints=1)
def _loop(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    carry, *rest = args
    for _ in range(node.ints[0]):
        result = _one(callees[0](carry, *rest))
        same_type(c.plain(carry), c.plain(result), "a loop's argument and result")
        carry = result
    return carry


def _carried(node: Node, args: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    (count,) = node["carried"]
    need(0 <= count <= len(args), "it carries more values than it has")
    return args[:count], args[count:]


def _spell_turn(node: Node, callee: str, xs: Sequence[str], *first: str) -> str:
    carried, rest = _carried(node, xs)
    call = _called(callee, *first, "*state" if carried[1:] else "state", *rest)
    return f"lambda {', '.join([*first, 'state'])}: {call}"


def _spell_start(node: Node, xs: Sequence[str]) -> str:
    carried, _ = _carried(node, xs)
    return _listed(carried) if carried[1:] else carried[0]


def _spell_while(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    return _called(
        "lax.while_loop", *(_spell_turn(node, f, xs) for f in fs), _spell_start(node, xs)
    )


@_control("while", _spell_while, callees=range(2, 3), attrs="carried")
def _while(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    need("grad" not in c.transforms, "it has no reverse derivative")
    (test, body), (state, rest) = callees, _carried(node, args)
    need(state, "it carries nothing")
    for trip in range(limits.TRIPS + 1):
        goes_on = _one(test(*state, *rest))
        need((goes_on.dtype, goes_on.shape) == ("bool", ()), "the condition must be a bool scalar")
        answer, is_sure = c.machine.concrete(goes_on)
        need(is_sure, "the condition depends on how a value is rounded")
        if answer or not trip:  # A body that never runs still has types.
            after = leaves(body(*state, *rest))
            _alike(state, after, "a loop's arguments and results")
        if not answer:
            break
        state = after
    need(not answer, f"it takes more than {limits.TRIPS} turns")
    return _packed(state)


def _unrolling(node: Node) -> list[str]:
    return [f"unroll={count}" for count in node["unroll"]]


def _spell_fori(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    turn = _spell_turn(node, fs[0], xs, "turn")
    return _called(
        "lax.fori_loop", *node["bounds"], turn, _spell_start(node, xs), *_unrolling(node)
    )


@_control("fori", _spell_fori, attrs="carried bounds unroll", skipped=-1)
def _fori(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    (state, rest), (first, end) = _carried(node, args), node["bounds"]
    need(state and min(node["unroll"], default=1) > 0, "it needs a value, and a positive unroll")
    for turn in range(first, max(end, first + 1)):
        after = leaves(callees[0](legal.of_array("int64", np.array(turn)), *state, *rest))
        _alike(state, after, "a loop's arguments and results")
        state = after if turn < end else state
    return _packed(state)


def _spell_scan(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    (carried, rest), (count,) = _carried(node, xs), node["scanned"]
    keywords = [*_unrolling(node), *(["reverse=True"] if node.mode else [])]
    return _called("scan", fs[0], _listed(carried), _listed(rest[:count]), *rest[count:], *keywords)


def _row(m: Machine, a: Value, axis: int, at: int) -> Value:
    return m.rearranged(lambda x: x.take(at, axis), a)


def _stacked(m: Machine, results: Sequence[Sequence[Value]], axis: int) -> list[Value]:
    stacks = []
    for rows in zip(*results, strict=True):
        axes_of(rows[0], [axis], extra=1)
        check_size([len(rows), *rows[0].shape])
        stacks.append(m.rearranged(lambda *xs: np.stack(xs, axis), *rows))
    return stacks


@_control("scan", _spell_scan, attrs="carried scanned unroll", modes=("", "reverse"))
def _scan(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    """The callee gives what is carried, and then rows for any further results."""
    (state, rest), (count,), step = _carried(node, args), node["scanned"], -1 if node.mode else 1
    lengths = {arg.shape[:1] for arg in rest[:count]}
    need(len(lengths) == 1 and min(lengths) > (0,), "it scans arrays of one positive length")
    need(0 < count <= len(rest) and min(node["unroll"], default=1) > 0, "a count is out of range")
    rows = []
    for turn in range(rest[0].shape[0])[::step]:
        items = (_row(c.machine, arg, 0, turn) for arg in rest[:count])
        results = leaves(callees[0](*state, *items, *rest[count:]))
        _alike(state, results[: len(state)], "a loop's arguments and results")
        state, row = results[: len(state)], results[len(state) :]
        rows.append(row)
    return _packed([*state, *_stacked(c.machine, rows[::step], 0)])


def _spell_cond(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    return _called("lax.cond", xs[0], *fs, *xs[1:])


def _spell_switch(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    return _called("lax.switch", xs[0], f"[{', '.join(fs)}]", *xs[1:])


@_control("cond", _spell_cond, callees=range(2, 3), skipped=1)
@_control("switch", _spell_switch, callees=range(1, 17), skipped=1)
def _branch(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    """Every branch is evaluated, as JAX does under `vmap`. An index is clamped."""
    m, (chooser, *rest) = c.machine, args
    need(not chooser.shape, "the condition must be a scalar")
    need(node.op == "cond" or chooser.dtype in legal.INTEGERS, "the index must be an integer")
    with c.speculating():
        *firsts, chosen = ([c.plain(value) for value in leaves(f(*rest))] for f in callees)
    for n, results in reversed(list(enumerate(firsts))):
        _alike(results, chosen, "the branches")
        test = c.plain(chooser)
        if node.op == "switch":
            test = m.less(test, m.number(test, n + 1))
        chosen = [m.select(test, own, later) for own, later in zip(results, chosen, strict=True)]
    return _packed(chosen)


def _mapped_axes(node: Node, count: int) -> list[int | None]:
    """By default, the first axis of the first operand. -1 and what is left out are not mapped."""
    given = (*(node["in_axes"] or (0,)), *[-1] * count)[:count]
    return [axis if axis >= 0 else None for axis in given]


def _spell_vmap(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    axes = _mapped_axes(node, len(xs))
    keywords = [f"in_axes={tuple(axes)}"] if set(axes) != {0} else []
    keywords += [f"out_axes={axis}" for axis in node["out_axis"] if axis]
    return _called(_called("jax.vmap", fs[0], *keywords), *xs)


@_control("vmap", _spell_vmap, attrs="in_axes out_axis", is_transform=True)
def _vmap(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    pairs = list(zip(args, _mapped_axes(node, len(args)), strict=True))
    lengths = {arg.shape[axes_of(arg, [axis])[0]] for arg, axis in pairs if axis is not None}
    need(len(lengths) == 1 and min(lengths), "it maps over axes of one positive length")
    (length,), (out,), m = lengths, node["out_axis"] or (0,), c.machine
    if c.mapping:
        raise NeedsALoop
    if not m.tapes:
        c.mapping = True
        try:
            rows = (arg if axis is None else _leading(arg, axis) for arg, axis in pairs)
            return _packed([_put_back(r, length, out) for r in leaves(callees[0](*rows))])
        except NeedsALoop:
            pass
        finally:
            c.mapping = False
    results = [
        leaves(callees[0](*(a if axis is None else _row(m, a, axis, n) for a, axis in pairs)))
        for n in range(length)
    ]
    return _packed(_stacked(m, results, out))


def _leading(a: Value, axis: int) -> Value:
    return moved(a, lambda x: np.moveaxis(x[0], axis, 0))


def _put_back(a: Value, length: int, axis: int) -> Value:
    axes_of(a, [axis], extra=1)
    need(len(a.shape) < limits.RANK, f"a result has more than {limits.RANK} axes")
    check_size([length, *a.shape])
    return moved(a, lambda x: np.moveaxis(np.broadcast_to(x, (length, *a.shape)), 0, axis)[None])


def _taped(c: Context, node: Node, callee: Callee, args: list[Value]) -> tuple[Tape, Value]:
    (n,), m = node.ints, c.machine
    need(n < len(args) and args[n].is_float, "it needs the position of a float argument")
    if c.mapping:
        raise NeedsALoop
    # One value that is passed twice is two arguments.
    source = m.noted(replace(args[n]), (args[n], lambda g: g))
    tape = Tape(source)
    with m.taping([*m.tapes, tape]):
        result = _one(callee(*args[:n], source, *args[n + 1 :]))
    need(result.is_float, "only a float is differentiated")
    m.spend(sum(value.lo.size for value, _ in tape.entries.values()), len(tape.entries))
    return tape, result


def _spell_grad(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    return _called("gradient", fs[0], *node.ints, *xs)


@_control("grad", _spell_grad, ints=1, is_transform=True)
def _grad(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    """Of the sum of the result."""
    tape, result = _taped(c, node, callees[0], args)
    return _derivative(c, c.machine.pulled(tape, result, c.machine.full(result, 1)))


def _derivative(c: Context, value: Value) -> Value:
    """JAX drops terms that it knows to be zero, and keeps others, so a zero has either sign."""
    return c.machine.noted(replace(value, signed_zeros=False), (value, lambda g: g))


def _spell_jvp(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    return _called("derivative", fs[0], *node.ints, *xs)


@_control("jvp", _spell_jvp, ints=1, skipped=1, is_transform=True)
def _jvp(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    """The first operand is the tangent. A backward pass is linear, and this is its transpose."""
    m, (tape, result) = c.machine, _taped(c, node, callees[0], args[1:])
    same_type(args[0], tape.source, "a tangent and its argument")
    backward = Tape(m.full(result, 1))
    with m.taping([*m.tapes, backward]):
        cotangent = m.pulled(tape, result, backward.source)
    return _derivative(c, m.pulled(backward, cotangent, args[0]))


def _spell_custom(node: Node, fs: Sequence[str], xs: Sequence[str]) -> str:
    return _called(_called("with_scaled_vjp", fs[0], *node.ints), *xs)


@_control("custom_vjp", _spell_custom, ints=1)
def _custom_vjp(c: Context, node: Node, callees: list[Callee], args: list[Value]) -> Result:
    """Its rule gives a multiple of the true derivative."""
    (factor,), m = node.ints, c.machine
    need("jvp" not in c.transforms, "it has no forward derivative")
    need(factor == 1 or len(m.tapes) < 2, "which of two derivatives would use the rule is open")
    result = _one(callees[0](*args))
    need(result.is_float, "only a float is differentiated")
    return m.noted(replace(result), (result, lambda g: m.mul(g, m.number(g, factor))))
