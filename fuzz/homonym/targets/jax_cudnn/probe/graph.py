"""Depth `graph`: each fusion is computed from the graph that XLA builds for cuDNN."""

import functools
import json
import math
import struct
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from .arrays import Array, converted, from_memory, to_memory, widened
from .compiled import absent_h100, compile_lowered
from .hlo import (
    CannotEvaluate,
    HloComputation,
    HloInstruction,
    HloModule,
    HloShape,
    backend_config,
    callees_of,
    count_instructions,
    parse_hlo,
)
from .interpreter import run_hlo
from .lowered import hoisted_constants, lower
from .operations import COMPARE_DIRECTIONS, ELEMENTWISE_OPCODES, hlo_constant
from .options import CompilerOptions, only_backends
from .refusal import is_refusal

CudnnGraph = dict[str, Any]
BEFORE_CUDNN = "*before_config_assignment.txt"

CUDNN_ELEMENTS = {
    "FLOAT": "f32",
    "BFLOAT16": "bf16",
    "HALF": "f16",
    "DOUBLE": "f64",
    "INT8": "s8",
    "INT32": "s32",
    "INT64": "s64",
}

CUDNN_POINTWISE: dict[str, Callable[..., Any]] = {
    "ABS": np.abs,
    "ADD": np.add,
    "BINARY_SELECT": lambda x, y, mask: np.where(mask, x, y),
    "CEIL": np.ceil,
    "COS": np.cos,
    "DIV": ELEMENTWISE_OPCODES["divide"],
    "EXP": np.exp,
    "FLOOR": np.floor,
    "IDENTITY": lambda x: x,
    "LOG": np.log,
    "MAX": np.maximum,
    "MIN": np.minimum,
    "MUL": np.multiply,
    "NEG": np.negative,
    "POW": np.power,
    "RELU_FWD": lambda x: np.maximum(x, 0),
    "RSQRT": ELEMENTWISE_OPCODES["rsqrt"],
    "SIN": np.sin,
    "SQRT": np.sqrt,
    "SUB": np.subtract,
    "TAN": np.tan,
    "TANH_FWD": np.tanh,
    "CMP_NEQ": np.not_equal,
    **{f"CMP_{name}": compare for name, compare in COMPARE_DIRECTIONS.items()},
}


class FusedModule(NamedTuple):
    """The module as it stands when XLA turns to cuDNN. Both dicts are keyed by fusion name."""

    module: HloModule
    constants: list[Array]
    graphs: dict[str, CudnnGraph]
    declined: dict[str, str]  # Why cuDNN would not run it. Its HLO body is evaluated instead.


def compile_graphs(
    fn: Callable[..., Any], args: Sequence[Array], options: CompilerOptions | None = None
) -> FusedModule:
    lowered, text, graphs = dump_graphs(fn, args, options)
    return match_graphs(parse_hlo(text), hoisted_constants(lowered), graphs)


def dump_graphs(
    fn: Callable[..., Any], args: Sequence[Array], options: CompilerOptions | None = None
) -> tuple[Any, str, dict[str, CudnnGraph]]:
    lowered = lower(fn, args, absent_h100())
    with tempfile.TemporaryDirectory() as folder:
        dumping: CompilerOptions = {
            **only_backends("CUDNN"),
            "xla_gpu_cudnn_deviceless_compilation_mode": "CUDNN_DEVICELESS_COMPILATION_ALWAYS",
            "xla_gpu_cudnn_gemm_max_plans": 1,  # An installed cuDNN would compile every plan.
            "xla_dump_to": folder,
            "xla_dump_large_constants": True,
            "xla_dump_emitter_re": "",
        }
        try:
            compile_lowered(lowered, "cudnn", {**dumping, **(options or {})})
        except jax.errors.JaxRuntimeError as error:
            # XLA dumps the module and every graph, and then finds no back end that takes them.
            if not (is_refusal(error) and list(Path(folder).glob(BEFORE_CUDNN))):
                raise
        dumps = sorted(Path(folder).glob(BEFORE_CUDNN))
        if not dumps:
            raise CannotEvaluate("XLA did not dump the module that it gives to cuDNN")
        graphs = {
            path.stem.partition(".cudnn_fusion_")[2]: json.loads(path.read_text())
            for path in Path(folder).glob("*.cudnn_fusion_*.json")
        }
        return lowered, dumps[0].read_text(), graphs


def is_offered_to_cudnn(op: HloInstruction) -> bool:
    kind = op.opcode == "fusion" and backend_config(op, "fusion_backend_config").get("kind")
    return kind in ("__cudnn$fusion", "__triton_gemm")


def is_plain_scale(op: HloInstruction) -> bool:
    """A constant whose value XLA overlooks when it groups equal fusions."""
    is_float_scalar = op.shape.element in ("bf16", "f16", "f32", "f64") and not op.shape.dims
    return op.opcode == "constant" and is_float_scalar and op.literal not in ("0", "-0", "1")


