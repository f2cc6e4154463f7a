"""What a reproducer holds, and when it claims the bug."""

from homonym.targets.interface import Conditions
from homonym.targets.registry import TARGETS
from homonym.targets.script.excerpts import Excerpts
from homonym.targets.script.program import HELPERS
from homonym_oracles.verdict import Verdict
from support import case_of, closure, division, fork, run_script, use

NUMBA = TARGETS["numba"]
RAISING = """
def jit(function):
    def call(*args):
        raise KeyError
    return call
"""


def script(case, verdict, target=NUMBA):
    under = Conditions("A title", None, 60, 4096, "full")
    return target.reproducer(case, target.interpret(case), verdict, under)


def test_a_script_has_only_the_process_handling_that_its_case_needs():
    alone = script(division(), Verdict("wrong-result", 0, 2, "", "", "value"))
    assert alone.endswith("\n\na = make(4.0)\nexpect(a(1.0), 0.25)\n")
    assert "tempfile" not in alone
    case = case_of([closure(cached=True)], fork(*use("a", 3)), *use("b", 7))
    forks = script(case, Verdict("wrong-result", 0, 5, "", "", "value"))
    assert forks.endswith("\n\nfork(lambda: make(3)(1))\nb = make(7)\nexpect(b(1), 7)\n")
    assert "NUMBA_CACHE_DIR=folder" in forks


def test_another_exception_than_the_one_found_is_not_the_bug(tmp_path):
    (tmp_path / "jax.py").write_text(RAISING)
    case = case_of([closure()], *use("a", 3), target="jax")
    for error, status in (("KeyError", 1), ("JaxRuntimeError", 2)):
        verdict = Verdict("rejected", 0, 2, "", f"{error}: a message")
        assert run_script(script(case, verdict, TARGETS["jax"]), tmp_path) == status


def test_a_word_in_a_string_or_a_comment_brings_in_no_helper():
    source = "print(\"os\", 'a # sys', f'{time.time()} signal', socket)  # traceback"
    assert Excerpts(HELPERS).needed_by(source).standard_imports == ["import socket, time"]
