"""An HLO module as the functions of a graph program."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from homonym.case.checks import need
from homonym.importing.builder import BodyBuilder, Held, Lacking, ProgramBuilder
from homonym.importing.opcodes import RULES, reshaped, transposed, type_of
from homonym.importing.regions import REGIONS
from homonym.programs.graph.meaning.reference import Type
from homonym.programs.graph.ops import attributes_checked
from homonym.targets.jax_cudnn.probe.hlo import (
    CannotEvaluate,
    HloInstruction,
    HloModule,
    HloShape,
    backend_config,
    callees_of,
    custom_call_target,
)
from homonym.targets.jax_cudnn.probe.operations import hlo_constant

# What cannot be evaluated spoils only the values that depend on it.
Value = Held | Lacking | tuple["Value", ...]

_CONSTANT_ELEMENTS = 20_000  # In all, so that a case stays within the size of a file.
_FUSION = "__cudnn$fusion"
_PLACING = ("Sharding", "LayoutConstraint", "annotate_device_placement", "xla.sdy.FuncResult")


@dataclass
class Translation:
    draft: ProgramBuilder
    outputs: list[Held | Lacking]  # The last function of the draft returns those that are held.


def translate(module: HloModule, name: str, has_fusions: bool) -> Translation:
    """Raises Lacking if a parameter has a type that graphs do not."""
    draft = ProgramBuilder()
    b, instructions = (
        BodyBuilder(draft, is_entry=True),
        module.computations[module.entry].instructions,
    )
    params = [op for op in instructions.values() if op.opcode == "parameter"]
    shapes = [op.shape for op in sorted(params, key=lambda op: int(op.literal))]
    args = [_nested(shape, (b.param(*type_) for type_ in _types(shape))) for shape in shapes]
    outputs = list(_leaves(_Translator(module, has_fusions).run(b, module.entry, args)))
    b.function(name, [output for output in outputs if isinstance(output, Held)], "jit")
    return Translation(draft, outputs)


def _leaves(value: Value) -> Iterator[Held | Lacking]:
    if isinstance(value, tuple):
        for part in value:
            yield from _leaves(part)
    else:
        yield value


def _held(value: Value) -> list[Held]:
    held = []
    for leaf in _leaves(value):
        if isinstance(leaf, Lacking):
            raise leaf
        held.append(leaf)
    return held


def _types(shape: HloShape) -> list[Type]:
    if shape.element == "tuple":
        return [type_ for part in shape.parts for type_ in _types(part)]
    return [type_of(shape)]


def _nested(shape: HloShape, leaves: Iterator[Value]) -> Value:
    if shape.element == "tuple":
        return tuple(_nested(part, leaves) for part in shape.parts)
    return next(leaves)


def _spoilt(shape: HloShape, why: Lacking) -> Value:
    return tuple(_spoilt(part, why) for part in shape.parts) if shape.element == "tuple" else why


class _Translator:
    def __init__(self, module: HloModule, has_fusions: bool) -> None:
        self._module, self._has_fusions = module, has_fusions
        self._room = _CONSTANT_ELEMENTS

    def run(self, b: BodyBuilder, name: str, args: Sequence[Value]) -> Value:
        instructions, root = self._module.computations[name]
        values: dict[str, Value] = {}
        for op in instructions.values():
            operands = [values[operand] for operand in op.operands]
            shapes = [instructions[operand].shape for operand in op.operands]
            try:
                if op.opcode == "parameter":
                    values[op.name] = args[int(op.literal)]
                else:
                    values[op.name] = self._instruction(b, op, operands, shapes)
            except (Lacking, CannotEvaluate) as why:
                b.draft.changes.append("what cannot be evaluated is left out")
                values[op.name] = _spoilt(op.shape, Lacking(str(why)))
        return values[root]

    def _instruction(
        self, b: BodyBuilder, op: HloInstruction, operands: list[Value], shapes: list[HloShape]
    ) -> Value:
        target = custom_call_target(op)
        is_fusion = _FUSION in (target, backend_config(op, "fusion_backend_config").get("kind"))
        if is_fusion and not self._has_fusions:
            b.draft.changes.append("its cuDNN fusions are plain calls")
        if is_fusion and self._has_fusions:
            name = re.sub(r"\.\d+$", "", callees_of(op)[0])[:64]
            body = self._callee(b, callees_of(op)[0], operands, shapes, name, is_fused=True)
            return self._called(b, op, "call", [body], operands)
        if is_fusion or op.opcode in ("call", "fusion"):
            return self.run(b, callees_of(op)[0], operands)
        if target.startswith(_PLACING):
            b.draft.changes.append("it runs on one device, in plain layouts")
            return operands[0]
        match op.opcode:
            case "tuple":
                return tuple(operands)
            case "get-tuple-element":
                assert isinstance(operands[0], tuple)
                return operands[0][int(op.attributes["index"])]
            case "copy":
                return operands[0]
            case "opt-barrier":
                kept = (b.op("barrier", [x], Type(x.dtype, x.shape)) for x in _held(operands[0]))
                return _nested(op.shape, kept)
            case "constant":
                return self._constant(b, op)
            case "bitcast":
                return _same_memory(b, _held(operands[0])[0], shapes[0], op.shape)
            case "while":
                pair = zip(callees_of(op), ("test", "body"), strict=True)
                callees = [self._callee(b, each, operands, shapes, name) for each, name in pair]
                return self._called(b, op, "while", callees, operands, len(_types(op.shape)))
            case "conditional":
                return self._conditional(b, op, operands, shapes)
        args = _held(tuple(operands))
        _types(op.shape)
        if rule := REGIONS.get(target or op.opcode):
            return _nested(op.shape, iter(rule(b, op, self._module, *args)))
        if op.opcode not in RULES:
            raise Lacking(f"the custom call {target}" if target else op.opcode)
        with attributes_checked():
            result = RULES[op.opcode](b, op, *args)
        need((result.dtype, result.shape) == type_of(op.shape), f"%{op.name} has another type")
        return result

    def _constant(self, b: BodyBuilder, op: HloInstruction) -> Value:
        if op.shape.element == "tuple":
            raise Lacking("a constant tuple")
        dtype, shape = type_of(op.shape)
        size = math.prod(shape)
        if "..." not in op.literal and (size <= self._room or size == 1):
            self._room -= size
            return b.constant(hlo_constant(op.literal, op.shape), dtype)
        if not b.is_entry:
            raise Lacking("a large constant in a loop, a branch or a fusion")
        b.draft.changes.append("large constants are arguments, with other values")
        return b.param(dtype, shape)

    def _callee(
        self,
        b: BodyBuilder,
        computation: str,
        operands: Sequence[Value],
        shapes: Sequence[HloShape],
        name: str,
        is_fused: bool = False,
        only: int | None = None,
    ) -> str:
        """It takes all the operands, and gives the computation those, or `only` one."""

        def body(inner: BodyBuilder, params: list[Held]) -> list[Held]:
            leaves = iter(params)
            args = [_nested(shape, leaves) for shape in shapes]
            return _held(self.run(inner, computation, args if only is None else [args[only]]))

        return b.callee(name, _held(tuple(operands)), body, "fused" if is_fused else "plain")

    def _called(
        self,
        b: BodyBuilder,
        op: HloInstruction,
        how: str,
        callees: list[str],
        operands: Sequence[Value],
        carried: int | None = None,
    ) -> Value:
        fields = {} if carried is None else {"carried": carried}
        types = _types(op.shape)
        results = b.call(how, callees, _held(tuple(operands)), types, **fields) if types else []
        return _nested(op.shape, iter(results))

    def _conditional(
        self, b: BodyBuilder, op: HloInstruction, operands: list[Value], shapes: list[HloShape]
    ) -> Value:
        (chooser,), rest = _held(operands[0]), operands[1:]
        callees = [
            self._callee(b, each, rest, shapes[1:], f"branch_{n}", only=n)
            for n, each in enumerate(callees_of(op))
        ]
        if chooser.dtype == "bool":
            return self._called(b, op, "cond", callees, operands)
        # A negative index takes HLO's last branch, and JAX's first.
        is_negative = b.each("lt", [chooser, b.scalar(0, chooser.dtype)], "bool")
        last = b.scalar(len(callees) - 1, chooser.dtype)
        chooser = b.each("select", [is_negative, last, chooser], chooser.dtype)
        return self._called(b, op, "switch", callees, [chooser, *rest])


def _same_memory(b: BodyBuilder, x: Held, before: HloShape, after: HloShape) -> Held:
    if before.element != after.element:
        raise Lacking("a bitcast to another type")
    order = after.major_to_minor
    stored = reshaped(
        b, transposed(b, x, before.major_to_minor), tuple(after.dims[n] for n in order)
    )
    return transposed(b, stored, [order.index(axis) for axis in range(len(order))])
