"""`check`, `minimize` and `--seeds` on a user's modules, and the same from Python."""

import json
import runpy
from pathlib import Path

import pytest

import homonym as api
from command import answer, homonym
from homonym.importing.reading import read
from homonym.importing.sources import sources
from homonym.targets.registry import TARGETS
from support import PLANTS, needs, runner_with

pytestmark = needs("jax")
MODELS = Path(__file__).with_name("models.py")
DROPPED_TERM = PLANTS / "jax" / "dropped_term.py"
LIT = """\ufeff// RUN: some-opt %s -split-input-file | FileCheck %s
// CHECK-LABEL: @scaled
func.func @scaled(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense<3.0> : tensor<4xf32>
  %0 = stablehlo.multiply %x, %c : tensor<4xf32>  // CHECK: multiply
  return %0 : tensor<4xf32>
}
// -----
func.func @root(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.cbrt %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
""".replace("\n", "\r\n")
TWINS = """HloModule m
left { p = f32[4,4] parameter(0)  n = f32[4,4] negate(p)
  ROOT d = f32[4,4] dot(n, p), lhs_contracting_dims={1}, rhs_contracting_dims={0} }
right { p = f32[4,4] parameter(0)  n = f32[4,4] negate(p)
  ROOT d = f32[4,4] dot(n, p), lhs_contracting_dims={1}, rhs_contracting_dims={0} }
ENTRY e {
  x = f32[4,4] parameter(0)
  y = f32[4,4] custom-call(x), custom_call_target="__cudnn$fusion", called_computations={left}
  a = f32[4,4] abs(y)
  ROOT z = f32[4,4] custom-call(a), custom_call_target="__cudnn$fusion", called_computations={right}
}
"""
# Only a module that is compiled as it was written has this constant: JAX would broadcast a scalar.
MISREADS_A_SPLAT = """
from jaxlib.mlir import ir
from jax._src.interpreters import mlir

merge = mlir.merge_mlir_modules
mlir.merge_mlir_modules = lambda outer, name, module, *rest, **more: merge(
    outer, name, ir.Module.parse(str(module).replace("dense<3.0", "dense<4.0")), *rest, **more
)
"""


def typed(types):
    return [word for type_ in types for word in ("--arg", type_)]


def test_each_part_of_a_lit_test_is_accounted_for(tmp_path):
    (tmp_path / "t.mlir").write_text(LIT, newline="")
    status, summary = answer("check", "t.mlir", "--target", "jax", "--jobs", 1, cwd=tmp_path)
    assert (status, summary["findings"]) == (3, [])
    assert summary["unchecked"] == ["t.mlir part 2: cannot evaluate cbrt"]
    assert summary["modules"][0]["outputs"] == ["output 0, float32[4], is checked exactly"]


@pytest.mark.slow
def test_the_module_is_compiled_as_it_was_written(tmp_path):
    (tmp_path / "t.mlir").write_text(LIT.partition("// -----")[0])
    (tmp_path / "fault.py").write_text(MISREADS_A_SPLAT)
    flags = ("--preload", "fault.py", "--jobs", 1)
    status, summary = answer("check", "t.mlir", "--target", "jax", *flags, cwd=tmp_path)
    (finding,) = summary["findings"]
    assert (status, finding["kind"]) == (1, "wrong-result")
    assert "stablehlo.multiply" in (tmp_path / finding["path"] / "repro.py").read_text()
    assert homonym("replay", finding["path"], *flags, cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["none.hlo"], "no such file"),
        (["empty.mlir"], "is empty"),
        (["bad.mlir"], "line 3"),
        ([MODELS], "name the function"),
        ([f"{MODELS}:projection", "--arg", "f32(2)"], "not a type"),
        ([f"{MODELS}:projection", "--arg", "f32[2]"], "tracing it with 1 --arg raised TypeError"),
    ],
)
def test_bad_input_is_named(words, cause, tmp_path):
    (tmp_path / "empty.mlir").write_text("// RUN: nothing\n")
    (tmp_path / "bad.mlir").write_text("// A\n// -----\nfunc.func @f( {\n")
    run = homonym("check", *words, "--target", "jax", "--jobs", 1, cwd=tmp_path)
    assert (run.returncode, cause in run.stderr) == (2, True), run.stderr
    assert not (tmp_path / "homonym-out").exists()


