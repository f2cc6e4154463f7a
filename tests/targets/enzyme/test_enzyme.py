import glob
import re
import shlex
import shutil
import subprocess

import pytest
from msgspec.structs import replace

from homonym.case.edit import rewrite
from homonym.case.model import Call, Function, Process
from homonym.errors import CannotCheck
from homonym.run.probing import Probing
from homonym.run.runner import Runner
from homonym.run.selftest import selftest
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.interface import Conditions
from homonym.targets.registry import TARGETS
from homonym.triage.blame import blame
from homonym_oracles.evidence import Reached
from support import case_of, define, matrix, needs, run_script, runner_with

pytestmark = needs("enzyme_ad")
TARGET = TARGETS["enzyme"]
FILECHECK = shutil.which("FileCheck") or max(glob.glob("/usr/lib/llvm-*/bin/FileCheck"), default="")
SQUARE = matrix(4, 4)


def calling(*functions, args=(SQUARE,)):
    return case_of(functions, Call(functions[-1].id, args), target="enzyme")


def fusions(*ops, id_="f9", **fields):
    lines, last = [], "x"
    for op in ops:
        lines += [("matmul", f"{last} x"), (op, f"x t{len(lines) + 1}")]
        last = f"t{len(lines)}"
    return define(id_, "x", *lines, **fields)


def call_of(id_, arg="x"):
    return "call", arg, {"callees": (id_,)}


def lookalikes(second="mul"):
    """The caller has the name g, so g becomes g_1, which the next function has."""
    first = define("f1", "x", ("add", "x x"), name="g")
    later = define("f2", "x", (second, "x x"), name="g_1")
    lines = call_of("f1"), call_of("f2", "t1")
    return calling(first, later, define("f9", "x", *lines, name="g", options=("name-taken",)))


def compiled_twice():
    first, second = fusions("add", id_="f1"), fusions("add", name="g")
    steps = Process((Call("f9", (SQUARE,)),), "fork"), Call("f1", (SQUARE,)), Call("f9", (SQUARE,))
    return case_of([first, second], *steps, target="enzyme")


def named_like_a_fusion(runner):
    """The name comes from a first compile, as it does in a campaign."""
    evidence = runner.run(calling(fusions("add"))).evidence
    name = next(e.symbol for e in evidence if getattr(e, "symbol", "main") != "main")
    user = define("f1", "x", ("neg", "x"), name=name)
    return calling(user, define("f9", "x", call_of("f1"), ("matmul", "t1 x"), ("add", "t2 x")))


def strided_slice():
    lines = ("matmul", "x y"), ("slice", "t1", {"ints": (0, 0, 0, 2)})
    return calling(
        define("f9", "xy", *lines, options=("optimizer",)), args=(matrix(3, 2), matrix(2))
    )


def causes(runner, case):
    return [(s.cause, s.verdict.kind) for s in blame(runner, runner.run(case))]


def files_of(runner, case, verdict, opt=None):
    """The reproducer and the lit test."""
    depth, preload = runner.describe(TARGET).depth, runner.toolchain.preload
    under = Conditions("A bug", preload, 60, 4096, depth, opt, lambda: runner.run(case).evidence)
    about = case, TARGET.interpret(case), verdict, under
    return TARGET.reproducer(*about), TARGET.attachments(*about).get("repro.mlir")


def lit_passes(test, tool, folder):
    if not FILECHECK:
        pytest.skip("needs FileCheck: apt-get install llvm")
    path = folder / "repro.mlir"
    path.write_text(test)
    flags = shlex.split(re.search(r"RUN: (.*) %s \| FileCheck %s", test)[1])[1:]
    output = subprocess.run([tool, *flags, path], capture_output=True).stdout
    check = subprocess.run([FILECHECK, "--allow-empty", path], input=output)
    assert check.returncode in (0, 1), "FileCheck cannot read the test"
    return check.returncode == 0


def test_the_selftest_passes(runner):
    assert selftest(runner, TARGET) == []


