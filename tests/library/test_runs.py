"""Library files in real workers: what is refused, what is set aside, and what is blamed."""

import dataclasses
import math
import subprocess
import sys

import pytest

from homonym.errors import BadInput
from homonym.library.alone import survey
from homonym.library.blame import Failure, Suspect, blame
from homonym.library.execute import execute
from homonym.library.file import open_library
from homonym.library.finding import confirm
from homonym.library.history import Fork, Process, cases
from homonym.library.judge import examine, verdicts
from homonym.library.minimize import shrink
from homonym.library.reproducer import reproducer
from homonym.run.toolchain import Limits
from homonym_oracles.evidence import Defined
from homonym_oracles.verdict import Verdict


def answers(lane, library, history):
    return {case: survey(lane, library, case).result for case in cases(history)}


def blamed(lane, library, *history):
    alone = answers(lane, library, history)
    _, run = examine(lane, library, history, alone)
    (suspect,) = blame(lane, library, history, run, alone, set(alone)).suspects
    return suspect, alone


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (b"CASES = {", "not valid Python.*line 1"),
        (b"\xff\xfe", "not valid Python"),
        (b"", "it needs CASES"),
        (b"CASES = [int]", "it needs CASES"),
        (b"CASES = {1: int}", "must be text"),
        (b"CASES = {'a': 1}", r"CASES\['a'\] must be a function"),
        (b"CASES = {'a': int}\nENV = {'A': 1}", "ENV must be a dict from strings"),
        (b"CASES = {'a': int}\nENV = {'A=': ''}", "cannot be an environment variable"),
        (b"\nimport no_such_package", "line 2 raised ModuleNotFoundError.*--python"),
        (b"def setup():\n    raise SystemExit(0)", "line 2 raised SystemExit"),
        (b"import os\nos.abort()", "loading it failed: the process died of signal 6"),
    ],
)
def test_a_bad_library_file_is_refused(lane, tmp_path, source, complaint):
    (tmp_path / "bad.py").write_bytes(source)
    with pytest.raises(BadInput, match=f"bad.py: .*{complaint}"):
        open_library(lane, tmp_path / "bad.py")


def test_a_file_may_have_a_bom_crlf_any_name_and_neighbours(lane, tmp_path):
    (tmp_path / "neighbour.py").write_text("VALUE = 4")
    path = tmp_path / "my 'own'.v2.py"
    path.write_bytes("\ufeffimport neighbour\r\nCASES = {'é': lambda: neighbour.VALUE}".encode())
    opened = open_library(lane, path)
    assert survey(lane, opened.library, "é").result.answer == "int64[] [4]"
    assert str(tmp_path / "neighbour.py") in opened.sources
    assert len(list(tmp_path.iterdir())) == 2


def test_a_cache_outside_the_private_folder_is_never_written(lane, tmp_path):
    (tmp_path / "own.py").write_text(
        f"import numba\nnumba.config.CACHE_DIR = {str(tmp_path / 'theirs')!r}\n"
        "CASES = {'a': lambda: numba.njit(cache=True)(lambda: 1)()}"
    )
    library = open_library(lane, tmp_path / "own.py").library
    with pytest.raises(BadInput, match=r"keeps its Numba cache in .*theirs.*ENV"):
        survey(lane, library, "a")
    assert not list(tmp_path.rglob("*.nb?"))


@pytest.mark.parametrize(
    ("case", "why"), [("none", "returned None"), ("object", "arrays"), ("abort", "signal 6")]
)
def test_a_case_with_no_answer_is_broken(lane, opened, case, why):
    result = survey(lane, opened("markers.py"), case).result
    assert result.sort == "broken"
    assert why in result.why


@pytest.mark.parametrize("case", ["random", "counting", "hash"])
def test_a_case_that_varies_by_itself_is_no_suspect(lane, opened, case):
    library, history = opened("markers.py"), (Process((case, case), 1),)
    alone = answers(lane, library, history)
    result = blame(lane, library, history, examine(lane, library, history, alone)[1], alone, set())
    assert (result.suspects, result.unusable[case].sort) == ([], "nondeterministic")


