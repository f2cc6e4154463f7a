import os
import subprocess
import sys
from xml.etree import ElementTree

from pytest import mark

from homonym.corpus import folders
from support import PLANTS, case_of, closure, latent_collision, use, wait_for


def pytest(cwd, *args):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *map(str, args)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)


def outcomes(file):
    cases = ElementTree.parse(file).iter("testcase")
    return {case.get("name"): next(iter(case), case) for case in cases}


def test_unasked_it_adds_no_test_and_imports_nothing(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    ours = {name for name in sys.modules if name.startswith(('homonym', 'numpy'))}\n"
        "    assert ours == {'homonym', 'homonym.pytest_plugin'}\n"
    )
    assert "1 passed in" in pytest(tmp_path).stdout


def test_shards_collect_each_case_once(tmp_path):
    def collected(*args):
        lines = pytest(tmp_path, "--collect-only", "--homonym-fuzz", 7, *args).stdout.splitlines()
        return [line for line in lines if "::" in line]

    whole = collected()
    assert len(whole) == 7
    assert (
        sorted(collected("--homonym-shard", "1/2") + collected("--homonym-shard", "2/2")) == whole
    )
    refused = pytest(tmp_path, "--homonym-fuzz", 7, "--homonym-shard", "3/2")
    assert (refused.returncode, "is no shard" in refused.stderr) == (4, True)


@mark.slow
def test_failures_are_the_same_under_xdist_and_reach_junit_minimized(tmp_path):
    (tmp_path / "plant.py").write_text(
        "import os\nfrom numba.core.lowering import Lower\nLower.lower = lambda self: os.abort()\n"
    )
    options = ["--homonym-fuzz", 2, "--homonym-seed", 1, "--homonym-preload", "plant.py"]
    assert pytest(tmp_path, *options, "-n", 2, "--junitxml", "spread.xml").returncode == 1
    pytest(tmp_path, *options, "-k", "seed1-1", "--junitxml", "alone.xml")
    spread, (alone,) = outcomes(tmp_path / "spread.xml"), outcomes(tmp_path / "alone.xml").items()
    assert [outcome.tag for outcome in spread.values()] == ["failure"] * 2
    text = spread[alone[0]].text
    assert text.partition("rerun")[0] == alone[1].text.partition("rerun")[0]
    words = text.partition("rerun")[2].splitlines()[0].split()
    assert words[:2] + words[3:] == ["homonym", "replay", "--preload", "plant.py"]
    assert "not fully minimized" not in (tmp_path / words[2] / "report.md").read_text()


def test_a_corpus_is_collected_as_tests(tmp_path):
    corpus = tmp_path / "corpus"
    folders.add(corpus, latent_collision(), "numba-uid-collision", [])
    for op in ("mul", "sub"):
        folders.add(corpus, case_of([closure(op)], *use("a", 3.0, 1.0)), None, [])
    plant = ["--homonym-preload", PLANTS / "numba/swapped_subtraction.py"]
    output = pytest(tmp_path, "--homonym-replay", "corpus", *plant).stdout
    assert "1 failed, 1 passed, 1 xfailed" in output
    assert "homonym replay corpus/passing/numba-" in output


def test_sigterm_leaves_no_temporary_folder(tmp_path):
    temporary, started = tmp_path / "tmp", tmp_path / "started"
    temporary.mkdir()
    (tmp_path / "wait.py").write_text(
        f"import os, select, sys\nopen({str(started)!r}, 'w').close()\n"
        "select.select([int(sys.argv[2])], [], [])  # Until the harness is gone.\nos._exit(0)\n"
    )
    options = ["--homonym-audit", "--homonym-fuzz", "1", "--homonym-preload", "wait.py"]
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest", *options]
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, cwd=tmp_path, env=env) as process:
        try:
            wait_for(lambda: started.exists() or process.poll() is not None)
            assert len(list(temporary.glob("homonym-*"))) == 2
        finally:
            process.terminate()
    wait_for(lambda: not any(temporary.iterdir()))