@pytest.mark.parametrize(
    "options", [("twice",), ("nested", "main-taken"), ("optimizer", "inliner", "name-taken")]
)
def test_each_route_keeps_the_results(runner, options):
    layer = fusions("sub", "sub", id_="f1", name='a"[[b')
    lines = call_of("f1"), ("grad", "t1", {"callees": ("f2",), "ints": (0,)})
    loss = define("f2", "x", ("matmul", "x x"), name="loss", kind="plain")
    case = calling(layer, loss, define("f9", "x", *lines, name=layer.name, options=options))
    outcome = runner.run(replace(case, patches=("unique-fusion-names",)))
    counts = outcome.counts()
    assert outcome.verdicts == []
    assert counts["modules_verified"] == counts["calls"] == 1
    assert counts["fusions_outlined"] >= 2


def test_the_three_symptoms_of_the_counters_have_one_cause(runner):
    cause = "enzyme-fusion-counters"
    assert causes(runner, calling(fusions("add", "mul"))) == [(cause, "rejected")]
    assert causes(runner, named_like_a_fusion(runner)) == [(cause, "rejected")]
    assert causes(runner, compiled_twice()) == [(cause, "unstable-name")]
    assert causes(runner, calling(fusions("add", "add"))) == []


def test_the_counters_are_one_cause_also_under_the_patch_for_renaming(runner):
    case = rewrite(compiled_twice(), Function, lambda f: replace(f, options=("main-taken",)))
    case = replace(case, patches=("own-names-taken",))
    assert causes(runner, case) == [("enzyme-fusion-counters", "unstable-name")]


def test_a_captured_name_is_a_wrong_result_and_a_misbinding(runner, tmp_path):
    case = lookalikes()
    assert causes(runner, case) == [("enzyme-rename-capture", "wrong-result")]
    misbound = next(v for v in runner.run(case).verdicts if v.kind == "misbound")
    script, lit = files_of(runner, case, misbound)
    assert run_script(script, tmp_path) == 1
    assert lit is None


def test_a_captured_entry_has_the_same_cause(runner):
    later = define("f1", "x", ("add", "x x"), name="main_1")
    first = define("f2", "x", ("neg", "x"), name="g")
    entry = define("f9", "x", call_of("f2"), call_of("f1", "t1"), options=("main-taken",))
    case = calling(later, first, entry)
    assert causes(runner, case) == [("enzyme-rename-capture", "wrong-result")]


def test_a_reproducer_exits_0_once_the_bug_is_gone(runner, tmp_path):
    case = lookalikes()
    verdict = runner.run(case).verdicts[0]
    assert run_script(files_of(runner, case, verdict)[0], tmp_path) == 1
    cured = replace(case, patches=("own-names-taken",))
    assert run_script(files_of(runner, cured, verdict)[0], tmp_path) == 0


def test_a_strided_slice_of_a_dot_is_told_apart(runner):
    assert causes(runner, strided_slice()) == [("enzyme-strided-slice-of-dot", "rejected")]


@pytest.mark.parametrize("case", [calling(fusions("add", "mul")), strided_slice()])
def test_a_lit_test_fails_only_while_the_bug_is_there(runner, case, opt_tool, tmp_path):
    _, lit = files_of(runner, case, runner.run(case).verdicts[0])
    assert not lit_passes(lit, opt_tool(), tmp_path)
    assert not lit_passes(lit, opt_tool("skips passes"), tmp_path)
    # The same checks, on a module that the pass gets right.
    sound = lit.replace("stablehlo.multiply", "stablehlo.add").replace("[0:3:2]", "[0:2]")
    assert lit_passes(sound, opt_tool(), tmp_path)


def test_a_lit_test_rules_out_the_one_wrong_line(opt_tool, tmp_path):
    case = calling(fusions("sub"))
    with runner_with("enzyme/swapped_fusion_operands", seconds=120) as planted:
        _, lit = files_of(planted, case, planted.run(case).verdicts[0])
    assert "// CHECK-NOT: stablehlo.subtract %0, %arg2 : " in lit
    assert lit_passes(lit, opt_tool(), tmp_path)
    assert not lit_passes(lit, opt_tool("skips passes"), tmp_path)


def test_a_lit_test_shows_names_that_depend_on_history(runner, opt_tool, tmp_path):
    _, lit = files_of(runner, compiled_twice(), runner.run(compiled_twice()).verdicts[0])
    assert not lit_passes(lit, opt_tool(), tmp_path)
    assert lit_passes(lit, opt_tool("numbers afresh"), tmp_path)


