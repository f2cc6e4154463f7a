"""Each depth of the jax-cudnn probe against NumPy.

JAX runs only in fresh child processes: XLA can abort, and a process that has used it cannot fork.
"""

import functools
import importlib.util
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import ml_dtypes
import numpy as np
import pytest

from homonym.targets.jax_cudnn.probe.arrays import Array, converted
from homonym.targets.jax_cudnn.probe.hlo import CannotEvaluate, parse_hlo
from homonym.targets.jax_cudnn.probe.interpreter import run_hlo
from homonym.targets.registry import TARGETS

BF16 = ml_dtypes.bfloat16
SQUARE = (16, 16)
Shapes = list[tuple[int, ...]]
Child = Callable[..., Any]


def probe(name: str) -> Any:
    return importlib.import_module(f"homonym.targets.jax_cudnn.probe.{name}")


def small_integers(shapes: Shapes, dtype: Any, seed: int) -> list[Array]:
    rng = np.random.default_rng(seed)
    return [np.asarray(rng.integers(-1, 2, shape)).astype(dtype) for shape in shapes]


def layers(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    hidden = fuse(lambda x, w, b: xp.where(b > 0, x @ w, b))(x, w, b)
    scaled = fuse(lambda x, w, b: b - (x[:, 8:] @ w[:8]) * 0.5)(x, w, b)
    captured = np.arange(256).reshape(SQUARE).astype(x.dtype) % 3
    return [xp.pad(hidden + captured, 1)[::2].max(0), scaled.sum(1), (x @ w.T).reshape(4, 64).T]


def epilogues(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    return [xp.maximum(x @ w * 2 + b[0], 0), w @ x + b, (w @ b + x[0][:, None]).T]


def control_flow(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    def step(carry: Any, row: Any) -> Any:
        return fuse(lambda x, w, c: x @ w - c)(x, w, carry) + row, None

    if xp is np:
        looped = functools.reduce(lambda carry, row: step(carry, row)[0], b[:3], b)
        return [looped, x + 1 if b.sum() > 0 else -w]
    from jax import lax

    return [lax.scan(step, b, b[:3])[0], lax.cond(b.sum() > 0, lambda: x + 1, lambda: -w)]


def layer_twice(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    layer = fuse(lambda x, w, b: x @ w + b)
    return [layer(layer(x, w, b), w, b)]


def scaled_layers(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    def layer(scale: float) -> Any:
        return fuse(lambda x, w: xp.maximum(x @ w, scale) * (scale + 1))

    return [layer(scale)(x, w) for scale in (0, 1, 2, -3, 0.5, 3)]


def transposed_result(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    return [fuse(lambda x, w, b: (x @ w) * b)(x, w, b).T]


def one_layer(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    return [fuse(lambda x, w, b: x @ w + b)(x, w, b)]


def gram(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    return [fuse(lambda x: x @ x.T)(x)]


def lone_pad(xp: Any, fuse: Any, x: Any, w: Any, b: Any) -> Any:
    return [fuse(lambda x, w: xp.pad(x, 1) @ xp.pad(w, 1))(x, w)]


def observe(
    program: Any,
    depth: str,
    backend: str = "cudnn",
    dtype: Any = np.float32,
    shape: tuple[int, ...] = SQUARE,
    patch: str = "",
) -> dict[str, Any]:
    """Runs in the child. `wrong` counts the elements that differ from NumPy's."""
    import jax
    from jax._src.cudnn import cudnn_fusion

    lowered, compiled, graph, device = map(probe, ("lowered", "compiled", "graph", "device"))
    fuse = probe("workarounds").row_major_fusion if patch == "layout" else cudnn_fusion
    options = probe("workarounds").NO_DEDUPLICATION if patch == "deduplication" else None
    fn = functools.partial(program, jax.numpy, fuse)
    sets = [small_integers([shape] * 3, dtype, seed) for seed in range(3)]
    try:
        if depth == "lowered":
            stage = lowered.lower(fn, sets[0])
            outputs = lowered.run_lowered(stage, sets)
            seen = {
                "requested": lowered.fusions_requested(stage.compiler_ir("hlo").as_hlo_text()),
            }
        elif depth == "graph":
            stage = graph.compile_graphs(fn, sets[0], options)
            outputs, seen = graph.run_graphs(stage, sets), graph.graph_counts(stage)
        else:
            build = device.compile_for_device if depth == "device" else compiled.compile_for_gpu
            stage = build(fn, sets[0], backend, options)
            run = device.run_on_device if depth == "device" else compiled.run_compiled
            outputs = run(stage, sets)
            seen = {
                "kept": compiled.fusions_kept(stage),
                "given": compiled.fusions_given_to_cudnn(stage),
                "text": stage.as_text(),
            }
    except jax.errors.JaxRuntimeError as error:
        return {"error": str(error), "refusal": probe("refusal").is_refusal(error)}
    wrong = 0
    for args, got in zip(sets, outputs, strict=True):
        wanted = program(np, lambda body: body, *(x.astype(np.float64) for x in args))
        assert [(x.shape, x.dtype) for x in got] == [(x.shape, dtype) for x in wanted]
        wrong += sum(int((x != y).sum()) for x, y in zip(got, wanted, strict=True))
    return {"wrong": wrong, **seen}


def depth_obstacles() -> Any:
    return probe("toolchain").depth_obstacles()


def jax_version() -> Any:
    return importlib.import_module("jax").__version_info__


def environment(depth: str) -> dict[str, str]:
    return {
        **TARGETS["jax-cudnn"].environment("", ()),
        "JAX_PLATFORMS": "cuda,cpu" if depth == "device" else "cpu",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }


def start_child(variables: dict[str, str]) -> ProcessPoolExecutor:
    # The child finds this module's functions by name, however pytest imported it.
    path = [*sys.path, str(Path(__file__).parents[__name__.count(".")])]
    with mock.patch.dict(os.environ, variables), mock.patch.object(sys, "path", path):
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        pool.submit(int).result()  # The process starts with the first task.
    return pool


@pytest.fixture(scope="module")
def child() -> Iterator[Child]:
    if importlib.util.find_spec("jax") is None:
        pytest.skip("jax is not installed")
    with start_child(environment("compiled")) as pool:
        yield lambda fn, *args, **kwargs: pool.submit(fn, *args, **kwargs).result()


@pytest.fixture(scope="module")
def at(child: Child) -> Child:
    """Observes a program at a depth, or skips with the reason why that depth is out of reach."""
    obstacles = child(depth_obstacles)

    def observe_at(depth: str, program: Any, **kwargs: Any) -> Any:
        if obstacles[depth]:
            pytest.skip(obstacles[depth])
        if depth != "device":
            return child(observe, program, depth, **kwargs)
        with start_child(environment(depth)) as pool:
            return pool.submit(observe, program, depth, **kwargs).result()

    return observe_at


@pytest.mark.parametrize("dtype", [np.float32, BF16])
@pytest.mark.parametrize("program", [layers, epilogues, control_flow])
@pytest.mark.parametrize(
    ("depth", "backend"),
    [("lowered", ""), ("compiled", "triton"), ("compiled", "cublaslt"), ("graph", "")],
)
def test_matches_numpy(at: Child, depth: str, backend: str, program: Any, dtype: Any) -> None:
    seen = at(depth, program, backend=backend, dtype=dtype)
    assert seen.get("wrong") == 0, seen


def test_the_back_end_is_the_one_asked_for(at: Child) -> None:
    assert "BIAS_RELU" in at("compiled", epilogues, backend="cublaslt")["text"]
    assert "__triton" in at("compiled", epilogues, backend="triton")["text"]


def test_a_fusion_that_triton_runs_is_kept_but_not_given_to_cudnn(at: Child) -> None:
    seen = at("compiled", one_layer)
    assert (seen["kept"], seen["given"]) == (1, 0)


@pytest.mark.parametrize(
    ("program", "cure", "other"),
    [(layer_twice, "deduplication", "layout"), (transposed_result, "layout", "deduplication")],
)
def test_verifier_errors_are_not_refusals_and_have_one_patch_each(
    at: Child, child: Child, program: Any, cure: str, other: str
) -> None:
    assert at("compiled", program, patch=cure)["wrong"] == 0
    seen = at("compiled", program, patch=other)
    if child(jax_version) < (0, 11, 2):
        assert seen["refusal"] is False
    else:
        assert seen["wrong"] == 0


def test_a_body_that_no_back_end_takes_is_a_refusal(at: Child, child: Child) -> None:
    if child(jax_version) >= (0, 12):
        pytest.skip("from jax 0.12 on, XLA compiles a fusion that pads its operands")
    assert at("compiled", lone_pad, backend="triton")["refusal"] is True


def test_every_fusion_of_a_module_has_its_graph(at: Child) -> None:
    assert at("graph", layers) == {"wrong": 0, "graphs": 2, "declined": 0}


def test_equal_fusions_share_the_one_graph_that_xla_builds(at: Child) -> None:
    seen = at("graph", layer_twice, patch="deduplication")
    assert seen == {"wrong": 0, "graphs": 2, "declined": 0}


@pytest.mark.parametrize("dtype", [np.float32, BF16])
def test_fusions_that_share_a_graph_keep_their_own_scales(at: Child, dtype: Any) -> None:
    assert at("graph", scaled_layers, dtype=dtype) == {"wrong": 0, "graphs": 6, "declined": 0}


def test_a_graph_that_cudnn_would_refuse_is_declined(at: Child) -> None:
    assert at("graph", gram) == {"wrong": 0, "graphs": 0, "declined": 1}


def test_elements_that_a_graph_never_writes_are_wrong(at: Child, child: Child) -> None:
    if child(jax_version) > (0, 12, 1):
        pytest.skip("the dropped batch dimension is known only up to jax 0.12.1")
    assert at("graph", one_layer, shape=(2, 3, 16, 16))["wrong"] == 3 * (1536 - 512)


@pytest.mark.gpu
def test_cudnn_runs_a_fusion_on_a_gpu(at: Child) -> None:
    seen = at("device", one_layer, dtype=BF16)
    assert (seen.get("wrong"), seen.get("given")) == (0, 1), seen


def evaluate(body: str, *args: Array, before: str = "") -> Array:
    return run_hlo(parse_hlo(f"{before}\nENTRY %main () {{\n{body}\n}}"), [], [args])[0][0]


def test_a_graph_of_integers_keeps_all_their_bits() -> None:
    plain = {"dim": [1, 1, 1], "stride": [1, 1, 1], "data_type": "INT64", "pass_by_value": None}
    tensors = [plain | {"uid": uid, "is_virtual": False} for uid in (1, 2, 3)]
    ports = {"inputs": {"A": 1, "B": 2}, "outputs": {"C": 3}}
    graph = {
        "tensors": tensors,
        "nodes": [{"tag": "MATMUL", "compute_data_type": "INT64", **ports}],
    }
    shape = probe("hlo").HloShape("s64", (1, 1), (0, 1))
    operands = [np.array([[2**62 + 1]]), np.array([[-1]])]
    result = probe("graph").run_cudnn_graph(graph, [shape, shape], shape, operands)
    assert result.tolist() == [[-(2**62) - 1]]


def test_a_bitcast_follows_both_layouts() -> None:
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    got = evaluate("%x = f32[2,3]{0,1} parameter(0)\nROOT %y = f32[6]{0} bitcast(%x)", x)
    assert got.tolist() == [0, 3, 1, 4, 2, 5]


def test_a_sum_accumulates_in_the_type_of_its_reducer_also_inside_an_async_call() -> None:
    before = """
%add () {
  %a = bf16[] parameter(0)
  %b = bf16[] parameter(1)
  ROOT %c = bf16[] add(%a, %b)
}
%sum () {
  %v = bf16[512]{0} parameter(0)
  %zero = bf16[] constant(0)
  ROOT %r = bf16[] reduce(%v, %zero), dimensions={0}, to_apply=%add
}"""
    body = """%x = bf16[512]{0} parameter(0)
  %start = ((bf16[512]{0}), bf16[]) call-start(%x), to_apply=%sum
  ROOT %done = bf16[] call-done(%start)"""
    terms = np.zeros(512)
    terms[:3] = -256, 256, 1
    assert evaluate(body, terms.astype(BF16), before=before) == 0
    body, before = (text.replace("bf16", "f32") for text in (body, before))
    assert evaluate(body, terms.astype(np.float32), before=before) == 1


def test_the_gradients_of_a_cudnn_convolution_are_its_adjoints() -> None:
    x, kernel, y = small_integers([(2, 3, 7), (5, 3, 2), (2, 5, 6)], np.float32, 0)

    def dot(target: str, a: Array, b: Array, like: Array) -> float:
        types = [f"f32{list(array.shape)}".replace(" ", "") for array in (a, b, like)]
        body = f"""%a = {types[0]} parameter(0)
  %b = {types[1]} parameter(1)
  %c = ({types[2]}, u8[0]) custom-call(%a, %b), window={{size=2}}, dim_labels=bf0_oi0->bf0, """
        body += f"""custom_call_target="__cudnn$conv{target}", backend_config={{}}
  ROOT %d = {types[2]} get-tuple-element(%c), index=0"""
        return (evaluate(body, a, b) * like).sum()

    forward = dot("Forward", x, kernel, y)
    assert forward == dot("BackwardInput", y, kernel, x) == dot("BackwardFilter", x, y, kernel) != 0


def test_reduced_precision_rounds_overflows_and_flushes() -> None:
    line = "ROOT %y = f32[4]{0} reduce-precision(%x), exponent_bits=5, mantissa_bits=10"
    got = evaluate(f"%x = f32[4]{{0}} parameter(0)\n{line}", np.float32([2049, 65504, 7e4, 1e-5]))
    assert got.tolist() == [2048, 65504, np.inf, 0]


def test_narrowing_to_bf16_rounds_once_to_nearest_even() -> None:
    x = np.array([257, 259, 257 + 2.0**-30, -259 + 2.0**-30, 1e39, 1e-60])
    with np.errstate(all="ignore"):
        assert converted(x, "bf16").tolist() == [256, 260, 258, -258, np.inf, 0]


@pytest.mark.parametrize(
    "line",
    [
        "f32[2]{0} real(%x)",
        'f32[2]{0} custom-call(%x), custom_call_target="unknown"',
        "f32[2]{0} constant({...})",
        "f32[2]{0:T(8)} copy(%x)",
        "c64[2]{0} convert(%x)",
    ],
)
def test_what_is_not_understood_is_never_guessed(line: str) -> None:
    with pytest.raises(CannotEvaluate):
        evaluate(f"%x = f32[2]{{0}} parameter(0)\nROOT %y = {line}", np.ones(2, np.float32))


SUBTRACT = """
%subtract () {
  %a = s32[] parameter(0)
  %b = s32[] parameter(1)
  ROOT %c = s32[] subtract(%b, %a)
}"""


def scattered(places: Array) -> Array:
    body = f"""%x = s32[3] parameter(0)
  %at = s32[{len(places)}] parameter(1)
  %new = s32[{len(places)}] iota(), iota_dimension=0
  ROOT %y = s32[3] scatter(%x, %at, %new), update_window_dims={{}}, inserted_window_dims={{0}}, """
    body += "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=%subtract"
    return evaluate(body, np.int32([10, 20, 30]), places.astype(np.int32), before=SUBTRACT)


def test_an_element_takes_its_updates_in_order() -> None:
    assert scattered(np.array([2, 0, 7, 2, 2, -1])).tolist() == [1 - 10, 20, 4 - (3 - (0 - 30))]


def test_work_that_would_look_like_a_fault_of_the_compiler_is_not_begun() -> None:
    with pytest.raises(CannotEvaluate, match="too many updates"):
        scattered(np.zeros(40_000))
    body = """%x = s32[8192] parameter(0)
  %zero = s32[] constant(0)
  ROOT %y = s32[8192] reduce-window(%x, %zero), window={size=8192 pad=8191_0}, to_apply=%subtract"""
    with pytest.raises(CannotEvaluate, match="too large"):
        evaluate(body, np.ones(8192, np.int32), before=SUBTRACT)


def lowered_text(number: int) -> str:
    return str(probe("lowered").lower(lambda x: -x, [number]).as_text())


def test_a_script_may_give_a_plain_number_as_an_argument(child: Child) -> None:
    assert "stablehlo.negate" in child(lowered_text, 11)