def fusion_body_key(body: HloComputation) -> str:
    """Equal for bodies that differ only in names and plain scales."""
    numbers = {name: number for number, name in enumerate(body.instructions)}
    rows = [
        (
            (op.opcode, op.shape, "" if is_plain_scale(op) else op.literal),
            [numbers[name] for name in op.operands],
            [item for item in op.attributes.items() if item[0] != "metadata"],
        )
        for op in body.instructions.values()
    ]
    return repr((rows, numbers[body.root]))


def with_scales_of(body: HloComputation, twin: HloComputation, graph: CudnnGraph) -> CudnnGraph:
    """The graph of `twin`, holding the scales of `body`. XLA copies them in unchanged."""
    counterparts = dict(zip(twin.instructions, body.instructions.values(), strict=True))
    tensors = {key: dict(tensor) for key, tensor in graph_tensors(graph).items()}
    for tensor in tensors.values():
        if tensor["pass_by_value"] is not None and tensor["name"] in counterparts:
            op = counterparts[tensor["name"]]
            while op.operands:  # The tensor is named for the last broadcast of its constant.
                op = body.instructions[op.operands[0]]
            if is_plain_scale(op):
                scale = converted(hlo_constant(op.literal, op.shape), op.shape.element)
                tensor["pass_by_value"] = float(scale)
    return {**graph, "tensors": tensors}


def match_graphs(
    module: HloModule, constants: list[Array], dumped: dict[str, CudnnGraph]
) -> FusedModule:
    bodies = {
        op.name: module.computations[callees_of(op)[0]]
        for computation in module.computations.values()
        for op in computation.instructions.values()
        if is_offered_to_cudnn(op)
    }
    # At this stage XLA builds a graph for only one of each group of equal fusions.
    twins = {fusion_body_key(bodies[name]): name for name in bodies if name in dumped}
    program = FusedModule(module, constants, {}, {})
    for name, body in bodies.items():
        graph = dumped.get(name)
        if graph is None and (twin := twins.get(fusion_body_key(body))):
            graph = with_scales_of(body, bodies[twin], dumped[twin])
        if graph is None:
            program.declined[name] = "XLA builds no graph"
        elif reason := why_cudnn_declines(graph, body):
            program.declined[name] = reason
        else:
            program.graphs[name] = graph
    return program


def graph_tensors(graph: CudnnGraph) -> dict[str, Any]:
    """By the key that nodes use for them. Later versions of the format hold a list."""
    tensors = graph["tensors"]
    return tensors if isinstance(tensors, dict) else {str(t["uid"]): t for t in tensors}


def node_ports(node: dict[str, Any]) -> tuple[list[str], str]:
    """The keys of a node's inputs, in order, and of its output."""
    (output,) = dict(node["outputs"]).values()
    return [str(key) for _, key in sorted(dict(node["inputs"]).items())], str(output)


def why_cudnn_declines(graph: CudnnGraph, body: HloComputation) -> str:
    """Empty unless cuDNN is known to refuse the graph, or its dump does not say what it means."""

    def parameters_behind(name: str) -> set[str]:
        op = body.instructions[name]
        if op.opcode in ("parameter", "dot"):
            return {name} if op.opcode == "parameter" else set()
        return set().union(*map(parameters_behind, op.operands))

    dots = [op for op in body.instructions.values() if op.opcode == "dot"]
    if len(dots) != 1:
        return "not exactly one dot"
    # XLA declares such a parameter once for each role, under one uid; the dump shows only one.
    roles = [parameters_behind(name) for name in (*dots[0].operands, body.root)]
    if sum(map(len, roles)) != len(set().union(*roles)):
        return "one tensor in two roles"
    outputs = [node_ports(node)[1] for node in graph["nodes"]]
    if len(set(outputs)) < len(outputs):  # cuDNN can tell them apart, but a reader cannot.
        return "two tensors with one name in the dump"
    tensors = graph_tensors(graph)
    dims = {key: tensor_dims(tensor) for key, tensor in tensors.items()}
    for node in graph["nodes"]:
        inputs, output = node_ports(node)
        try:
            inferred = node_dims(node, [dims[key] for key in inputs], dims[output])
        except ValueError:
            return "dimensions that do not agree"
        if dims[output] and dims[output] != inferred:
            return "dimensions that do not agree"
        dims[output] = inferred
    return ""


def node_dims(
    node: dict[str, Any], inputs: list[tuple[int, ...]], declared: tuple[int, ...]
) -> tuple[int, ...]:
    if node["tag"] == "SLICE":
        return tuple(stop - start for start, stop in node["slices"])
    if node["tag"] == "MATMUL":
        (*batch, rows, depth), (*other_batch, other_depth, columns) = inputs
        if depth != other_depth:
            raise ValueError("the contracted dimensions differ")
        return (*np.broadcast_shapes(tuple(batch), tuple(other_batch)), rows, columns)
    return tuple(np.broadcast_shapes(*inputs, declared))


def tensor_dims(tensor: dict[str, Any]) -> tuple[int, ...]:
    """Empty where cuDNN infers them. A scalar has its user's rank in HLO; the graph's is 3."""
    return tuple(tensor["dim"]) if tensor["pass_by_value"] is None else (1, 1, 1)


