"""report.md as an upstream maintainer reads it, and the terminal's summary."""

import re
import shlex
import subprocess
import sys
from importlib import resources

import pytest
from msgspec.structs import replace

from homonym.errors import CannotCheck
from homonym.programs.files import load
from homonym.programs.kinds import program_of
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets import ir
from homonym.targets.interface import Conditions
from homonym.targets.registry import TARGETS
from homonym.targets.switches import Guilt
from homonym.text import code, command_line, fenced
from homonym.triage.control import variants
from homonym.triage.finding import Finding
from homonym.triage.glance import standing
from homonym.triage.issue import Issue, compose
from homonym.triage.messages import gist
from homonym.triage.title import title
from homonym.triage.writeup import report
from homonym_corpus.catalogue import catalogue
from homonym_oracles.verdict import Verdict
from support import case_of, closure, division, fork, needs, run_script, runner_with, use

OWN_WORDS = re.compile(r"homonym|remed|depth|suspect|unexplained|oracle|/tmp/", re.IGNORECASE)
HLO = """HloModule m, entry_computation_layout={(f32[2]{0})->f32[2]{0}}

FileNames
1 "/home/someone/repro.py"

%unused (p: f32[]) -> f32[] {
  ROOT %p = f32[] parameter(0)
}

ENTRY %e (x: f32[2]) -> f32[2] {
  %x = f32[2]{0} parameter(0), sharding={replicated}, metadata={op_name="a}b"}
  %dead = f32[2]{0} negate(%x)
  ROOT %r = f32[2]{0} add(%x, %x), backend_config={"queue":"0","gemm":{"alpha":3,"beta":0}}
}
"""


def shipped(name):
    return load(resources.files("homonym_corpus") / "cases" / "failing" / f"{name}.json")


def finding(case=None, **fields):
    texts = dict.fromkeys(["expected", "actual", "shared_name", "history"], "")
    texts |= {"id": "id", "title": "A title", "patch": None, "kind": "wrong-result"}
    texts |= {"version": "1.0", "python": "3.11", "depth": "full", "reproducer": "pass\n"}
    return Finding(**{**texts, "case": case or division(), **fields})


def composed(runner, case):
    target, verdict = TARGETS[case.target], runner.run(case).verdicts[0]
    depth, name = runner.describe(target).depth, title(case, verdict, Guilt())
    under = Conditions(
        name, runner.toolchain.preload, 60, 4096, depth, None, lambda: runner.run(case).evidence
    )
    script = target.reproducer(case, target.interpret(case), verdict, under)
    issue = compose(runner, case, verdict, under)
    said = {"kind": verdict.kind, "expected": verdict.expected, "actual": verdict.actual}
    return finding(case, title=name, reproducer=script, issue=issue, step=verdict.step, **said)


