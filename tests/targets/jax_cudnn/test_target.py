from collections import defaultdict
from dataclasses import replace as replace_field

import pytest
from msgspec.structs import replace

from homonym.case.model import Call, Process, Tensor
from homonym.corpus.folders import SHIPPED
from homonym.programs.files import load
from homonym.programs.kinds import program_of
from homonym.programs.stream import Stream
from homonym.run.probing import Probing
from homonym.run.runner import Outcome, Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.interface import Conditions
from homonym.targets.registry import TARGETS
from homonym.triage.blame import applicable
from homonym.triage.examine import examine
from homonym.triage.shrink import shrink
from homonym_oracles.evidence import Counted, Raised, Reached
from homonym_oracles.verdict import Verdict
from support import PLANTS, case_of, define, drawing, matrix, needs, newest, run_script, runner_with

pytestmark = needs("jax")
TARGET = TARGETS["jax-cudnn"]
CALL = {"callees": ("f1",)}


def layer(id_="f1", op="add"):
    return define(id_, "xyz", ("matmul", "x y"), (op, "t1 z"), kind="fused")


def model(*lines, layers=None, shape=(16, 16), dtype="float32", options=()):
    entry = define("f9", "xyz", *lines, name="model", options=options)
    patterns = ((1.0, -1.0, 0.0), (1.0, 0.0, 0.0, -1.0, 0.0), (2.0, 1.0, -3.0))
    args = tuple(matrix(*shape, dtype=dtype, data=data) for data in patterns)
    return case_of([*(layers or [layer()]), entry], Call("f9", args), target="jax-cudnn")


def two_layers(**fields):
    lines = ("call", "x y z", CALL), ("call", "t1 y z", {"callees": ("f2",)})
    return model(*lines, layers=[layer(), layer("f2", "mul")], **fields)


def require(runner, *depths, before=(99,)):
    found = runner.describe(TARGET)
    if found.depth not in depths:
        pytest.skip(f"needs depth {' or '.join(depths)}. {found.deeper}")
    if tuple(map(int, found.version.split(".")[:3])) >= before:
        pytest.skip(f"jax {found.version} has the fix")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("options", [(), ("triton",), ("cublaslt",)], ids=str)
def test_each_back_end_is_bit_exact(runner, dtype, options):
    outcome = runner.run(two_layers(dtype=dtype, options=options))
    counts = outcome.counts()
    assert (outcome.verdicts, counts["calls_bit_exact"], counts["fusions_requested"]) == ([], 1, 2)


@pytest.mark.slow
def test_a_layer_applied_twice_is_minimized_to_two_fusions(runner):
    require(runner, "compiled", "graph", "device", before=(0, 11, 2))
    case = model(("call", "x y z", CALL), ("call", "t1 y z", CALL), ("neg", "t2"))
    (suspect,) = examine(runner, case).suspects
    finding = shrink(runner, suspect).result
    assert (finding.kind, finding.entry.known) == ("rejected", "xla#48147")
    assert len(finding.case.functions["f2"].body) == 2
    assert "__cudnn$fusion" in finding.attachments["repro.hlo"]


def test_another_verifier_error_is_told_apart_by_its_patch(runner):
    require(runner, "compiled", "graph", "device", before=(0, 11, 2))
    case = model(("call", "x y z", CALL), ("transpose", "t1", {"ints": (1, 0)}))
    (suspect,) = examine(runner, case).suspects
    assert (suspect.verdict.kind, suspect.cause) == ("rejected", "xla-fusion-layout")


def test_a_scale_folded_over_a_bias_is_a_wrong_result(runner):
    require(runner, "compiled", before=(0, 11))
    three = {"value": Tensor("float32", (3.0,))}
    function = define(
        "f1", "xy", ("matmul", "x x"), ("add", "t1 y"), ("const", "", three), ("mul", "t2 t3")
    )
    case = case_of([function], Call("f1", (matrix(2, 2), matrix(2))), target="jax-cudnn")
    (suspect,) = examine(runner, case).suspects
    assert (suspect.verdict.kind, suspect.cause) == ("wrong-result", "xla-scale-over-bias")


def test_a_strided_slice_of_a_slice_aborts_a_triton_gemm(runner):
    require(runner, "compiled", "graph", before=(0, 12))
    lines = ("slice", "x", {"ints": (0, 0, 4, 1)}), ("slice", "t1", {"ints": (0, 0, 0, 2)})
    function = define("f1", "xy", *lines, ("matmul", "t2 y"), options=("triton",))
    case = case_of([function], Call("f1", (matrix(8, 4), matrix(4, 4))), target="jax-cudnn")
    (suspect,) = examine(runner, case).suspects
    assert (suspect.verdict.kind, suspect.cause) == ("crash", "xla-triton-stride-abort")


def patches_for(case, kind, tally, count):
    evidence = [Counted(tally, count, process=0, step=1), Raised("E", "", False, process=0, step=1)]
    outcome = Outcome(program_of(case), evidence, [], False, depth="device")
    return [patch.name for patch in applicable(Verdict(kind, 0, 1, "", ""), outcome)]


def test_cudnn_is_blamed_only_for_what_its_graphs_computed():
    lines = ("slice", "x", {"ints": (0, 0, 0, 2)}), ("matmul", "t1 y")
    case = model(("call", "x y z", CALL), layers=[define("f1", "xyz", *lines, kind="fused")])
    for graphs in (0, 1):
        tried = patches_for(case, "wrong-result", "cudnn_graphs_evaluated", graphs)
        assert ("unfuse-strides" in tried) == bool(graphs)


