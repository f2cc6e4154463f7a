"""A failure that comes and goes is a finding."""

import json

import pytest

from homonym import save
from homonym.case.model import Call
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.triage.examine import examine
from homonym.triage.shrink import shrink
from support import PLANTS, case_of, closure, define, homonym, matrix, number, run_script, use

# As a race would: the compiled code of a subtraction is wrong on every 40th call.
ONE_CALL_IN_40 = """
from llvmlite import ir
subtract = ir.IRBuilder.fsub

def sometimes(builder, a, b, *args, **kwargs):
    word = ir.IntType(64)
    calls = ir.GlobalVariable(builder.module, word, builder.module.get_unique_name("calls"))
    calls.initializer, calls.linkage = word(0), "internal"
    count = builder.add(builder.load(calls), word(1))
    builder.store(count, calls)
    unlucky = builder.icmp_unsigned("==", builder.urem(count, word(40)), word(0))
    return builder.select(unlucky, a, subtract(builder, a, b, *args, **kwargs))

ir.IRBuilder.fsub = sometimes
"""


def subtraction(**fields):
    return case_of([closure("sub", **fields)], *use("a", 3.0, 1.0))


def test_a_call_that_is_wrong_now_and_then_is_found_reduced_and_looped_over(tmp_path):
    with Runner(Toolchain(preload=ONE_CALL_IN_40), Limits(120)) as planted:
        (suspect,) = examine(planted, subtraction(options=("nogil",))).suspects
        finding = shrink(planted, suspect).result
    assert 0.02 < finding.failure_rate < 0.03
    assert (finding.minimized, finding.case.functions["f1"].options) == (True, ())
    assert finding.guilty == ()  # No pass passes for a cure by luck.
    assert run_script(finding.reproducer, tmp_path) == 1


@pytest.mark.slow
def test_a_run_that_fails_now_and_then_is_a_finding_and_stays_one(tmp_path):
    """Every second run fails, so that the test itself does not depend on luck."""
    plant = (PLANTS / "numba/sometimes.py").read_text()
    (tmp_path / "runs").write_text("")
    plant += f"""
@functools.cache
def is_unlucky(pid):
    with open({str(tmp_path / "runs")!r}, "a") as file:
        return file.write(".") and file.tell() % 2 == 0
"""
    (tmp_path / "plant.py").write_text(plant)
    save(subtraction(), tmp_path / "case.json")
    options = ("--preload", "plant.py", "--json")
    found = homonym("minimize", "case.json", "--out", "found", *options, cwd=tmp_path)
    (finding,) = json.loads(found.stdout)["findings"]
    assert (found.returncode, finding["guilty"]) == (1, [])
    assert 0.4 < finding["failure_rate"] < 0.6
    (tmp_path / "runs").write_text("")
    assert homonym("replay", "found", *options, cwd=tmp_path).returncode == 1
    (tmp_path / "runs").write_text("")
    assert run_script((tmp_path / "found/repro.py").read_text(), tmp_path) == 1


def test_a_patch_is_not_credited_with_a_run_that_passed_by_luck(tmp_path):
    """The first run fails, and then every third."""
    (tmp_path / "runs").write_text("..")
    plant = f"""
import functools, os
from numba.core.lowering import Lower
store = Lower.lower_setitem
@functools.cache
def is_unlucky(pid):
    with open({str(tmp_path / "runs")!r}, "a") as file:
        return file.write(".") and file.tell() % 3 == 0
def lossy(self, *args):
    if self.fndesc.modname != "__main__" or not is_unlucky(os.getpid()):
        store(self, *args)
Lower.lower_setitem = lossy
"""
    inner = define("f1", "x", ("neg", "x"), kind="inner")
    outer = define(
        "f2", "xy", ("call", "x", {"callees": ("f1",)}), ("store", "t1 y", {"ints": (0,)})
    )
    case = case_of([inner, outer], Call("f2", (number(5.0), matrix(2, dtype="float64"))))
    with Runner(Toolchain(preload=plant), Limits(120)) as planted:
        (suspect,) = examine(planted, case).suspects
    assert (suspect.cause, suspect.idle) == (None, ("stores-stay-live",))
    assert 0.3 < suspect.rate.runs < 0.4