def tensor_element(tensor: dict[str, Any]) -> str:
    if tensor["data_type"] not in CUDNN_ELEMENTS:
        raise CannotEvaluate(f"cuDNN data type {tensor['data_type']}")
    return CUDNN_ELEMENTS[tensor["data_type"]]


def tensor_offsets(tensor: dict[str, Any]) -> Array:
    """cuDNN sees a flat buffer through `dim` and `stride` alone."""
    indices = np.indices(tensor["dim"], sparse=True)
    return np.asarray(sum(i * stride for i, stride in zip(indices, tensor["stride"], strict=True)))


def read_tensor(tensor: dict[str, Any], buffers: Sequence[Array]) -> Array:
    if (scalar := tensor["pass_by_value"]) is not None:
        value = scalar["value"] if isinstance(scalar, dict) else scalar
        if isinstance(value, str):  # A float's bits, in hexadecimal.
            (value,) = struct.unpack(">f" if len(value) == 8 else ">d", bytes.fromhex(value))
        return np.full(tensor_dims(tensor), value)
    buffer = widened(buffers[tensor["uid"] - 1])  # Operands are numbered from 1, then outputs.
    past_the_end = converted(np.array([np.nan]), tensor_element(tensor))
    return np.append(buffer, widened(past_the_end)).take(tensor_offsets(tensor), mode="clip")


def as_computed(node: dict[str, Any], x: Any) -> Array:
    """Rounded to the type that a node computes in, if that is narrower than float32."""
    element = CUDNN_ELEMENTS.get(node["compute_data_type"], "")
    return (
        widened(converted(np.asarray(x), element)) if element in ("bf16", "f16") else np.asarray(x)
    )


def graph_matmul(node: dict[str, Any], a: Array, b: Array) -> Array:
    if node["compute_data_type"] not in ("BFLOAT16", "HALF"):
        return np.asarray(a @ b)
    total = np.zeros(())
    for term in range(a.shape[-1]):
        total = as_computed(node, total + a[..., term, None] * b[..., term, None, :])
    return total


def run_node(node: dict[str, Any], xs: Sequence[Array]) -> Any:
    if node["tag"] == "MATMUL":
        return graph_matmul(node, *(x.astype(np.result_type(x, np.int64)) for x in xs))
    if node["tag"] == "SLICE" and set(node.get("slice_strides", [1])) == {1}:
        return xs[0][tuple(slice(*bounds) for bounds in node["slices"])]
    clipped = any(value is not None for key, value in node.items() if key.startswith("relu_"))
    if node["tag"] == "POINTWISE" and node["mode"] in CUDNN_POINTWISE and not clipped:
        return as_computed(node, CUDNN_POINTWISE[node["mode"]](*(as_computed(node, x) for x in xs)))
    raise CannotEvaluate(f"cuDNN node {node['tag']} {node.get('mode', '')}")


def run_cudnn_graph(
    graph: CudnnGraph, operands: Sequence[HloShape], result: HloShape, xs: Sequence[Array]
) -> Any:
    """Elements that the graph does not write, or reads from outside an operand, are NaN."""
    buffers = [to_memory(x, shape) for x, shape in zip(xs, operands, strict=True)]
    tensors = graph_tensors(graph)
    values: dict[str, Array] = {}
    for node in graph["nodes"]:
        inputs, output = node_ports(node)
        ins = [values[k] if k in values else read_tensor(tensors[k], buffers) for k in inputs]
        value = np.asarray(run_node(node, ins))
        value = np.broadcast_to(value, tensors[output]["dim"] or value.shape)
        typed = tensors[output]["data_type"] is not None
        values[output] = (
            widened(converted(value, tensor_element(tensors[output]))) if typed else value
        )
    outputs = []
    for uid, shape in enumerate(result.parts or [result], len(xs) + 1):
        size = math.prod(shape.dims)
        flat = widened(converted(np.full(size, np.nan), shape.element))
        for key in values:
            if tensors[key]["uid"] == uid and not tensors[key]["is_virtual"]:
                offsets = tensor_offsets(tensors[key])
                if offsets.max() < size:  # Writing out of bounds leaves nothing to trust.
                    flat[offsets] = values[key]
        outputs.append(converted(from_memory(flat, shape), shape.element))
    return tuple(outputs) if result.parts else outputs[0]


def run_graphs(program: FusedModule, argument_sets: Sequence[Sequence[Array]]) -> list[list[Array]]:
    replacements = {
        op.name: functools.partial(
            run_cudnn_graph,
            program.graphs[op.name],
            [instructions[name].shape for name in op.operands],
            op.shape,
        )
        for instructions, _ in program.module.computations.values()
        for op in instructions.values()
        if op.name in program.graphs
    }
    return run_hlo(program.module, program.constants, argument_sets, replacements)


def graph_counts(program: FusedModule) -> dict[str, int]:
    """How many fusions are computed from their graphs, and how many cuDNN would decline."""
    return {
        "graphs": count_instructions(program.module, lambda op: op.name in program.graphs),
        "declined": count_instructions(program.module, lambda op: op.name in program.declined),
    }