def blocks(text):
    return re.findall(r"^```\w*\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def patched(program, diff):
    for old, new in re.findall(r"((?:^-.*\n)+)((?:^\+.*\n)*)", diff, re.MULTILINE):
        first, *others = (line[1:] for line in old.splitlines(keepends=True))
        for line in others:
            program = program.replace(line, "", 1)
        program = program.replace(first, re.sub(r"(?m)^\+", "", new), 1)
    return program


def test_an_unknown_bug_gets_a_title_a_program_that_fails_and_a_control(tmp_path):
    case = case_of([closure("sub")], *use("a", 1.0, 3.0))
    with runner_with("numba/swapped_subtraction") as runner:
        found = composed(runner, case)
        assert runner.runs <= 3
    text = report(found)
    assert text.startswith("# Wrong result from subtraction\n\nnumba 1.0, llvmlite 0.")
    assert not OWN_WORDS.search(text)
    program, control = blocks(text)
    assert control.splitlines() == ["-a = make(1.0)", "-a(3.0)", "+a = make(1)", "+a(3)"]
    assert run_script(program, tmp_path) == 1


@pytest.mark.parametrize(
    "name",
    [
        "mlir-gpu-callee-named-like-kernel",
        pytest.param("enzyme-fusion-counters", marks=needs("enzyme_ad")),
        pytest.param("xla-fusion-inner-transpose", marks=needs("jax_plugins")),
    ],
)
def test_the_command_of_a_report_fails_and_its_control_passes(name, tmp_path):
    with Runner(Toolchain(), Limits(120)) as runner:
        try:
            runner.describe(TARGETS[shipped(name).target])
        except CannotCheck as error:
            pytest.skip(str(error))
        text = report(composed(runner, shipped(name)))
    assert len(text.splitlines()) <= 50
    assert not OWN_WORDS.search(text)
    file, command = re.search(r"Save this as `(.*?)`, and run `(.*)`:", text).groups()
    program, message, control = blocks(text)

    def run(source):
        (tmp_path / file).write_text(source)
        words = [sys.executable if word == "python" else word for word in shlex.split(command)]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    failed = run(program)
    assert failed.returncode
    assert " ".join(message.split()[1:4]) in failed.stderr
    assert run(patched(program, control)).returncode == 0


def test_a_title_says_what_goes_wrong_and_where():
    crash = Verdict("crash", 0, 2, "", "the process died of signal 11 (Segmentation fault)")
    assert title(division(), crash, Guilt(("LLVM InstCombinePass",))) == (
        "Segmentation fault in division, caused by LLVM InstCombinePass"
    )
    case = case_of([closure(cached=True)], fork(*use("a", 3)))
    assert title(case, Verdict("rejected", 0, 2, "", "KeyError: 1"), Guilt(("dce",))) == (
        "KeyError from multiplication in a cached function across processes, caused by the pass dce"
    )


def test_a_guilty_pass_comes_with_its_diff_its_control_and_its_flags():
    guilt = Guilt(("algsimp",), ("algsimp",), HLO, HLO.replace("add(", "multiply("), "", ("a=1",))
    case = replace(division(), target="jax")
    text = report(finding(case, guilt=guilt, issue=Issue(off=guilt.off)))
    assert blocks(text)[1].splitlines() == [
        " ENTRY e {",
        "   x = f32[2]{0} parameter(0)",
        '-  ROOT r = f32[2]{0} add(x, x), backend_config={"gemm":{"alpha":3}}',
        '+  ROOT r = f32[2]{0} multiply(x, x), backend_config={"gemm":{"alpha":3}}',
        " }",
    ]
    assert "It works as it should with `xla_disable_hlo_passes=algsimp`." in text
    assert "It needs `a=1`, and does not fail with the defaults." in text


def test_a_cudnn_graph_is_shown_as_its_tensors():
    graph = '{"tensors": {"1": {"name": "x", "data_type": "FLOAT", "dim": [2], "stride": [4]}}}'
    assert ir.cudnn_tensors(graph) == ["x: FLOAT dim=[2] stride=[4]"]
    assert ir.cudnn_tensors(HLO) == []


def test_a_finding_with_a_long_script_and_no_issue_still_has_a_short_report():
    text = report(finding(reproducer="pass\n" * 500, failure_rate=0.031))
    assert len(text.splitlines()) <= 80
    assert "return x / k" in text
    assert "**Control:** None was tried. The program is not fully minimized." in text
    assert "about 3.1% of tries" in text


def test_a_message_loses_its_metadata_and_never_its_cause():
    quoted = f'%a = f32[] add(), metadata={{op_name="{"x" * 900}"}}, backend_config={{"a":1}}'
    assert gist(f"JaxRuntimeError: at /home/me/x.cc:1 {quoted}\nwrong layout") == (
        "JaxRuntimeError: at x.cc:1 %a = f32[] add() wrong layout"
    )
    assert gist(f"E: {'word ' * 500}the cause").endswith("the cause")


def test_the_terminal_says_only_what_helps():
    entry = catalogue()["xla-scale-over-bias"]
    assert standing(entry, "0.10.2") == "xla#46110 (fixed in 0.11.2; you have 0.10.2)"
    assert "yet it fails in 0.12.0" in standing(entry, "0.12.0")
    elsewhere = {"jax": "agrees with the reference"}
    quiet = finding(history="f(1); f(1)", elsewhere=elsewhere, actual="3.0 (float32 0x40400000)")
    assert dict(quiet.facts()) == {"cause": "A title", "got": "3.0"}
    assert "3% of tries" in dict(finding(failure_rate=0.03).facts())["how often"]


def test_a_cause_that_was_seen_on_a_gpu_is_not_said_never_to_have_run_on_one():
    case = replace(division(), target="jax-cudnn")
    assert "has not run on a GPU" in report(finding(case, depth="compiled"))
    confirmed = finding(case, id="xla-bias-across-slice", depth="compiled")
    assert "Confirmed on an H200" in report(confirmed)
    assert "not run on a GPU" not in report(confirmed) + str(confirmed.facts())


def test_text_stays_text_in_markdown_and_in_a_shell():
    assert fenced("```\n\x1b[0m") == ["````", "```", "\\x1b[0m", "````"]
    assert code("a`b\nc") == "`` a`b c ``"
    words = ["printf", "%s|", "a\nb", "\x1b[31m'\\", "c d", "\udcff"]
    line = command_line(words)
    assert line.isprintable()
    printed = subprocess.run(["bash", "-c", line], capture_output=True).stdout
    assert printed == b"a\nb|\x1b[31m'\\|c d|\xff|"


@pytest.mark.parametrize("root", ["external/xla/", "external/xla+/"])
def test_a_source_file_of_xla_keeps_its_path_in_that_repository(root):
    assert gist(f"RET_CHECK failure ({root}xla/service/hlo_verifier.cc:12) x") == (
        "RET_CHECK failure (xla/service/hlo_verifier.cc:12) x"
    )


def test_no_control_of_an_unstable_name_leaves_out_a_process():
    case = shipped("numba-record-name-counts")
    verdict = Verdict("unstable-name", 0, len(case.steps) - 1, "one name", "another")
    assert variants(program_of(case), replace(verdict, kind="crash"))
    assert variants(program_of(case), verdict) == []
