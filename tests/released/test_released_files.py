"""Today's commands open what the release wrote, and lose none of it."""

import subprocess
import sys

from command import answer, homonym

KNOWN, UNEXPLAINED = "numba-uid-collision", "numba-wrong-result-2b1232fc"
PLANTED = ("--preload", "preload.py")


def by_id(summary):
    return {finding["id"]: finding for finding in summary["findings"]}


def test_report_shows_every_finding_and_changes_no_state(released):
    for folder, state, parts in [
        ("campaign", "campaign.sqlite", [KNOWN, UNEXPLAINED, "f{1.0}(3.0) is 2.0", "not yet mini"]),
        ("library-campaign", "library.json", [KNOWN, "numba#10486", "int64[] [7]"]),
    ]:
        before = (released / folder / state).read_bytes()
        assert homonym("report", folder, cwd=released).returncode == 0
        page = (released / folder / "report.html").read_text()
        assert [part for part in parts if part not in page] == []
        assert (released / folder / state).read_bytes() == before


def test_a_cause_of_both_sorts_of_campaign_is_one_entry_in_their_report(released):
    assert homonym("report", "campaign", "library-campaign", cwd=released).returncode == 0
    page = (released / "report.html").read_text()
    assert [page.count(f"<h2>{id_}</h2>") for id_ in (KNOWN, UNEXPLAINED)] == [1, 1]


def test_a_campaign_replays_and_its_baseline_excuses_both_findings(released):
    status, summary = answer(
        "replay", "campaign", *PLANTED, "--baseline", "baseline.json", cwd=released
    )
    assert [each["result"] for each in summary["replayed"]] == ["failed", "failed"]
    assert {finding["known"] for finding in summary["findings"]} == {"numba#10486", None}
    assert status == 0


def test_a_campaign_resumes_and_finishes_its_minimization(released):
    no_new_case = ("--cases", 1, "--shard", "2/2")
    status, summary = answer(
        "fuzz", "numba", *PLANTED, *no_new_case, "--out", "campaign", cwd=released
    )
    assert (status, summary["cases"], summary["seed"], summary["harness_errors"]) == (1, 3, 1, 0)
    assert summary["targets"]["numba"]["checked"]["calls"] == 6
    found = by_id(summary)
    assert found.keys() == {KNOWN, UNEXPLAINED}
    for finding in found.values():
        assert (finding["kind"], finding["occurrences"]) == ("wrong-result", 1)
        assert finding["minimized"]
    script = released / found[KNOWN]["path"] / "repro.py"
    assert subprocess.run([sys.executable, script], cwd=released).returncode == 1


def test_a_library_campaign_replays_and_resumes(released):
    library = ("--library", "library.py")
    status, summary = answer("replay", "library-campaign", *library, cwd=released)
    assert (status, list(by_id(summary))) == (1, [KNOWN])
    status, summary = answer(
        "fuzz", *library, "--cases", 1, "--out", "library-campaign", cwd=released
    )
    assert (status, summary["cases"], summary["seed"], summary["harness_errors"]) == (1, 9, 1, 0)
    assert summary["library"]["checked"] == ["three", "seven", "both"]
    assert by_id(summary)[KNOWN]["minimized"]


def test_a_corpus_is_listed_and_replayed(released):
    _, listed = answer("corpus", "list", "--corpus", "corpus", cwd=released)
    assert [row["cause"] for row in listed["corpus"]] == [KNOWN, UNEXPLAINED, None]
    status, summary = answer("replay", "corpus", *PLANTED, cwd=released)
    results = [each["result"] for each in summary["replayed"]]
    assert (status, results) == (0, ["still-failing", "still-failing", "passed"])


def test_findings_go_into_a_corpus_under_their_ids_and_only_once(released):
    (released / "corpus/failing" / f"{UNEXPLAINED}.json").unlink()
    run = homonym("corpus", "add", "campaign", "--corpus", "corpus", cwd=released)
    assert (run.returncode, run.stderr.count("duplicate")) == (2, 1)
    _, listed = answer("corpus", "list", "--corpus", "corpus", cwd=released)
    assert [row["cause"] for row in listed["corpus"]] == [KNOWN, UNEXPLAINED, None]
