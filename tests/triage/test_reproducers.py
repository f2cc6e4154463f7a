"""What a reproducer holds, and when it claims the bug."""

import pytest

from homonym.case.model import Call, Halt, Process
from homonym.targets.interface import Conditions
from homonym.targets.registry import TARGETS
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.source import HELPERS
from homonym_oracles.verdict import Verdict
from support import case_of, closure, define, division, fork, matrix, run_script, use

NUMBA = TARGETS["numba"]
RAISING = """
def jit(function):
    def call(*args):
        raise KeyError
    return call
"""


# In place of a compiler: the third call of all, in whichever process, gives a wrong result.
FLAKY = """
from pathlib import Path
def njit(function):
    def call(*args):
        with Path(__file__).with_name("calls").open("a") as calls:
            return function(*args) + (calls.write(".") and calls.tell() == 3)
    return call
"""
WRONG = Verdict("wrong-result", 0, 2, "", "", "value")


def script(case, verdict, target=NUMBA, **conditions):
    under = Conditions("A title", None, 60, 4096, "full", **conditions)
    return target.reproducer(case, target.interpret(case), verdict, under)


def test_a_script_has_only_the_process_handling_that_its_case_needs():
    alone = script(division(), WRONG)
    assert "\n\na = make(4.0)\nif (got := a(1.0)) != 0.25:\n" in alone
    assert len(alone.splitlines()) <= 20
    assert "tempfile" not in alone
    assert "subprocess" not in alone
    assert 'PYTHONHASHSEED="0"' in script(division(), WRONG, relaunch=True)
    case = case_of([closure(cached=True)], fork(*use("a", 3)), *use("b", 7))
    forks = script(case, Verdict("wrong-result", 0, 5, "", "", "value"))
    assert "\n\nfork(lambda: make(3)(1))\nb = make(7)\nif (got := b(1)) != 7:\n" in forks
    assert "NUMBA_CACHE_DIR=folder" in forks


@pytest.mark.parametrize(
    ("loop", "status"), [({}, 0), ({"calls": 5}, 1), ({"runs": 2}, 0), ({"runs": 5}, 1)]
)
def test_a_script_loops_until_a_try_fails(tmp_path, loop, status):
    (tmp_path / "numba.py").write_text(FLAKY)
    assert run_script(script(division(), WRONG, **loop), tmp_path) == status


def test_a_loop_sees_a_wrong_element_that_is_not_the_one_first_seen(tmp_path):
    (tmp_path / "numba.py").write_text(
        FLAKY.replace("calls.tell() == 3)", "calls.tell() == 3) * LAST")
    )
    with (tmp_path / "numba.py").open("a") as file:
        file.write("import numpy\nLAST = numpy.array([0, 1], 'float32')\n")
    case = case_of([define("f1", "x", ("neg", "x"))], Call("f1", (matrix(2),)))
    verdict = Verdict("wrong-result", 0, 1, "", "", "value", index=(0,))
    assert run_script(script(case, verdict, calls=5), tmp_path) == 1
    assert run_script(script(case, verdict, calls=5), tmp_path) == 0  # The bad call is past.


def test_an_exception_in_a_fork_is_not_the_bug(tmp_path):
    (tmp_path / "numba.py").write_text(RAISING.replace("jit", "njit"))
    case = case_of([closure()], fork(*use("a", 3)))
    assert run_script(script(case, Verdict("wrong-result", 1, 3, "", "", "value")), tmp_path) == 2


def test_a_worker_may_repeat_a_call_unless_its_process_halts():
    halting = Process(use("a", 3), "fork", halts=(Halt("data"),))
    case = case_of([closure(cached=True)], halting, *use("b", 7))
    source = NUMBA.render(case, NUMBA.interpret(case), "full").main
    assert "report(a(1))" in source
    assert "report_repeated(lambda: b(1))" in source


def test_another_exception_than_the_one_found_is_not_the_bug(tmp_path):
    (tmp_path / "jax.py").write_text(RAISING)
    case = case_of([closure()], *use("a", 3), target="jax")
    for error, status in (("KeyError", 1), ("JaxRuntimeError", 2)):
        verdict = Verdict("rejected", 0, 2, "", f"{error}: a message")
        assert run_script(script(case, verdict, TARGETS["jax"]), tmp_path) == status


def test_a_word_in_a_string_or_a_comment_brings_in_no_helper():
    source = "print(\"os\", 'a # sys', f'{time.time()} signal', socket)  # traceback"
    assert Excerpts(HELPERS).needed_by(source).standard_imports == ["import socket, time"]