@pytest.mark.parametrize("model", ["transformer", "convnet"])
@pytest.mark.slow
def test_a_training_step_is_bounded_and_a_dropped_term_leaves_its_bounds(model, runner):
    types = runpy.run_path(str(MODELS))[model.upper()]
    (module,) = read(runner, TARGETS["jax"], sources([f"{MODELS}:{model}_step"], types))
    assert (module.obstacle, module.changes) == ("", ())
    assert runner.run(module.cases[0]).verdicts == []
    with runner_with("jax/dropped_term") as planted:
        assert {v.kind for v in planted.run(module.cases[-1]).verdicts} == {"wrong-result"}


@pytest.mark.slow
def test_a_projection_has_its_known_cause_and_the_flags_that_it_needs(tmp_path, runner):
    require_the_bugs_of_jax_0_10(runner)
    types = typed(["f32[16,64]", "float32[64, 32]", "f32[32]"])
    words = ("check", f"{MODELS}:projection", *types, "--target", "jax-cudnn", "--jobs", 1)
    run = homonym(*words, cwd=tmp_path)
    assert run.returncode == 1
    for said in ("xla#46110", "cublas-gemm-rewriter", "xla_gpu_enable_triton_gemm=False"):
        assert said in run.stdout
    assert "passes with default flags" in run.stdout


@pytest.mark.slow
def test_two_equal_fusions_are_reduced_together(tmp_path, runner):
    require_the_bugs_of_jax_0_10(runner)
    (tmp_path / "m.hlo").write_text(TWINS)
    status, summary = answer("minimize", "m.hlo", "--target", "jax-cudnn", cwd=tmp_path)
    (finding,) = summary["findings"]
    assert (status, finding["known"]) == (1, "xla#48147")
    items = json.loads((tmp_path / finding["path"] / "case.json").read_text())["program"][0][
        "items"
    ]
    assert [[n["op"] for n in f["body"]] for f in items] == [["matmul"], ["matmul"], ["call"] * 2]


def require_the_bugs_of_jax_0_10(runner):
    found = runner.describe(TARGETS["jax-cudnn"])
    if (found.version, found.depth) != ("0.10.2", "compiled"):
        pytest.skip("needs jax 0.10.2 with its CUDA plugin")


@pytest.mark.slow
def test_a_mutant_of_a_seed_finds_what_the_seed_does_not(tmp_path):
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds" / "t.mlir").write_text(LIT)
    plant = ("--preload", PLANTS / "jax" / "swapped_subtraction.py")
    words = ("fuzz", "jax", "--seeds", "seeds", "--seed", 1, "--jobs", 1, *plant)
    assert answer(*words, "--cases", 2, cwd=tmp_path)[0] == 0
    status, summary = answer(*words, "--cases", 30, cwd=tmp_path)
    assert (status, [f["kind"] for f in summary["findings"]]) == (1, ["wrong-result"])


def test_one_call_checks_a_function_on_a_tree_of_arguments():
    import jax
    import numpy as np

    def layer(weights, x):
        return {"y": jax.nn.relu(x @ weights["w"] + weights["b"])}

    weights, x = {"w": np.eye(3, dtype="f4") / 3, "b": 0.5}, np.ones((2, 3), "f4")
    assert api.check_function(layer, weights, x) == []
    (failure,) = api.check_function(layer, weights, x, preload=DROPPED_TERM)
    assert failure.kind == "wrong-result"
    with pytest.raises(api.CannotCheck, match="cbrt"):
        api.check_function(jax.numpy.cbrt, x)
