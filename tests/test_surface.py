"""What users rely on. A release may add to these lists, but never remove or rename."""

import dataclasses
import inspect
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer
from typer.testing import CliRunner

import homonym
from homonym import pytest_plugin
from homonym.audit import findings, run
from homonym.campaign.comparison import Change, Comparison, Difference
from homonym.campaign.store import Totals
from homonym.campaign.summary import Listed, Summary
from homonym.cli import bisect, compare
from homonym.cli.commands import app
from homonym.corpus import folders
from homonym.library.account import account
from homonym.library.state import State
from homonym.run.toolchain import Description
from homonym.targets.registry import TARGETS
from homonym.triage.finding import Finding
from support import division

TOOLCHAIN = "--python --with --opt --preload"
RUN = f"{TOOLCHAIN} --timeout --memory --json --exit-zero"
MANY = f"{RUN} --jobs --shard --library --baseline --write-baseline --allow-known"
FLAGS = {
    "": "--version",
    "fuzz": f"{MANY} --time --cases --seed --scheduler --out",
    "replay": f"{MANY} --target",
    "minimize": f"{RUN} --out",
    "compare": "--target --cases --seed --out --python --timeout --memory --json",
    "bisect": "--from --to --preload --timeout --memory --json",
    "report": "--out",
    "audit": "--json --exit-zero",
    "doctor": f"{TOOLCHAIN} --json",
    "corpus": "",
    "corpus add": f"{TOOLCHAIN} --corpus",
    "corpus list": "--corpus --json",
}
SUMMARY = """cases unsupported skipped harness_errors unconfirmed unchecked waiting interrupted
    cpu_seconds seed out targets findings"""
FOUND = Description("1", "full", "3", "", True)
NO_PYTHON = ("--python", shutil.which("false"))  # So that no compiler starts.


def words(text):
    return set(text.split())


def answer(*args):
    return json.loads(CliRunner().invoke(app, [*map(str, args), "--json"]).stdout)


@pytest.fixture(autouse=True)
def cwd(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    homonym.save(division(), "case.json")


def test_commands_and_flags():
    def walk(name, command):
        yield name, {o for param in command.params for o in param.opts if o.startswith("-")}
        for inner, each in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {inner}".strip(), each)

    found = dict(walk("", typer.main.get_command(app)))
    assert found == {name: words(flags) for name, flags in FLAGS.items()}
    assert set(TARGETS) == words("numba jax jax-cudnn enzyme mlir-gpu")


def test_pytest_options():
    names = set()
    group = SimpleNamespace(addoption=lambda name, **_: names.add(name))
    pytest_plugin.pytest_addoption(SimpleNamespace(getgroup=lambda _: group))
    assert {name.removeprefix("--homonym-") for name in names} == words(
        "corpus replay fuzz audit target seed shard out baseline allow-known "
        "python with opt preload timeout"
    )


def test_python_api():
    functions = {
        "cases": ["target"],
        "check": ["case", "python", "preload"],
        "minimize": ["case", "python", "preload"],
        "load": ["path"],
        "save": ["case", "path"],
    }
    assert set(homonym.__all__) == {*functions, "BadInput", "CannotCheck", "Case", "Failure"}
    for name, parameters in functions.items():
        assert list(inspect.signature(getattr(homonym, name)).parameters) == parameters
    fields = {field.name for field in dataclasses.fields(homonym.Failure)}
    assert fields == words("id kind known status message case reproducer")


def test_json_of_fuzz_minimize_and_replay():
    finding = Finding("id", "crash", division(), *[""] * 9)
    found = Summary({"numba": Totals(FOUND)}, [Listed(finding, Path())]).as_json()
    assert set(found) == words(SUMMARY)
    assert set(found["targets"]["numba"]) == words("cases depth version fingerprint checked")
    assert set(found["findings"][0]) == words(
        "id target oracle kind known status depth expected actual path occurrences "
        "first_seen_cpu_seconds minimized minimize_runs"
    )
    assert set(answer("minimize", "case.json", *NO_PYTHON)) == words(SUMMARY)
    replayed = answer("replay", "case.json", *NO_PYTHON)
    assert set(replayed) == words(f"{SUMMARY} replayed")
    assert set(replayed["replayed"][0]) == words("path target result reason")
    own = account(Path(), State(0, Totals(FOUND), "", ()), None).as_json()
    assert set(own) == words(f"{SUMMARY} library")
    assert set(own["library"]) == words("checked broken nondeterministic")


def test_json_of_compare(monkeypatch):
    def side(fingerprint):
        return SimpleNamespace(describe=lambda _: Description("1", "full", "3", fingerprint, True))

    comparison = Comparison({"old": side("a"), "new": side("b")}, TARGETS["numba"], 1)
    comparison.cases, comparison.changes = 100, {"id": Change("id")}
    comparison.differences = [Difference(division(), "")]
    monkeypatch.setattr(compare, "_comparable", lambda *_: [comparison])
    Path("patch.py").touch()
    found = answer("compare", "patch.py", "patch.py")
    assert set(found) == words(
        "old new cases skipped harness_errors unconfirmed interrupted cpu_seconds seed targets "
        "broke fixed remains undecided bit_identical calls_compared calls_that_differ "
        "calls_not_compared differences"
    )
    assert set(found["targets"]["numba"]["new"]) == words("version depth fingerprint")
    assert set(found["differences"][0]) == words("call path")
    assert set(found["undecided"][0]) == words(
        "id target title kind known status fails_on_old fails_on_new only_on_old only_on_new path"
    )


def test_json_of_bisect(monkeypatch):
    monkeypatch.setattr(bisect, "releases", lambda *_: ["1"])
    monkeypatch.setattr(bisect._Trials, "_trial", lambda *_: ("fails", ""))
    found = answer("bisect", "case.json")
    assert set(found) == words(
        "package cause introduced fixed introduced_among fixed_among releases"
    )
    assert set(found["releases"][0]) == words("version result reason")


def test_json_of_audit(monkeypatch):
    problem = next(p for p in vars(findings).values() if isinstance(p, findings.Problem))
    finding = SimpleNamespace(problem=problem, function="", symbol="", files=[], message="")
    monkeypatch.setattr(run, "audit", lambda _: findings.Outcome(findings=[finding]))
    found = answer("audit", ".")
    assert set(found) == words("entries unused unreadable undecided unchecked cpu_seconds findings")
    assert set(found["findings"][0]) == words(
        "id target oracle kind known status function symbol files message advice"
    )


def test_json_of_doctor_and_corpus_list():
    found = answer("doctor", *NO_PYTHON)
    assert set(found) == words("python targets")
    assert set(found["targets"]["numba"]) == words("ready version depth notes")
    folders.add(Path("mine"), division(), None, [])
    found = answer("corpus", "list", "--corpus", "mine")
    assert set(found) == words("cases corpus")
    assert set(found["corpus"][0]) == words("path target cause known status")


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("new.json", "replay new.json"),
        ("new.json", "replay new.json --library own.py"),
        ("new.json", "replay case.json --baseline new.json"),
        ("corpus.json", "corpus list --corpus ."),
        ("library.json", "report ."),
        ("campaign.sqlite", "report ."),
    ],
)
def test_every_stored_format_refuses_a_newer_one(file, command):
    if file.endswith(".json"):
        Path(file).write_text('{"format": 2, "from the future": true}')
    else:
        with closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA user_version = 2")
    error = CliRunner().invoke(app, command.split()).exception
    assert isinstance(error, homonym.BadInput)
    assert str(error).startswith(file)
    assert "2, and this Homonym reads format 1" in str(error)
