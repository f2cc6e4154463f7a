"""The `mlir-gpu` target against the real tools."""

import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from msgspec.structs import replace

from homonym.case.model import Call, Case, Function, Module, Node, Process, Tensor
from homonym.errors import BadInput, CannotCheck, HarnessError
from homonym.programs.stream import Stream
from homonym.run.runner import Runner
from homonym.run.selftest import selftest
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.interface import Conditions
from homonym.targets.mlir_gpu import render
from homonym.targets.mlir_gpu.lit import candidates
from homonym.targets.mlir_gpu.probe.ir import parse
from homonym.targets.mlir_gpu.renaming import patched
from homonym.targets.registry import TARGETS
from homonym.triage.blame import blame
from homonym.triage.shrink import shrink
from homonym_corpus.catalogue import catalogue
from homonym_oracles.verdict import Verdict
from support import PLANTS, run_script

TARGET = TARGETS["mlir-gpu"]
OPT = "mlir-opt-22"
FILECHECK = shutil.which("FileCheck-22") or shutil.which("FileCheck")

pytestmark = pytest.mark.skipif(
    not (shutil.which(OPT) and FILECHECK), reason="apt install mlir-22-tools llvm-22-tools"
)


def minus(id_, name, number, callee=None, **fields):
    """x - number, passed through `callee` if there is one."""
    body = [Node("t1", "const", value=Tensor("int32", (number,))), Node("t2", "sub", ("x", "t1"))]
    body += [Node("t3", "call", ("t2",), (callee,))] * bool(callee)
    return Function(id_, name, ("x",), tuple(body), (body[-1].id,), **{"kind": "plain", **fields})


def kernel(id_="k1", number=1, callee=None, *options, scope=""):
    return minus(id_, "k", number, callee, kind="kernel", options=options, scope=scope)


def program(*functions, host="f", settings=(), **fields):
    """A host function that launches each kernel in turn."""
    body, last = [], "x"
    for function in (function for function in functions if function.kind == "kernel"):
        body.append(Node(f"t{len(body)}", "vmap", (last,), (function.id,)))
        last = body[-1].id
    entry = Function("f1", host, ("x",), tuple(body), (last,), **fields)
    history = Process((Call("f1", (Tensor("int32", (50, 70), (2,)),)),), settings=settings)
    return Case(TARGET.name, (Module("main", (*functions, entry)),), history)


def calling(name, *options):
    return program(minus("h1", name, 5), kernel("k1", 1, "h1", *options))


def reader(n, name, *options, scope=""):
    """A constant, and a kernel that returns its second item."""
    table = Node("t", "const", value=Tensor("int32", (3, 3 + n), (2,)))
    body = (Node("t1", "call", callees=(f"c{n}",)), Node("t2", "item", ("t1",), ints=(1,)))
    return (
        Function(f"c{n}", name, (), (table,), ("t",), kind="constant"),
        Function(f"k{n}", "k", ("x",), body, ("t2",), kind="kernel", options=options, scope=scope),
    )


def reading(name):
    return program(*reader(1, name))


def sharing(name):
    return program(
        minus("h1", name, 9),
        minus("h2", "h", 5),
        kernel("k1", 1, "h1", "existing-module", scope="m"),
        kernel("k2", 2, "h2", "chosen-module", scope="m"),
    )


def two_launches(*settings):
    return program(kernel("k1", 1), kernel("k2", 2), settings=settings)


def runner_for(opt, **limits):
    return Runner(Toolchain.select(opt=str(opt)), Limits(**limits))


@pytest.fixture(scope="module")
def runner():
    with runner_for(OPT) as runner:
        yield runner


def files(runner, case, verdict, seconds=60):
    depth, opt = runner.describe(TARGET).depth, runner.toolchain.opt
    arguments = (
        case,
        TARGET.interpret(case),
        verdict,
        Conditions("A bug", None, seconds, 4096, depth, opt),
    )
    return TARGET.reproducer(*arguments), TARGET.attachments(*arguments)["repro.mlir"]


