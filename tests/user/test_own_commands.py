"""The commands, on a user's own code."""

import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from command import answer, homonym
from hosted import LIBRARIES, written
from support import PLANTS, wait_for

BOTH = 'both "\\ \n\x1b[0m é'
LIMITS = ("--jobs", "1", "--timeout", "2m")
FUZZ = ("fuzz", "--library", "own.py", "--out", "out", *LIMITS)
GUFUNC = """
    import numpy as np
    from numba import guvectorize, njit

    def double(x, out):
        out[0] = 2 * x

    def test_double():
        assert guvectorize(["void(int64, int64[:])"], "()->()", cache=True)(double)(4) == 8

    def test_other():
        assert njit(lambda: 1)() == 1
"""


@pytest.mark.slow
def test_a_librarys_collision_is_found_and_minimized(tmp_path):
    shutil.copy(LIBRARIES / "closures.py", tmp_path / "own.py")
    theirs = {"NUMBA_CACHE_DIR": str(tmp_path / "theirs"), "NUMBA_DISABLE_JIT": "1"}
    status, summary = answer(*FUZZ, "--cases", 1, "--seed", 1, cwd=tmp_path, env=theirs)
    (finding,) = summary["findings"]
    assert (status, summary["cases"], summary["harness_errors"]) == (1, 1, 0)
    assert (finding["kind"], finding["known"]) == ("wrong-result", "numba#10486")
    assert summary["library"]["broken"] == {"broken": "ZeroDivisionError: division by zero"}
    assert {path.name for path in tmp_path.iterdir()} == {"own.py", "out"}
    folder = tmp_path / finding["path"]
    assert json.loads((folder / "case.json").read_text()) == {
        "format": 1,
        "library_history": [{"steps": [{"fork": ["seven"]}, BOTH], "hash_seed": 0}],
    }
    assert "\x1b" not in (folder / "report.md").read_text()
    assert "homonym" not in (folder / "repro.py").read_text().replace(str(tmp_path), "")
    bare = shutil.copy(folder / "case.json", tmp_path / "bare.json")
    assert "give --library FILE" in homonym("replay", bare, cwd=tmp_path).stderr


@pytest.mark.slow
def test_a_race_in_a_suite_goes_from_a_finding_to_a_corpus_and_a_shipped_fix(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    written(project, GUFUNC, "test_own.py")
    fuzz = ("fuzz", "--tests", "test_own.py", "--cases", 3, "--seed", 1, *LIMITS)
    status, summary = answer(*fuzz, "--out", "out", cwd=project)
    assert [(f["kind"], f["known"]) for f in summary["findings"]] == [("crash", "numba#10128")]
    assert (status, summary["tests"]["histories"]["raced"]) == (1, 2)
    assert homonym("corpus", "add", "out", "--corpus", "corpus", cwd=project).returncode == 0

    mitigate = ("mitigate", "out", "--out", "fixes.py", "--cases", 3, *LIMITS)
    status, summary = answer(*mitigate, cwd=project)
    assert (status, summary["mitigation"]["patches"]) == (0, ["kernel-in-wrapper-key"])
    assert "exists" in homonym(*mitigate, cwd=project).stderr

    moved = project.rename(tmp_path / "moved")
    for flags, said in [((), "1 xfailed"), (("--homonym-preload", "fixes.py"), "1 passed")]:
        command = [sys.executable, "-m", "pytest", "-m", "homonym", "--homonym-replay", "corpus"]
        run = subprocess.run([*command, *flags], cwd=moved, capture_output=True, text=True)
        assert said in run.stdout


@pytest.mark.slow
def test_compare_names_the_tests_that_an_upgrade_breaks(tmp_path):
    source = """
        from numba import njit

        def test_difference():
            assert njit(lambda a, b: a - b)(3, 1) == 2

        def test_sum():
            assert njit(lambda a, b: a + b)(3, 1) == 4
    """
    written(tmp_path, source, "test_own.py")
    sides = sys.executable, PLANTS / "numba/subtraction_in_rewrites.py"
    status, report = answer("compare", *sides, "--tests", "test_own.py", *LIMITS, cwd=tmp_path)
    assert [change["entry_points"] for change in report["broke"]] == [
        ["test_own.py::test_difference"]
    ]
    assert (status, report["calls_compared"]) == (1, 1)


@pytest.mark.slow
def test_a_campaign_is_locked_interrupted_resumed_and_says_what_it_did(tmp_path):
    source = """
        import numba
        unused = numba.njit(cache=True)(lambda: 2)
        def one():
            return 1
        CASES = {"one": numba.njit(cache=True)(one), "plain": int, "broken": lambda: 1 / 0}
    """
    written(tmp_path, source)
    (tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "homonym", *FUZZ, "--time", "10m", "--json"]
    env = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=pipe, stderr=pipe) as process:
        try:
            wait_for(lambda: b"seed" in process.stderr.readline() or process.poll() is not None)
            family = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGSTOP)
            second = homonym(*FUZZ, cwd=tmp_path)
        finally:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
        assert json.load(process.stdout)["interrupted"]
    assert (process.returncode, second.returncode) == (3, 2)
    assert "another campaign is running" in second.stderr
    assert family
    assert not [member for member in family if member.is_running()]
    assert not list((tmp_path / "tmp").iterdir())

    resumed = homonym(*FUZZ, "--cases", "1", "--fail-on-broken", cwd=tmp_path)
    assert resumed.returncode == 3
    for said in [
        "Histories: 1 cold and then warm.",
        "1 of 3 entry points were checked",
        "These compile nothing: 'plain'",
        "No entry point reached these cached functions: 'own.lambda'",
        "LEFT OUT, broken: 'broken'",
    ]:
        assert said in resumed.stdout
    assert homonym("report", "out", cwd=tmp_path).returncode == 0
    assert "your own code" in homonym("fuzz", "numba", "--out", "out", cwd=tmp_path).stderr
    written(tmp_path, source + "    # Edited.")
    assert "own.py has changed" in homonym(*FUZZ, cwd=tmp_path).stderr