def test_the_output_goes_on_to_xla_gpu(runner):
    found = runner.describe(TARGET)
    if found.depth == "cpu":
        pytest.skip(found.deeper)
    case = calling(fusions("add", options=("gpu",)), args=(matrix(16, 16),))
    outcome = runner.run(replace(case, patches=("row-major-fusions", "opaque-scales")))
    assert (outcome.verdicts, outcome.refusal) == ([], None)
    assert outcome.counts()["modules_passed_to_xla_gpu"] == outcome.counts()["fusions_kept"] == 1
    assert outcome.program.depth_at(1, found.depth) == found.depth


def test_a_fused_product_with_a_vector_is_the_outliners_fault(runner):
    if runner.describe(TARGET).depth != "compiled":
        pytest.skip("needs depth compiled")
    entry = define("f9", "xy", ("matmul", "x y"), ("add", "t1 y"), options=("gpu",))
    case = calling(entry, args=(SQUARE, matrix(4)))
    assert causes(runner, case) == [("enzyme-unfusible-dot", "crash")]


def test_a_bias_across_a_slice_is_xlas_fault(runner):
    if runner.describe(TARGET).depth == "cpu":
        pytest.skip("needs depth compiled")
    lines = ("matmul", "x x"), ("add", "t1 x"), ("matmul", "t2 x")
    lines += ("slice", "t3", {"ints": (1, 7, 3, 3)}), ("add", "t4 y")
    case = calling(define("f9", "xy", *lines, options=("gpu",)), args=(matrix(16, 16), matrix(2)))
    assert causes(runner, case) == [("xla-bias-across-slice", "wrong-result")]


@pytest.mark.parametrize(
    ("plant", "case", "kind"),
    [
        ("swapped_fusion_operands", calling(fusions("sub")), "wrong-result"),
        ("pid_in_name", compiled_twice(), "unstable-name"),
        ("taken_names_ignored", lookalikes(), "collision"),
    ],
)
def test_a_planted_fault_is_not_taken_for_a_known_cause(plant, case, kind):
    with runner_with(f"enzyme/{plant}", seconds=120) as runner:
        assert causes(runner, case) == [(None, kind)]


def test_an_opt_tool_is_what_runs(runner, opt_tool, tmp_path):
    tool, case = opt_tool("subtracts"), calling(fusions("add"))
    with Runner(Toolchain.select(opt=tool), Limits(120)) as own:
        assert own.describe(TARGET).fingerprint != runner.describe(TARGET).fingerprint
        (verdict,) = own.run(case).verdicts
        script, lit = files_of(own, case, verdict, tool)
    assert verdict.kind == "wrong-result"
    assert "enzyme_ad" not in script
    assert run_script(script, tmp_path) == 1
    assert not lit_passes(lit, tool, tmp_path)
    assert lit_passes(lit, opt_tool(), tmp_path)


def test_a_tool_that_aborts_is_a_crash(opt_tool):
    with Runner(Toolchain.select(opt=opt_tool("aborts")), Limits(120)) as runner:
        assert causes(runner, calling(fusions("add"))) == [(None, "crash")]


def test_a_missing_compiler_gets_its_install_command(tmp_path):
    preload = tmp_path / "hide.py"
    preload.write_text("import sys\nsys.modules['jax'] = None\n")
    missing = pytest.raises(CannotCheck, match="pip install enzyme-ad")
    with Runner(Toolchain.select(preload=preload), Limits()) as runner, missing:
        runner.describe(TARGET)


def test_patterns_are_counted_in_a_module_of_several_functions():
    """MLIR verifies those on a pool of threads, and the count is made in a fork."""
    twice = define("f1", "x", ("neg", "x"), ("neg", "t1"), name="a")
    square = define("f2", "x", ("mul", "x x"), name="b")
    both = define("f9", "x", call_of("f1"), call_of("f2", "t1"), name="g", options=("optimizer",))
    with runner_with(seconds=120) as runner:  # It has met no pattern yet.
        outcome = runner.run(calling(twice, square, both), probing=Probing(measures=True))
    assert outcome.verdicts == []
    assert [event for event in outcome.evidence if isinstance(event, Reached)]
