"""No file of the user's is lost, and no state of a disk or a pipe becomes a verdict."""

import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from command import answer, homonym
from homonym import save
from support import case_of, closure, latent_collision, use

NO_CASE = ("fuzz", "numba", "--cases", 1, "--shard", "2/2")
LIBRARY = ("fuzz", "--library", "own.py", "--cases", 1)


@pytest.fixture
def cwd(tmp_path):
    save(latent_collision(), tmp_path / "bad.json")
    save(case_of([closure(cached=True)], *use("a", 3)), tmp_path / "good.json")
    (tmp_path / "own.py").write_text("CASES = {'one': lambda: 1}")
    return tmp_path


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.mark.parametrize("command", [NO_CASE, LIBRARY], ids=["generated", "library"])
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"lock": "mine"}, "not empty: it has lock"),
        ({"thesis.tex": ""}, "not empty: it has thesis.tex"),
        ({"findings/a/repro.py": ""}, "is missing or empty"),
        ({"findings/a/repro.py": "", "campaign.sqlite": "", "lock": ""}, "is missing or empty"),
    ],
)
def test_a_folder_without_a_campaigns_state_is_left_alone(cwd, command, files, cause):
    for name, text in files.items():
        (cwd / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (cwd / "out" / name).write_text(text)
    before = contents(cwd)
    run = homonym(*command, "--out", "out", cwd=cwd)
    assert (run.returncode, run.stdout, cause in run.stderr) == (2, "", True)
    assert contents(cwd) == before


def test_someone_elses_database_is_left_alone(cwd):
    (cwd / "out").mkdir()
    with closing(sqlite3.connect(cwd / "out/campaign.sqlite")) as database:
        database.execute("CREATE TABLE donors (name TEXT)")
    before = contents(cwd)
    assert homonym(*NO_CASE, "--out", "out", cwd=cwd).returncode == 2
    assert contents(cwd) == before


def test_a_campaign_that_was_killed_at_its_start_goes_on(cwd):
    (cwd / "out").mkdir()
    for name in ("lock", "campaign.sqlite", ".gitkeep"):
        (cwd / "out" / name).touch()
    assert answer(*NO_CASE, "--out", "out", cwd=cwd)[1]["out"] == "out"


def test_a_report_replaces_only_a_report_and_any_folder_name_will_do(cwd):
    name = os.fsdecode(b"caf\xe9")
    strict = {"PYTHONIOENCODING": "utf-8:strict"}
    assert "Traceback" not in homonym(*NO_CASE, "--out", name, cwd=cwd, env=strict).stderr
    for _ in range(2):
        run = homonym("report", name, cwd=cwd, env=strict)
        assert (run.returncode, run.stdout) == (0, "caf\\udce9/report.html\n")
    assert "campaign caf\\udce9" in (cwd / name / "report.html").read_text()
    (cwd / name / "report.html").write_text("<title>Mine</title>")
    run = homonym("report", name, cwd=cwd)
    assert (run.returncode, "is no report of Homonym's" in run.stderr) == (2, True)
    assert (cwd / name / "report.html").read_text() == "<title>Mine</title>"


def test_a_path_that_a_compiler_cannot_use_is_no_finding(cwd):
    odd = cwd / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    shutil.copy(cwd / "own.py", odd)
    for run in [
        homonym("replay", "good.json", cwd=cwd, env={"TMPDIR": str(odd)}),
        homonym("fuzz", "--library", odd / "own.py", "--cases", 1, cwd=cwd),
    ]:
        assert (run.returncode, "not UTF-8" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "status"),
    [("replay good.json", 0), ("replay bad.json --json", 1), ("corpus list", 0), ("replay no", 2)],
)
def test_a_reader_that_has_left_does_not_change_the_status(cwd, words, status):
    gone, pipe = os.pipe()
    os.close(gone)
    command = [sys.executable, "-m", "homonym", *words.split()]
    with open(pipe, "wb") as closed:
        assert subprocess.run(command, cwd=cwd, stdout=closed, stderr=closed).returncode == status


def test_output_that_cannot_be_stored_is_not_clean(cwd):
    command = [sys.executable, "-m", "homonym", "corpus", "list"]
    with open("/dev/full", "wb") as full:
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (3, 1)
    assert "No space left" in run.stderr


@pytest.fixture
def with_a_full_disk(cwd):
    """Runs a command where `full/` is a file system with 8 KiB free."""
    (cwd / "full").mkdir()
    mount = "mount -t tmpfs -o size=8k tmpfs full"

    def run(script):
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", f"{mount} && {script}"]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True)

    if not shutil.which("unshare") or run("true").returncode:
        pytest.skip("cannot mount a small file system in a namespace")
    return lambda env, *args: run(f"{env} {shlex.join([sys.executable, '-m', *map(str, args)])}")


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ("TMPDIR=full", "homonym minimize bad.json"),
        ("TMPDIR=full", "homonym corpus add bad.json --corpus mine"),
        ("TMPDIR=full", "homonym replay bad.json"),
        ("", "homonym fuzz numba --cases 1 --out full/out"),
    ],
)
def test_a_full_disk_is_named_and_is_no_verdict(with_a_full_disk, env, words):
    run = with_a_full_disk(env, *words.split())
    assert run.returncode == 3
    assert "is full: free some" in run.stdout + run.stderr
    assert "Traceback" not in run.stderr