@pytest.mark.slow
def test_a_test_that_hangs_does_not_keep_the_next_from_being_checked(tmp_path):
    source = (
        "import numba, time\ndef test_a(): time.sleep(99)\ndef test_b(): numba.njit(lambda: 1)()"
    )
    written(tmp_path, source, "test_own.py")
    fuzz = ("fuzz", "--tests", "test_own.py", "--cases", 1, "--jobs", 1, "--timeout", 4)
    tests = answer(*fuzz, cwd=tmp_path)[1]["tests"]
    assert (tests["checked"], [*tests["broken"]]) == (
        ["test_own.py::test_b"],
        ["test_own.py::test_a"],
    )


HEALTHY = """
    import os
    from unittest import mock
    import pytest
    from numba import njit

    @njit(cache=True)
    def one():
        return 1

    @pytest.fixture(scope="session")
    def data(tmp_path_factory):
        return tmp_path_factory.mktemp("data", numbered=False)

    def test_has_a_file_to_itself(data):
        name = os.environ["TMPDIR"] + "/scratch"
        open(name, "w").close()
        assert one() == 1
        os.remove(name)

    def test_clears_the_environment(data):
        with mock.patch.dict(os.environ, clear=True):
            assert njit(cache=True)(lambda: 2)() == 2

    @pytest.mark.parametrize("x", [os.urandom(8).hex()])
    def test_has_a_new_name_each_time(x):
        pass
"""


def test_a_healthy_suite_with_odd_habits_is_clean(tmp_path):
    written(tmp_path, HEALTHY, "test_own.py")
    written(tmp_path, "[pytest]\nfilterwarnings = error\naddopts = -n 2 -x", "pytest.ini")
    status, summary = answer(
        "fuzz", "--tests", ".", "--cases", 4, "--seed", 1, *LIMITS, cwd=tmp_path
    )
    tests = summary["tests"]
    assert (status, len(tests["checked"]), tests["unraced"]) == (0, 2, ["test_own.one"])
    assert (len(tests["nondeterministic"]), tests["order_dependent"]) == (1, {})
    assert {path.name for path in tmp_path.iterdir()} == {
        "test_own.py",
        "pytest.ini",
        "homonym-out",
    }