def lit_complaint(text, folder):
    """What the first RUN line to fail says, or None. As under lit, any part of a pipe may fail."""
    (folder / "repro.mlir").write_text(text)
    words = {"%python": sys.executable, "%S": ".", "%s": "repro.mlir", "%t": "output"}
    for line in (line for line in text.splitlines() if line.startswith("// RUN: ")):
        command = line.removeprefix("// RUN: ").replace("FileCheck", FILECHECK)
        for word, meaning in words.items():
            command = command.replace(word, meaning)
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(shell, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            return f"{command}\n{done.stderr}"
    return None


REAL_BUGS = {
    "callee": (calling("f_kernel"), "rejected", "callee-named-like-kernel"),
    "global": (reading("f_kernel"), "rejected", "callee-named-like-kernel"),
    "capture": (sharing("h"), "wrong-result", "shared-module-capture"),
    "captured global": (
        program(
            *reader(1, "c", "existing-module", scope="m"),
            *reader(2, "c", "chosen-module", scope="m"),
        ),
        "wrong-result",
        "shared-module-capture",
    ),
    "nested": (program(kernel(), options=("nested",), scope="m"), "rejected", "nested-module"),
    "function": (calling("f_kernel_module"), "rejected", "host-global-by-name"),
    "handle": (reading("f_kernel_module"), "wrong-result", "host-global-by-name"),
    "dash": (program(kernel(), host="a-b"), "crash", "ptx-identifier"),
    "dot": (program(kernel(), host="a.b"), "rejected", "ptx-identifier"),
    "workgroup": (calling("__wg_f_kernel_0", "workgroup"), "rejected", "workgroup-global"),
    "wrapper": (
        program(minus("h1", "h", 5), minus("h2", "_mlir_ciface_h", 7, "h1"), kernel("k1", 1, "h2")),
        "rejected",
        "c-wrapper",
    ),
}


@pytest.mark.parametrize("name", REAL_BUGS)
def test_a_real_bug_is_blamed_and_both_reproducers_show_it(name, runner, tmp_path):
    case, kind, cause = REAL_BUGS[name]
    if name == "dot" and runner.describe(TARGET).depth != "cubin":
        pytest.skip("pip install nvidia-cuda-nvcc")
    (suspect,) = blame(runner, runner.run(case))
    assert (suspect.verdict.kind, suspect.cause) == (kind, f"mlir-gpu-{cause}")
    script, lit = files(runner, case, suspect.verdict)
    assert run_script(script, tmp_path) == 1
    assert "repro.py" not in lit
    assert lit_complaint(lit, tmp_path)
    if kind == "wrong-result" or name == "nested":
        patch = catalogue()[suspect.cause].patch
        cured = replace(case, patches=(patch,))
        script, lit = files(runner, cured, suspect.verdict)
        assert run_script(script, tmp_path) == 0
        assert lit_complaint(lit, tmp_path) is None
        assert lit_complaint(lit.replace("gpu-kernel-outlining", "cse"), tmp_path)


@pytest.mark.parametrize(
    ("plant", "case", "kinds"),
    [
        ("second_outlining", two_launches("outline-twice"), {"wrong-result"}),
        ("threaded", program(kernel(), settings=("threaded",)), {"wrong-result"}),
        ("first_module", two_launches(), {"wrong-result", "misbound"}),
        ("first_binary", two_launches(), {"wrong-result", "misbound"}),
        ("spare_symbol", program(kernel()), {"misbound"}),
        ("renamed_entry", program(kernel()), {"rejected"}),
        ("hang", program(kernel()), {"hang"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_fault_is_seen_and_not_taken_for_a_known_bug(plant, case, kinds, tmp_path):
    with runner_for(PLANTS / "mlir_gpu" / plant, seconds=1 if plant == "hang" else 60) as runner:
        if plant == "renamed_entry" and runner.describe(TARGET).depth != "cubin":
            pytest.skip("pip install nvidia-cuda-nvcc")
        outcome = runner.run(case)
        assert {verdict.kind for verdict in outcome.verdicts} == kinds
        assert [suspect.cause for suspect in blame(runner, outcome)] == [None]
        script, _ = files(runner, case, outcome.verdicts[-1], seconds=1)
    assert run_script(script, tmp_path) == 1
    if plant != "hang":
        assert subprocess.call([sys.executable, "repro.py", OPT], cwd=tmp_path) == 0
    if plant == "spare_symbol":
        assert subprocess.call([sys.executable, "repro.py", "absent"], cwd=tmp_path) == 2


def test_generated_cases_pass_and_so_do_their_check_lines(runner, tmp_path):
    stream, verdict = Stream(TARGET, seed=3), Verdict("wrong-result", 0, 1, "", "", index=(0,))
    for index in range(3):
        case = replace(stream.case(index), patches=tuple(sorted(TARGET.patch_names)))
        outcome = runner.run(case)
        assert not outcome.verdicts
        assert outcome.counts()["calls_bit_exact"] == len(case.steps) - 1
        script, lit = files(runner, case, verdict)
        (tmp_path / "repro.py").write_text(script)
        assert lit_complaint(lit, tmp_path) is None
        assert_each_possible_test_passes(runner, case, tmp_path)


def assert_each_possible_test_passes(runner, case, folder):
    under = Conditions("A bug", None, 60, 4096, "ptx", runner.toolchain.opt)
    source = TARGET.listing(case, TARGET.interpret(case))
    for test in candidates(patched(case), parse(source), under):
        assert lit_complaint(test.text("A bug", source), folder) is None


def test_a_lit_test_of_a_wrong_result_passes_once_the_outliner_is_right(runner, tmp_path):
    case = two_launches("outline-twice")
    with runner_for(PLANTS / "mlir_gpu/second_outlining") as planted:
        _, lit = files(planted, case, planted.run(case).verdicts[0])
    assert "arith.sub" in lit.splitlines()[-1]
    assert lit_complaint(lit, tmp_path)
    fixed = lit.replace(str(PLANTS / "mlir_gpu/second_outlining"), OPT)
    assert lit_complaint(fixed, tmp_path) is None


def test_a_script_cannot_tell_with_a_tool_that_lacks_its_pass(runner, tmp_path):
    case = calling("f_kernel")
    script, _ = files(runner, case, runner.run(case).verdicts[0])
    assert run_script(script, tmp_path) == 1
    lacking = tmp_path / "lacking-opt"
    lacking.write_text(f'#!/usr/bin/env bash\nexec {OPT} "${{@//gpu-kernel/absent}}"\n')
    lacking.chmod(0o755)
    assert subprocess.call([sys.executable, "repro.py", lacking], cwd=tmp_path) == 2


def test_generated_modules_pass_the_verifier():
    stream = Stream(TARGET, seed=4)
    cases = [stream.case(index) for index in range(100)]
    text = "// -----\n".join(render.module(case, TARGET.interpret(case)) for case in cases)
    done = subprocess.run([OPT, "--split-input-file"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    options = {o for case in cases for f in case.functions.values() for o in f.options}
    assert options == {option for group in TARGET.profile.options for option in group}


def test_an_invalid_module_is_a_harness_error(runner, monkeypatch):
    monkeypatch.setattr(render, "module", lambda *_: "module { nonsense }")
    with pytest.raises(HarnessError, match="invalid module"):
        runner.run(program(kernel()))


def test_minimizing_respells_names_that_depend_on_each_other(runner):
    case = program(minus("h1", "layer_kernel", 5), kernel("k1", 1, "h1", "blocks"), host="layer")
    (suspect,) = blame(runner, runner.run(case))
    functions = shrink(runner, suspect).result.case.functions.values()
    assert {f.name for f in functions if f.kind != "kernel"} == {"f", "f_kernel"}
    assert not any(function.options for function in functions)


def test_names_stay_text(runner, tmp_path):
    name = "a\"'{{[[ CHECK: x RUN: %s $(false) @b é"
    case = program(kernel("k1", 1, None, "named"), host=name)
    assert not runner.run(case).verdicts
    verdict = Verdict("wrong-result", 0, 1, "", "", index=(0,))
    script, lit = files(runner, case, verdict)
    assert run_script(script, tmp_path) == 0
    assert lit_complaint(lit, tmp_path) is None


@pytest.mark.parametrize(
    ("case", "cause"),
    [(calling("f"), "defines 'f' twice"), (calling("mgpuLaunchKernel"), "is reserved")],
)
def test_a_case_with_no_valid_module_is_refused(case, cause):
    with pytest.raises(BadInput, match=cause):
        TARGET.interpret(case)


@pytest.mark.skipif(not shutil.which("mlir-opt-19"), reason="apt install mlir-19-tools")
def test_version_19_has_other_names_and_no_explicit_ones():
    with runner_for("mlir-opt-19") as runner:
        assert runner.describe(TARGET).version.startswith("19.")
        (suspect,) = blame(runner, runner.run(reading("f_kernel_bin_cst")))
        assert suspect.cause == "mlir-gpu-host-global-by-name"
        assert "cannot name its module" in runner.run(sharing("other")).refusal


def test_missing_tools_are_named_with_their_install_commands(monkeypatch, tmp_path):
    """In an interpreter that has only NumPy and llvmlite, and with a PATH of its own."""
    for name in ("numpy", "llvmlite"):
        for folder in Path(find_spec(name).origin).parents[1].glob(f"{name}*"):
            (tmp_path / folder.name).symlink_to(folder)
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -S "$@"\n')
    python.chmod(0o755)
    tools = [Path(shutil.which(name)) for name in (OPT, "mlir-translate-22")]
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    toolchain = Toolchain.select(python)
    with Runner(toolchain, Limits()) as runner, pytest.raises(CannotCheck, match="apt install"):
        runner.describe(TARGET)
    for tool in tools:
        (tmp_path / tool.name).symlink_to(tool)
    with Runner(toolchain, Limits()) as runner:
        description = runner.describe(TARGET)
        assert description.depth == "ptx"
        assert "nvidia-cuda-nvcc" in description.deeper
        assert selftest(runner, TARGET) == []
