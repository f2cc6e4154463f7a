import json
import sys
from pathlib import Path

import pytest

from homonym.campaign.comparison import Comparison
from homonym.case.model import Call, Tensor
from homonym.cli.compare import toolchain_of
from homonym.errors import BadInput
from homonym.targets.registry import TARGETS
from support import (
    PLANTS,
    case_of,
    closure,
    define,
    homonym,
    latent_collision,
    needs,
    run_script,
    runner_with,
    use,
)

NUMBA = TARGETS["numba"]


def compared(old, new, *cases, target=NUMBA):
    comparison = Comparison({"old": old, "new": new}, target)
    for case in cases:
        comparison.add(case)
    return comparison


def statuses(comparison):
    return [change.status for change in comparison.changes.values()]


def test_a_known_cause_is_fixed_one_way_and_broken_the_other(runner):
    with runner_with("numba/random_uids", seconds=120) as patched:
        forward = compared(runner, patched, latent_collision())
        backward = compared(patched, runner, latent_collision())
    (cause,) = (id_ for id_, change in forward.changes.items() if change.status == "fixed")
    assert "broke" not in statuses(forward)
    assert backward.changes[cause].status == "broke"
    assert forward.identical_calls == 4
    assert forward.differences == []


def test_what_broke_is_one_change_with_a_script(runner, tmp_path):
    cases = [case_of([closure("sub")], *use("a", k, 1.0)) for k in (3.0, 7.0)]
    with runner_with("numba/swapped_subtraction", seconds=120) as broken:
        comparison = compared(runner, broken, *cases, case_of([closure()], *use("a", 3)))
        comparison.confirm()
    (change,) = comparison.changes.values()
    assert (change.status, change.only["new"]) == ("broke", 2)
    assert (comparison.identical_calls, comparison.uncompared_calls) == (1, 2)
    assert run_script(change.finding.reproducer, tmp_path) == 1


def test_a_failure_that_only_gives_way_to_another_is_not_fixed():
    entry = define("f1", "xy", ("sub", "x y"), ("div", "t1 y"))
    case = case_of([entry], Call("f1", (Tensor("float64", (1.0,)), Tensor("float64", (4.0,)))))
    with (
        runner_with("numba/swapped_subtraction", seconds=120) as wrong,
        runner_with("numba/compile_error", seconds=120) as rejecting,
    ):
        comparison = compared(wrong, rejecting, case)
    assert statuses(comparison) == ["undecided", "undecided"]


@needs("jax")
def test_legal_results_that_differ_are_listed(runner, tmp_path):
    preload = tmp_path / "strict.py"
    preload.write_text(
        'import os\nos.environ["XLA_FLAGS"] = "--xla_allow_excess_precision=false"\n'
    )
    widened = ("mul", "x x"), ("convert", "t1", {"dtype": "float32"})
    case = case_of(
        [define("f1", "x", *widened)], Call("f1", (Tensor("bfloat16", (1.0078125,)),)), target="jax"
    )
    with runner_with(tmp_path / "strict", seconds=120) as strict:
        comparison = compared(runner, strict, case, target=TARGETS["jax"])
    assert comparison.changes == {}
    assert [difference.case for difference in comparison.differences] == [case]


def test_the_command_reports_a_patch_that_changes_nothing(tmp_path):
    (tmp_path / "patch.py").write_text("import numba\n")
    arguments = "--target", "numba", "--cases", 1, "--seed", 1, "--json"
    run = homonym("compare", sys.executable, "patch.py", *arguments, cwd=tmp_path)
    report = json.loads(run.stdout)
    assert run.returncode == 0
    assert (report["cases"], report["broke"], report["bit_identical"]) == (1, [], True)


def test_one_toolchain_twice_is_refused(tmp_path):
    run = homonym("compare", sys.executable, sys.executable, "--target", "numba", cwd=tmp_path)
    assert run.returncode == 2
    assert "the same numba" in run.stderr


def test_each_word_is_taken_for_what_it_is(tmp_path):
    tool = tmp_path / "my-build"
    tool.write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    assert toolchain_of(str(tool), None, []).opt == str(tool)
    assert toolchain_of(sys.executable, None, []).python == sys.executable
    assert toolchain_of(str(PLANTS / "numba" / "no_uid.py"), None, []).preload
    (tmp_path / "env" / "bin").mkdir(parents=True)
    (tmp_path / "env" / "bin" / "python").symlink_to(sys.executable)
    assert Path(toolchain_of(str(tmp_path / "env"), None, []).python).parent.parent.name == "env"
    for word, problem in [("no/such", "is no interpreter"), ("jax=1", "not a requirement")]:
        with pytest.raises(BadInput, match=problem):
            toolchain_of(word, None, [])