def test_generated_modules_hold_fusions_of_one_name_and_type_with_different_bodies():
    def has_lookalikes(case):
        bodies = defaultdict(set)
        for _, instance, args in TARGET.interpret(case).invocations:
            if instance.function.kind == "fused":
                types = tuple((arg.dtype, arg.shape) for arg in args)
                bodies[instance.function.name, types].add(instance.function.body)
        return any(len(alike) > 1 for alike in bodies.values())

    stream = Stream(drawing("jax-cudnn", "tensors"), seed=1)
    assert 2 <= sum(has_lookalikes(stream.case(index)) for index in range(12)) < 12


def test_where_a_rule_is_broken_a_refusal_is_no_finding(runner):
    dots = define("f1", "xyz", ("matmul", "x y"), ("matmul", "t1 z"), kind="fused")
    outcome = runner.run(model(("call", "x y z", CALL), layers=[dots]))
    assert {verdict.kind for verdict in outcome.verdicts} <= {"crash"}
    assert (outcome.counts()["cases_that_break_a_rule"], outcome.counts()["calls"]) == (1, 0)


def test_a_fusion_bound_to_the_wrong_body_is_caught_at_any_depth(tmp_path):
    with runner_with("jax_cudnn/wrong_fusion_body", seconds=120) as planted:
        case = replace(two_layers(), patches=("no-deduplication",))
        (verdict,) = planted.run(case).verdicts
        assert verdict.kind == "wrong-result"
        for depth in {"lowered", planted.describe(TARGET).depth}:
            under = Conditions("A title", planted.toolchain.preload, 60, 4096, depth)
            source = TARGET.reproducer(case, TARGET.interpret(case), verdict, under)
            assert run_script(source, tmp_path) == 1
            assert run_script(source.replace("import preload", ""), tmp_path) == 0


def test_a_missing_plugin_lowers_the_depth_and_says_how_to_raise_it():
    hide = "import sys\nsys.modules['jax_plugins'] = None\n"
    with Runner(Toolchain(preload=hide), Limits(120)) as runner:
        found = runner.describe(TARGET)
        assert found.depth == "lowered"
        assert "pip install" in found.deeper
        assert "jax-cuda13-plugin" in found.deeper
        assert runner.run(two_layers()).counts()["calls_bit_exact"] == 1


def test_a_slice_is_blamed_for_a_failure_only_where_cudnn_was_to_run_it():
    case = load(SHIPPED / "failing/cudnn-slice-null-pointer.json")
    for count in (0, 1):
        tried = patches_for(case, "rejected", "fusions_run_by_cudnn", count)
        assert ("unfuse-slices" in tried) == bool(count)
    cured = replace(case, patches=("unfuse-slices",))
    assert "@cudnn_fusion" not in TARGET.render(cured, TARGET.interpret(cured), "device").main


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_cudnn_runs_both_fusions_on_the_gpu_in_each_of_two_forks(runner, dtype):
    require(runner, "device")
    for _ in range(2):
        outcome = runner.run(two_layers(dtype=dtype))
        assert (outcome.verdicts, outcome.refusal) == ([], None)
        assert outcome.counts()["fusions_run_by_cudnn"] == 2


def test_a_narrow_accumulator_shows_without_a_gpu(runner):
    total = define("f1", "x", ("sum", "x", {"ints": (0,)}))
    case = case_of([total], Call("f1", (matrix(64, data=(255.0, 3.0)),)), target="jax-cudnn")
    assert runner.run(case).verdicts == []
    with runner_with("jax_cudnn/narrow_reducer", seconds=120) as planted:
        assert [verdict.kind for verdict in planted.run(case).verdicts] == ["wrong-result"]


@pytest.mark.newest
@pytest.mark.parametrize(
    ("plant", "kind"), [("narrow_graph", "wrong-result"), ("late_check", "rejected")]
)
def test_a_fault_at_depth_graph_is_caught(plant, kind):
    # In bfloat16, 256 + 1 is 256. Each product is exact, so no licence covers the lost ones.
    ones = matrix(32, 32, dtype="bfloat16", data=(1.0,))
    args = (matrix(32, 32, dtype="bfloat16", data=(256.0, *[1.0] * 31)), ones, ones)
    case = model(("call", "x y z", CALL), dtype="bfloat16")
    case = replace(case, history=Process((Call("f9", args),)))
    preload = (PLANTS / f"jax_cudnn/{plant}.py").read_text()
    with Runner(replace_field(newest(), preload=preload), Limits(120)) as planted:
        outcome = planted.run(case)
    assert (outcome.depth, [verdict.kind for verdict in outcome.verdicts]) == ("graph", [kind])


@pytest.mark.newest
def test_depth_graph_also_checks_the_end_of_the_pipeline():
    with Runner(newest(), Limits(120)) as runner:
        outcome = runner.run(two_layers(), probing=Probing(measures=True))
        assert (outcome.verdicts, outcome.counts()["cudnn_graphs_evaluated"]) == ([], 2)
        assert runner.runs == 2
        assert any(isinstance(event, Reached) and event.lines for event in outcome.evidence)