def test_one_function_has_one_body_in_any_process(lane, opened):
    library = opened("kernels.py")
    runs = (execute(lane, library, (Process(("array",), seed),)) for seed in (0, 1))
    first, second = ([e.body for e in run.evidence if isinstance(e, Defined)] for run in runs)
    assert first == second != []


def test_a_case_may_use_a_pool_of_its_own(lane, opened):
    alone = survey(lane, opened("kernels.py"), "pool").result
    assert (alone.answer, alone.compiles) == ("int64[] [11]\nint64[] [11]", False)


@pytest.mark.parametrize(
    ("steps", "kind", "cause"),
    [
        (("quiet", "caught"), "wrong-result", "numba-inherited-flags"),
        (("caught", "quiet"), "rejected", "numba-inherited-flags"),
        ((Fork(("plus one",)), "plus two"), "wrong-result", "numba-stale-entry"),
    ],
)
def test_causes_are_told_apart_by_experiment(lane, opened, steps, kind, cause):
    suspect, _ = blamed(lane, opened("kernels.py"), Process(steps))
    assert (suspect.verdict.kind, suspect.cause) == (kind, cause)


def test_a_crash_is_minimized_and_confirmed(lane, opened):
    library = opened("markers.py")
    history = (Process((Fork(("idle", "mark")), "idle")), Process((Fork(("crash", "idle")),), 1))
    suspect, alone = blamed(lane, library, *history)
    small, _, finished = shrink(lane, library, suspect, alone, math.inf)
    assert (small.history, finished) == ((Process(("mark", "crash")),), True)
    finding = confirm(lane, library, small, alone, thorough=False)
    assert (finding.kind, finding.entry, finding.failed_reruns) == ("crash", None, 1)
    assert "signal 11" in finding.actual


@pytest.mark.parametrize(
    ("history", "kind", "limits"),
    [
        ((Process(("spoil the start",)), Process(("idle",))), "crash", {}),
        ((Process((Fork(("mark", "raise")),)),), "rejected", {}),
        ((Process(("mark", "long")),), "wrong-result", {}),
        ((Process(("mark", "sleep")),), "hang", {"seconds": 3}),
        ((Process(("mark", "grow")),), "crash", {"megabytes": 450}),
    ],
)
def test_each_symptom_has_a_script_that_shows_it(lane, opened, tmp_path, history, kind, limits):
    library, limits = opened("markers.py"), dataclasses.replace(lane.limits, **limits)
    alone = answers(lane, library, history)
    run = execute(lane, library, history, limits=limits)
    (verdict,) = verdicts(run, history, alone)
    suspect = Failure(verdict, history, run, alone).suspect(None, False)
    (tmp_path / "repro.py").write_text(reproducer(library, suspect, None, limits))
    assert (verdict.kind, status(tmp_path)) == (kind, 1)


def test_a_script_tells_a_fix_from_not_knowing(lane, opened, tmp_path):
    library = opened("markers.py")
    suspect = Suspect((Process(("mark", "raise")),), Verdict("rejected", 0, 3, "", ""))
    preload = "import pathlib\r\n'''\"\"\"\\\\'''\npathlib.Path.exists = lambda path: False"
    (tmp_path / "repro.py").write_text(reproducer(library, suspect, preload, Limits()))
    assert status(tmp_path) == 0
    assert status(tmp_path, "missing.py") == 2


def test_an_env_that_is_computed_is_read_away_from_the_users_home(lane, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "own.py").write_text(
        "import os, pathlib\n"
        "pathlib.Path(os.environ.get('OWN', os.path.expanduser('~/own'))).mkdir()\n"
        "ENV = dict(OWN='{cache}' + '/own')\nCASES = {'a': int}"
    )
    lane.close_servers()
    try:
        assert open_library(lane, tmp_path / "own.py").library.env["OWN"] == "{cache}/own"
    finally:
        lane.close_servers()
    assert not (tmp_path / "own").exists()


def status(folder, *args):
    return subprocess.run([sys.executable, "repro.py", *args], cwd=folder, timeout=300).returncode
