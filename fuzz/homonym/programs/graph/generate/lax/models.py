"""The blocks of neural networks, built from the table's ops: forward, or as a training step."""

import contextlib

from homonym.case.model import DType
from homonym.errors import BadInput
from homonym.programs.graph.generate.draft import GraphDraft
from homonym.programs.graph.generate.inputs import Slot
from homonym.programs.graph.generate.lax.sketch import Sketch
from homonym.programs.graph.generate.lax.studio import Studio
from homonym.programs.graph.meaning.legal import Value
from homonym.programs.graph.ops.table import chance, drawn

# Each takes and gives a batch of sequences of features.
_DTYPES: tuple[DType, ...] = ("float32", "float32", "float32", "bfloat16", "float16", "float64")


def models(draft: GraphDraft) -> None:
    studio = Studio(draft)
    source, root = studio.source, Sketch(studio)
    draft.choose.feature("processes", 0.02)
    studio.sizes, studio.most_elements = source.choices([2, 4, 8, 16, 32, 64], k=2), 1 << 16
    dtype, trains = source.choice(_DTYPES), chance(root, 0.4)
    shape = (source.randint(1, 3), source.choice([3, 4, 8, 16, 33]), root.size())
    sketch = Sketch(studio, root) if trains else root
    if trains:
        sketch.transforms.append("grad")
    x = (
        _embedding(sketch, dtype, shape)
        if chance(root, 0.3)
        else sketch.argument(Slot(dtype, shape))
    )
    blocks = [_attention, _attention, _normalized, _normalized, _gated_mlp, _pooled, _convolved]
    for block in source.choices(blocks, k=source.choice([1, 2, 2, 3])):
        with contextlib.suppress(BadInput):
            y = block(sketch, x)
            x = sketch.apply("add", x, y) if y.shape == x.shape and chance(root, 0.5) else y
    results = _training_step(root, sketch, _loss(sketch, x)) if trains else [x]
    draft.entries.append(studio.entry(root, results))


def _training_step(root: Sketch, model: Sketch, loss: Value) -> list[Value]:
    callee, updated = root.studio.define(model, [loss]), []
    args = list(model.passed.values())
    floats = [n for n, arg in enumerate(args) if arg.is_float]
    for n in root.source.sample(floats, min(len(floats), 2)):
        (slope,) = root.add("grad", drawn(*args, ints=[n]), [callee])
        updated.append(root.apply("sub", args[n], _scaled(root, slope, 0.125)))
    return updated


def _scaled(s: Sketch, x: Value, factor: float) -> Value:
    return s.apply("mul", x, s.number(x.dtype, factor))


def _dense(s: Sketch, x: Value, size: int) -> Value:
    y = s.apply("matmul", x, s.argument(Slot(x.dtype, (x.shape[-1], size), "weight")))
    if chance(s, 0.5):
        y = s.apply("add", y, s.argument(Slot(x.dtype, (size,))))
    return _scaled(s, y, 0.125)


def _kept(s: Sketch, op: str, x: Value) -> Value:
    """A reduction of the last axis, which stays as a unit."""
    last = [len(x.shape) - 1]
    return s.apply("expand", s.apply(op, x, ints=last), ints=last)


def _shifted(s: Sketch, x: Value) -> Value:
    return s.apply("sub", x, _kept(s, "amax", s.apply("stop_gradient", x)))


def _softmax(s: Sketch, x: Value) -> Value:
    powers = s.apply("exp", _shifted(s, x))
    return s.apply("div", powers, _kept(s, "sum", powers))


def _embedding(s: Sketch, dtype: DType, shape: tuple[int, ...]) -> Value:
    words = s.source.choice([5, 16, 50])
    tokens = s.argument(Slot("int32", shape[:2], span=(0, words - 1)))
    mode = s.source.choice(["clip", "fill", "promise_in_bounds"])
    return s.apply("take", s.argument(Slot(dtype, (words, shape[2]))), tokens, axis=0, mode=mode)


