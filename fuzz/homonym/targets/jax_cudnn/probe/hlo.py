"""Reads HLO text. jaxlib's own bindings expose neither attributes nor constants."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class CannotEvaluate(Exception):
    """The module holds something whose meaning this probe does not know."""


class HloShape(NamedTuple):
    """An array's shape, or a tuple's, whose `element` is "tuple"."""

    element: str
    dims: tuple[int, ...] = ()
    major_to_minor: tuple[int, ...] = ()
    parts: tuple["HloShape", ...] = ()


class HloInstruction(NamedTuple):
    name: str
    shape: HloShape
    opcode: str
    operands: tuple[str, ...]  # "x#1" is element 1 of the tuple x.
    literal: str  # A constant's value or a parameter's number.
    attributes: dict[str, str]


class HloComputation(NamedTuple):
    instructions: dict[str, HloInstruction]  # Operands come before their users.
    root: str


class HloModule(NamedTuple):
    computations: dict[str, HloComputation]
    entry: str


def integers_in(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"-?\d+", text)))


def split_outside_brackets(text: str, separator: str) -> list[str]:
    pieces, depth, start = [], 0, 0
    for token in re.finditer(rf'"(?:[^"\\]|\\.)*"|[][(){{}}]|{separator}', text):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        if depth == 0 and token[0] == separator:
            pieces.append(text[start : token.start()].strip())
            start = token.end()
    return [piece for piece in (*pieces, text[start:].strip()) if piece]


def parse_shape(text: str) -> HloShape:
    if text.startswith("("):
        parts = split_outside_brackets(text[1:-1], ",")
        return HloShape("tuple", parts=tuple(map(parse_shape, parts)))
    # S(n) is a memory space. Any other suffix of a layout would move elements.
    match = re.fullmatch(r"(\w+)\[([\d,]*)\](?:\{([\d,]*)(?::S\(\d+\))?\})?", text)
    if not match:
        raise CannotEvaluate(f"shape {text}")
    dims = integers_in(match[2])
    order = integers_in(match[3])[::-1] if match[3] else tuple(range(len(dims)))
    return HloShape(match[1], dims, order)


def parse_instruction(line: str) -> HloInstruction:
    name, _, definition = re.sub(r"/\*index=\d+\*/", "", line).partition(" = ")
    head, *pairs = split_outside_brackets(definition, ",")
    shape, call = split_outside_brackets(head, " ")
    opcode, _, inside = call[:-1].partition("(")
    attributes = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
    literal = inside if opcode in ("constant", "parameter") else ""
    operands = () if literal else names_in(inside)
    return HloInstruction(
        names_in(name)[0], parse_shape(shape), opcode, operands, literal, attributes
    )


def names_in(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"%([\w.#-]+)", text))


def parse_computation(lines: list[str]) -> HloComputation:
    instructions: dict[str, HloInstruction] = {}

    def define(operand: str) -> None:
        if operand not in instructions:  # The printer may leave out get-tuple-element.
            whole, _, index = operand.rpartition("#")
            if not whole:
                raise CannotEvaluate(f"%{operand} is used before it is defined")
            define(whole)
            shape = instructions[whole].shape.parts[int(index)]
            instructions[operand] = HloInstruction(
                operand, shape, "get-tuple-element", (whole,), "", {"index": index}
            )

    for instruction in map(parse_instruction, lines):
        for operand in instruction.operands:
            define(operand)
        instructions[instruction.name] = instruction
    root = next(names_in(line)[0] for line in lines if line.lstrip().startswith("ROOT "))
    return HloComputation(instructions, root)


def parse_hlo(text: str) -> HloModule:
    computations: dict[str, HloComputation] = {}
    entry = ""
    blocks = re.findall(r"^(ENTRY )?%(\S+) [^\n]*\{\n(.*?)\n\}", text, re.MULTILINE | re.DOTALL)
    for is_entry, name, body in blocks:
        computations[name] = parse_computation(body.split("\n"))
        entry = name if is_entry else entry
    if not entry:
        raise CannotEvaluate("a module with no entry computation")
    return HloModule(computations, entry)


def read_hlo(xla_module: Any) -> HloModule:
    # The options class lives beside the module class, wherever this jaxlib keeps the two.
    options = sys.modules[type(xla_module).__module__].HloPrintOptions()
    options.print_large_constants = True
    return parse_hlo(xla_module.to_string(options))


def callees_of(instruction: HloInstruction) -> tuple[str, ...]:
    """The computations that an instruction runs: a loop's condition and the true branch first."""
    keys = (
        *("calls", "to_apply", "called_computations", "condition", "body", "select", "scatter"),
        *("true_computation", "false_computation", "branch_computations"),
    )
    return names_in(" ".join(instruction.attributes.get(key, "") for key in keys))


def backend_config(instruction: HloInstruction, section: str) -> dict[str, Any]:
    text = instruction.attributes.get("backend_config", "{}")
    return dict(json.loads(text).get(section, {})) if f'"{section}"' in text else {}


def numbers_of(instruction: HloInstruction, attribute: str) -> tuple[int, ...]:
    return integers_in(instruction.attributes.get(attribute, ""))


def custom_call_target(instruction: HloInstruction) -> str:
    return instruction.attributes.get("custom_call_target", "").strip('"')


def count_instructions(module: HloModule, counts: Callable[[HloInstruction], bool]) -> int:
    """Counts once per call site, so that inlining does not change the answer."""
    totals: dict[str, int] = {}
    for name, computation in module.computations.items():  # Callees are printed first.
        totals[name] = sum(
            1 if counts(instruction) else sum(totals[c] for c in callees_of(instruction))
            for instruction in computation.instructions.values()
        )
    return totals[module.entry]
