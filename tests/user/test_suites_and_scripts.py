"""A user's pytest suite and a user's script, in real workers."""

import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from homonym.case.model import Halt, Resume
from homonym.errors import BadInput
from homonym.programs.user import cuts
from homonym.programs.user.endings import alone
from homonym.triage.confirm import confirm
from homonym.triage.examine import examine
from homonym.triage.shrink import shrink
from hosted import fork, fresh, history, script, suite, written
from support import runner_with

SUITE = """
    import os, unittest
    import pytest
    from numba import njit

    SEEN = []

    def scale(k):
        return njit(cache=True)(lambda x: x * k)

    @pytest.mark.parametrize("k", [3, 7])
    def test_scale(k):
        assert scale(k)(0) == 0

    def test_spoils():
        SEEN.append(1)

    def test_needs_to_be_first(tmp_path):
        assert not SEEN

    def test_random():
        assert int(os.environ["PYTHONHASHSEED"]) == 0

    @pytest.mark.skip
    def test_skipped():
        pass

    class TestOld(unittest.TestCase):
        def test_broken(self):
            self.assertEqual(1, 2)
"""
THREE, SEVEN = "test_own.py::test_scale[3]", "test_own.py::test_scale[7]"


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return suite(written(tmp_path_factory.mktemp("suite"), SUITE, "test_own.py"))


def test_tests_that_fail_by_themselves_are_set_aside_and_nothing_is_written(job, own):
    names = job.host("numba").open(own).entries
    found = examine(job, history(own, fresh(names[0], *names[2:], hash_seed=1)))
    assert found.suspects == []
    assert {name.rpartition("::")[2]: how.sort for name, how in found.observed.aside.items()} == {
        "test_needs_to_be_first": "order-dependent",
        "test_random": "nondeterministic",
        "test_skipped": "skipped",
        "test_broken": "broken",
    }
    assert "1 != 2" in found.observed.aside[names[-1]].why
    assert [path.name for path in Path(own.paths[0]).parent.iterdir()] == ["test_own.py"]


@pytest.mark.slow
def test_symbols_and_the_cache_are_oracles_though_every_assertion_holds(job, own):
    of = "test_own.scale.locals.lambda"
    race = (
        fork(THREE, halts=(Halt("index", of=of),), id="a"),
        fork(SEVEN, halts=(Halt("data", of=of),), id="b"),
        Resume("a"),
        Resume("b"),
        THREE,
    )
    for steps, cause in [
        ((fork(THREE), fork(SEVEN), THREE, SEVEN), "numba-uid-collision"),
        (race, "numba-index-race"),
    ]:
        (suspect,) = examine(job, history(own, fresh(*steps))).suspects
        assert confirm(job, suspect, thorough=False).id == cause


def test_a_file_that_cannot_be_collected_is_broken_and_a_suite_needs_a_test(job, tmp_path):
    written(tmp_path, "import no_such_package", "test_bad.py")
    with pytest.raises(BadInput, match="no_such_package"):
        job.host("numba").open(suite(tmp_path / "test_bad.py"))
    written(tmp_path, "def test_good(): pass", "test_good.py")
    folder = suite(tmp_path)
    found = examine(job, history(folder, fresh(*job.host("numba").open(folder).entries)))
    ((name, how),) = found.observed.aside.items()
    assert (name.endswith("test_bad.py"), how.sort) == (True, "broken")
    assert "no_such_package" in how.why


KERNELS = """
    from numba import njit

    def work(k):
        njit(cache=True)(lambda x: x * k)(1)
"""
SPAWNS = """
    import multiprocessing, sys
    from kernels import work

    if __name__ == "__main__":
        for k in (3, 7):
            child = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=(k,))
            child.start()
            child.join()
        work(3), work(7)
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_processes_that_a_script_starts_are_watched(job, tmp_path, method):
    written(tmp_path, KERNELS, "kernels.py")
    (suspect,) = examine(job, alone(script(written(tmp_path, SPAWNS), method), "script")).suspects
    assert (suspect.verdict.kind, suspect.cause) == ("collision", "numba-uid-collision")
    assert {path.name for path in tmp_path.iterdir()} == {"own.py", "kernels.py"}


WRONG = """
    import os
    from numba import njit

    @njit
    def gap(a, b):
        return a - b

    result = 0
    result = gap(3, 1)
    print("the gap is", result)
    assert result == 2
"""


def test_a_script_shrinks_to_one_that_still_passes_without_the_cause(tmp_path):
    with runner_with("numba/subtraction_in_rewrites", seconds=120) as planted:
        (suspect,) = examine(planted, alone(script(written(tmp_path, WRONG)), "script")).suspects
        finding = shrink(planted, suspect).result
    assert cuts.shortened(finding.case.workload).splitlines() == [
        "from numba import njit",
        "@njit",
        "def gap(a, b):",
        "    return a - b",
        "result = gap(3, 1)",
        "assert result == 2",
    ]
    assert finding.guilty == ("generic_rewrites",)
    (tmp_path / "own.py").unlink()
    repro = written(tmp_path, finding.reproducer, "repro.py")
    assert subprocess.run([sys.executable, repro], cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    "source", ["assert 1 == 2", "import numba\nnumba.njit(lambda: open(''))()"]
)
def test_a_script_that_is_simply_wrong_is_no_finding(job, tmp_path, source):
    found = examine(job, alone(script(written(tmp_path, source)), "script"))
    assert (found.suspects, found.observed.aside["script"].sort) == ([], "broken")


def test_a_script_cannot_reach_the_cache_that_it_names(job, tmp_path):
    source = f"""
        import os
        os.environ["NUMBA_CACHE_DIR"] = {str(tmp_path / "real")!r}
        import numba
        numba.config.reload_config()
        numba.njit(cache=True)(lambda: 1)()
    """
    found = examine(job, alone(script(written(tmp_path, source)), "script"))
    assert (found.counts["cache_writes"], (tmp_path / "real").exists()) == (1, False)


def test_a_child_with_an_environment_of_its_own_is_watched_and_has_the_private_cache(job, tmp_path):
    written(tmp_path, KERNELS + "    work(1)", "child.py")
    command = [sys.executable, str(tmp_path / "child.py")]
    source = f"import subprocess\nsubprocess.run({command!r}, env={{}})"
    found = examine(job, alone(script(written(tmp_path, source)), "script"))
    assert (found.counts["cache_writes"], (tmp_path / "__pycache__").exists()) == (1, False)


def test_a_shortened_script_cannot_change_the_users_files(job, tmp_path):
    source = """
        import os
        name = os.path.dirname(__file__) + "/input.txt"
        name = "result.txt"
        open(name, "w").close()
    """
    (tmp_path / "input.txt").write_text("precious")
    whole = script(written(tmp_path, source))
    (verdict,) = job.run(alone(replace(whole, cuts=(3,)), "script")).verdicts
    assert "may not change" in verdict.actual
    assert (tmp_path / "input.txt").read_text() == "precious"
