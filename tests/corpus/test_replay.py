import json
import shutil

import pytest

from homonym import load, save
from homonym.case.files import digest
from homonym.corpus import folders
from homonym.corpus import replay as replaying
from homonym.corpus.baseline import Excuses
from homonym.corpus.folders import Saved
from homonym.programs.graph.meaning.describe import features
from homonym.targets.registry import TARGETS
from homonym.triage.confirm import described
from homonym.triage.examine import examine
from homonym_corpus.catalogue import Entry, case_file, catalogue
from support import PLANTS, case_of, closure, homonym, latent_collision, runner_with, use

CAUSE = "numba-uid-collision"


def good():
    return case_of([closure()], *use("a", 3))


@pytest.mark.parametrize(
    ("shelf", "case", "entry", "result"),
    [
        ("failing", latent_collision, {}, "still-failing"),
        ("failing", latent_collision, {"status": "fixed", "until": "99"}, "still-failing"),
        ("failing", latent_collision, {"status": "fixed", "until": "0.1"}, "regressed"),
        ("passing", latent_collision, {}, "regressed"),
        ("failing", good, {}, "fixed"),
        ("failing", good, {"since": "99"}, "passed"),
        ("failing", good, {"depths": ("device",)}, "skipped"),
        ("failing", good, {"python": "3.99"}, "skipped"),
        ("passing", good, {}, "passed"),
    ],
)
def test_a_result_is_compared_with_the_catalogue(
    runner, monkeypatch, tmp_path, shelf, case, entry, result
):
    entries = catalogue() | {CAUSE: Entry(**{"known": "x", "status": "open"} | entry)}
    monkeypatch.setattr(replaying, "catalogue", lambda: entries)
    assert (
        replaying.replay(runner, Saved(tmp_path / f"{CAUSE}.json", case(), shelf)).result == result
    )


@pytest.mark.slow
def test_a_users_corpus_from_a_finding_to_a_guard(runner, tmp_path):
    suspect = examine(runner, latent_collision(), None).suspects[0]
    described(runner, suspect).write(tmp_path / "found")
    shutil.copytree(tmp_path / "found", tmp_path / "again")
    save(case_of([closure("sub")], *use("a", 3.0, 1.0)), tmp_path / "good.json")
    added = homonym("corpus", "add", "found", "again", "good.json", "--corpus", "c", cwd=tmp_path)
    assert (added.returncode, added.stdout.count("added")) == (2, 2)
    assert "again: a duplicate" in added.stderr
    listed = json.loads(homonym("corpus", "list", "--corpus", "c", "--json", cwd=tmp_path).stdout)
    assert [case["known"] for case in listed["corpus"]] == ["numba#10486", None]

    def replay(plant):
        options = ["--json", "--jobs", 1, "--preload", PLANTS / f"numba/{plant}.py"]
        result = homonym("replay", "c", *options, cwd=tmp_path)
        return result.returncode, [case["result"] for case in json.loads(result.stdout)["replayed"]]

    assert replay("random_uids") == (0, ["fixed", "passed"])
    assert replay("swapped_subtraction") == (1, ["still-failing", "regressed"])


def test_a_case_outside_the_shelves_is_not_passed_over(tmp_path):
    folders.add(tmp_path, good(), None, [])
    save(latent_collision(), tmp_path / "stray.json")
    with pytest.raises(folders.BadInput, match="belongs in failing/ or passing/"):
        folders.in_corpus(tmp_path)


def test_the_shipped_corpus_has_every_cause_and_every_op():
    shipped = folders.in_corpus(folders.SHIPPED)
    assert {saved.name for saved in shipped if saved.shelf == "failing"} == set(catalogue())
    for name, target in TARGETS.items():
        passing = [s.case for s in shipped if s.shelf == "passing" and s.case.target == name]
        assert target.profile.ops - {"const", "item"} <= set().union(*map(features, passing))


@pytest.mark.parametrize("name", ["issue-1234", "numba-wrong-result-0123abcd", CAUSE])
@pytest.mark.parametrize("cause", ["numba-class-name", "numba-edit-in-other-file"])
def test_a_case_that_fails_is_never_fixed_whatever_its_file_is_called(
    runner, tmp_path, name, cause
):
    if (name, cause) == (CAUSE, "numba-edit-in-other-file"):
        name = cause  # Beside a known cause's name, what is merely documented does not count.
    saved = Saved(tmp_path / f"{name}.json", load(case_file(cause)), "failing")
    assert replaying.replay(runner, saved).result == "still-failing"


def test_a_failure_outside_the_catalogue_is_still_failing_under_any_name(tmp_path):
    case = case_of([closure("sub")], *use("a", 3.0, 1.0))
    with runner_with("numba/swapped_subtraction") as planted:
        results = [
            replaying.replay(planted, Saved(tmp_path / f"{name}.json", case, "failing")).result
            for name in ("issue-1234", "numba-wrong-result-0123abcd", "numba-crash-0123abcd")
        ]
    assert results == ["still-failing", "still-failing", "regressed"]


def test_a_baseline_still_excuses_a_cause_that_has_since_got_an_id(runner, tmp_path):
    suspect = examine(runner, load(case_file("numba-class-name")), None).suspects[0]
    finding = described(runner, suspect)
    with_no_patch = "numba-wrong-result-" + digest(["namedtuple"])[:8]
    for earlier, excuse in (
        (with_no_patch, "in the baseline"),
        ("numba-distinct-class-names", "in the baseline"),
        ("numba-wrong-result-0123abcd", ""),
    ):
        (tmp_path / "baseline.json").write_text(json.dumps({"format": 1, "causes": [earlier]}))
        assert Excuses(tmp_path / "baseline.json", False).of(finding.id, finding.aliases) == excuse
