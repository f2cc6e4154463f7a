"""Library files in real workers: what is refused, what is set aside, and what is blamed."""

import dataclasses
import subprocess
import sys

import pytest
from msgspec.structs import replace

from homonym.errors import BadInput
from homonym.programs.kinds import program_of
from homonym.programs.user.endings import alone
from homonym.targets.interface import Conditions
from homonym.triage.confirm import confirm
from homonym.triage.examine import examine
from homonym.triage.shrink import shrink
from homonym_oracles.evidence import Defined
from homonym_oracles.verdict import Verdict
from hosted import fork, fresh, history, library, written
from support import runner_with


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (b"CASES = {", "not valid Python.*line 1"),
        (b"", "it needs CASES"),
        (b"CASES = {1: int}", "must be text"),
        (b"CASES = {'a': 1}", r"CASES\['a'\] must be a function"),
        (b"CASES = {'a': int}\nENV = {'A': 1}", "ENV must be a dict from strings"),
        (b"CASES = {'a': int}\nENV = {'A=': ''}", "cannot be an environment variable"),
        (b"\nimport no_such_package", "line 2 raised ModuleNotFoundError.*--python"),
        (b"import os\nos.abort()", "loading it failed: the process died of signal 6"),
    ],
)
def test_a_bad_library_file_is_refused(job, tmp_path, source, complaint):
    (tmp_path / "bad.py").write_bytes(source)
    with pytest.raises(BadInput, match=f"bad.py: .*{complaint}"):
        job.host("numba").open(library(tmp_path / "bad.py"))


def test_a_file_may_have_a_bom_crlf_any_name_and_neighbours(job, tmp_path):
    (tmp_path / "neighbour.py").write_text("VALUE = 4")
    path = tmp_path / "my 'own' {cache}.v2.py"
    path.write_bytes("\ufeffimport neighbour\r\nCASES = {'é': lambda: neighbour.VALUE}".encode())
    opened = job.host("numba").open(library(path))
    assert job.host("numba").references(library(path)).alone("é").text == "int64[] [4]"
    assert str(tmp_path / "neighbour.py") in opened.sources
    assert not opened.why_loaded_often
    assert len(list(tmp_path.iterdir())) == 2


def test_a_cache_outside_the_private_folder_is_never_written(job, tmp_path):
    source = f"""
        import numba
        numba.config.CACHE_DIR = {str(tmp_path / "theirs")!r}
        CASES = {{"a": lambda: numba.njit(cache=True)(lambda: 1)()}}
    """
    with pytest.raises(BadInput, match=r"keeps its Numba cache in .*theirs.*ENV"):
        job.run(alone(library(written(tmp_path, source)), "a"))
    assert not (tmp_path / "theirs").exists()