def _attention(s: Sketch, x: Value) -> Value:
    (batch, length, size), heads = x.shape, s.source.choice([1, 2])
    split = batch, length, heads, -1
    query, key, value = (s.apply("reshape", _dense(s, x, size), shape=split) for _ in range(3))
    scores = s.apply("dot", query, key, left=3, right=3, left_batch=(0, 2), right_batch=(0, 2))
    scores = _scaled(s, scores, 0.125)
    if chance(s, 0.5):
        rows, columns = (
            s.apply("iota", dtype="int32", shape=(length, length), axis=n) for n in (0, 1)
        )
        scores = s.apply("select", s.apply("ge", rows, columns), scores, s.number(x.dtype, -64))
    weights = _softmax(s, scores)
    mixed = s.apply("dot", weights, value, left=3, right=1, left_batch=(0, 1), right_batch=(0, 2))
    return _dense(
        s, s.apply("reshape", s.apply("transpose", mixed, ints=(0, 2, 1, 3)), shape=x.shape), size
    )


def _normalized(s: Sketch, x: Value) -> Value:
    """By layer, or by root mean square."""

    def mean(y: Value) -> Value:
        return s.apply("div", _kept(s, "sum", y), s.number(x.dtype, x.shape[-1]))

    if chance(s, 0.6):
        x = s.apply("sub", x, mean(x))
    variance = s.apply("add", mean(s.apply("mul", x, x)), s.number(x.dtype, 0.125))
    y = s.apply("mul", x, s.apply("rsqrt", variance))
    return s.apply("mul", y, s.argument(Slot(x.dtype, x.shape[-1:], "factor")))


def _activated(s: Sketch, x: Value) -> Value:
    way = s.source.choice(["relu", "silu", "gelu", "tanh gelu"])
    if way == "relu":
        return s.apply("max", x, s.number(x.dtype, 0))
    if way == "silu":
        return s.apply("mul", x, s.apply("logistic", x))

    def number(value: float) -> Value:
        return s.number(x.dtype, value)

    if way == "gelu":
        curve = s.apply("erf", s.apply("mul", x, number(0.5**0.5)))
    else:
        cubic = s.apply(
            "add", x, s.apply("mul", number(0.044715), s.apply("integer_pow", x, exponent=3))
        )
        curve = s.apply("tanh", s.apply("mul", number(0.7978845608028654), cubic))
    return s.apply("mul", x, s.apply("mul", number(0.5), s.apply("add", number(1), curve)))


def _gated_mlp(s: Sketch, x: Value) -> Value:
    hidden = s.size()
    y = _activated(s, _dense(s, x, hidden))
    if chance(s, 0.6):
        y = s.apply("mul", y, _dense(s, x, hidden))
    return _dense(s, y, x.shape[-1])


def _pooled(s: Sketch, x: Value) -> Value:
    window = (1, s.source.choice([2, 3]), 1)
    plain = {"low": (0, 0, 0), "high": (0, 1, 0), "base_dilation": (1, 1, 1), "dilation": (1, 1, 1)}
    fields = {"window": window, "strides": s.source.choice([window, (1, 1, 1)]), **plain}
    if chance(s, 0.5):
        return s.apply("window_max", x, **fields)
    return _scaled(s, s.apply("window_sum", x, s.number(x.dtype, 0), **fields), 0.5)


def _convolved(s: Sketch, x: Value) -> Value:
    size = x.shape[-1]
    groups = s.source.choice([1, size])
    kernel = s.argument(Slot(x.dtype, (3, size // groups, size), "weight"))
    window = {"strides": 1, "low": 1, "high": 1, "base_dilation": 1, "dilation": 1}
    layouts = {"input": (0, 2, 1), "kernel": (2, 1, 0), "output": (0, 2, 1)}
    y = s.apply("conv", x, kernel, groups=(groups, 1), **window, **layouts)
    return _activated(s, _scaled(s, s.apply("add", y, s.argument(Slot(x.dtype, (size,)))), 0.25))


def _loss(s: Sketch, x: Value) -> Value:
    """Squared error, or cross-entropy."""
    if chance(s, 0.5):
        error = s.apply("sub", x, s.argument(Slot(x.dtype, x.shape, span=(-2, 2))))
        return s.apply("mul", error, error)
    x = _shifted(s, x)
    logs = s.apply("sub", x, s.apply("log", _kept(s, "sum", s.apply("exp", x))))
    return s.apply("mul", logs, s.argument(Slot(x.dtype, x.shape, span=(-1, 0))))