def test_an_env_that_is_computed_is_read_away_from_the_users_home(job, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    source = """
        import os, pathlib
        pathlib.Path(os.environ.get("OWN", os.path.expanduser("~/own"))).mkdir()
        ENV, CASES = dict(OWN="{cache}" + "/own"), {"a": int}
    """
    assert job.host("numba").open(library(written(tmp_path, source))).env["OWN"] == "{cache}/own"
    assert not (tmp_path / "own").exists()


@pytest.mark.parametrize(
    ("case", "sort", "why"),
    [
        ("none", "broken", "returned None"),
        ("object", "broken", "arrays"),
        ("abort", "broken", "signal 6"),
        ("random", "nondeterministic", "alone"),
        ("counting", "nondeterministic", "in one process"),
        ("hash", "nondeterministic", "alone"),
    ],
)
def test_a_case_with_no_right_answer_is_no_suspect(job, case, sort, why):
    found = examine(job, history(library("markers.py"), fresh(case, case, hash_seed=1)))
    assert (found.suspects, found.observed.aside[case].sort) == ([], sort)
    assert why in found.observed.aside[case].why


def test_one_function_has_one_body_in_any_process(job):
    runs = (job.run(alone(library("kernels.py"), "array", hash_seed=seed)) for seed in (0, 1))
    first, second = ([e.body for e in run.evidence if isinstance(e, Defined)] for run in runs)
    assert first == second != []


def test_what_a_cases_own_pool_compiles_is_seen(job):
    found = examine(job, alone(library("kernels.py"), "pool"))
    assert (found.suspects, [*found.observed.usage["pool"].functions]) == ([], ["kernels.shifted"])


@pytest.mark.parametrize(
    ("steps", "kind", "cause"),
    [
        (("quiet", "caught"), "wrong-result", "numba-inherited-flags"),
        (("caught", "quiet"), "rejected", "numba-inherited-flags"),
        ((fork("plus one"), "plus two"), "wrong-result", "numba-stale-entry"),
    ],
)
def test_causes_are_told_apart_by_experiment(job, steps, kind, cause):
    (suspect,) = examine(job, history(library("kernels.py"), fresh(*steps))).suspects
    assert (suspect.verdict.kind, suspect.cause) == (kind, cause)


def test_a_crash_is_minimized_and_confirmed(job):
    first, second = fresh(fork("idle", "mark"), "idle"), fresh(fork("crash", "idle"), hash_seed=1)
    (suspect,) = examine(job, history(library("markers.py"), first, second)).suspects
    finding = shrink(job, suspect).result
    assert finding.case.history.steps == (fresh("mark", "crash"),)
    assert (finding.kind, finding.entry) == ("crash", None)
    assert "signal 11" in finding.actual


def status(folder, case, verdict, limits, *args, preload=None):
    env = {"NUMBA_CACHE_DIR": "{cache}"}
    under = Conditions("", preload, limits.seconds, limits.megabytes, "full", env=env)
    (folder / "repro.py").write_text(program_of(case).reproducer(verdict, under))
    return subprocess.run([sys.executable, "repro.py", *args], cwd=folder, timeout=300).returncode


@pytest.mark.parametrize(
    ("processes", "kind", "limits"),
    [
        ((fresh("spoil the start"), fresh("idle")), "crash", {}),
        ((fresh(fork("mark", "raise")),), "rejected", {}),
        ((fresh("mark", "long"),), "wrong-result", {}),
        ((fresh("mark", "sleep"),), "hang", {"seconds": 3}),
        ((fresh("mark", "grow"),), "crash", {"megabytes": 450}),
    ],
)
def test_each_symptom_has_a_script_that_shows_it(job, tmp_path, processes, kind, limits):
    case, limits = (
        history(library("markers.py"), *processes),
        dataclasses.replace(job.limits, **limits),
    )
    (verdict,) = job.run(case, limits).verdicts
    assert (verdict.kind, status(tmp_path, case, verdict, limits)) == (kind, 1)


def test_a_script_tells_a_fix_from_not_knowing(job, tmp_path):
    case, verdict = (
        history(library("markers.py"), fresh("mark", "raise")),
        Verdict("rejected", 1, 3, "", ""),
    )
    preload = "import pathlib\r\n'''\"\"\"\\\\'''\npathlib.Path.exists = lambda path: False"
    assert status(tmp_path, case, verdict, job.limits, preload=preload) == 0
    assert status(tmp_path, case, verdict, job.limits, "missing.py") == 2


SECOND_OPINION = """
    import numpy as np
    from numba import njit

    @njit
    def gap(a, b):
        if a - b < -5:
            raise ValueError("too far apart")
        return a - b

    @njit
    def square(a):
        return a[0] * a[0]

    CASES = {
        "integers": lambda: gap(3, 1),
        "floats": lambda: gap(3.0, 1.0),
        "raises": lambda: gap(9.0, 1.0),
        "widens": lambda: square(np.array([2**20], np.int32)),
        "sets": lambda: njit(lambda a: list(set(a)))(np.array([9, 1, 64, 17, 3])),
        "random": lambda: njit(lambda: (np.random.seed(1), np.random.randint(0, 2**40))[1])(),
    }
"""


def second_opinion(runner, folder, name):
    workload = replace(library(written(folder, SECOND_OPINION)), against_python=True)
    return examine(runner, alone(workload, name))


def test_a_wrong_subtraction_disagrees_with_the_jit_off_and_a_float_is_only_shown(tmp_path):
    with runner_with("numba/subtraction_in_rewrites", seconds=120) as planted:
        (suspect,) = second_opinion(planted, tmp_path, "integers").suspects
        finding = confirm(planted, suspect, thorough=False)
        assert (finding.id, finding.actual) == ("numba-needs-jit", "int64[] [-2]")
        (suspect,) = second_opinion(planted, tmp_path, "raises").suspects
        assert "too far apart" in suspect.verdict.actual
        floats = second_opinion(planted, tmp_path, "floats")
    assert floats.suspects == []
    assert floats.observed.floats == {"floats": "1 of 1 numbers differ, by up to 2 of their size"}


@pytest.mark.parametrize("name", ["widens", "random", "sets"])
def test_where_numba_may_differ_from_python_there_is_no_second_opinion(job, tmp_path, name):
    found = second_opinion(job, tmp_path, name)
    assert (found.suspects, found.observed.against_python, found.observed.aside) == ([], set(), {})


def test_openmp_ends_only_the_fork_that_enters_a_parallel_region(job, tmp_path):
    pytest.importorskip("numba.np.ufunc.omppool", exc_type=ImportError)
    source = """
        import numpy as np
        from numba import njit, vectorize

        ENV = {"NUMBA_THREADING_LAYER": "omp"}
        twice = vectorize(["int64(int64)"], target="parallel")(lambda x: 2 * x)
        CASES = {"parallel": lambda: twice(np.arange(9)), "serial": njit(lambda: 1)}
    """
    process = fresh("parallel", fork("serial"), fork("parallel"))
    found = examine(job, history(library(written(tmp_path, source)), process))
    assert (found.suspects, found.counts["calls"], found.counts.get("imports", 0)) == ([], 2, 0)
    assert found.observed.usage["parallel"].shuns_forks
