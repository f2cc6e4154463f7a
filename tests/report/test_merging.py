import re

from command import homonym
from homonym.campaign import store
from homonym.campaign.ledger import CauseRecord
from homonym.run.toolchain import Description
from homonym.triage.finding import Finding
from support import division


def shard(folder, cases, findings, fingerprint="a"):
    texts = dict.fromkeys(["title", "patch", "expected", "actual", "shared_name", "history"], "")
    texts |= {"version": "1", "python": "3", "depth": "full", "case": division()}
    records = [
        CauseRecord(id_, None, 1, seen, Finding(id=id_, kind=kind, reproducer=script, **texts))
        for id_, kind, seen, script in findings
    ]
    found = Description("1", "full", "3", fingerprint, True)
    totals = store.Totals(found, cases=cases, counts={"calls": 2 * cases})
    with store.opened(folder) as opened:
        state = store.State(1, {"numba": totals}, cpu_seconds=3, seconds=2)
        opened.commit(state, records, sample=True)


def words(file):
    return " ".join(re.sub(r"<[^>]*>", " ", file.read_text()).split())


def test_shards_merge_into_one_entry_for_each_cause(tmp_path):
    shard(tmp_path / "1", 10, [("both", "crash", 2, "milder"), ("only-one", "crash", 1, "")])
    shard(tmp_path / "2", 5, [("both", "wrong-result", 3, "the worst")])
    run = homonym("report", "1", "2", "./1", cwd=tmp_path)
    assert (run.returncode, run.stdout) == (0, "report.html\n")
    page = words(tmp_path / "report.html")
    for part in [
        "2 findings, 2 new",
        "It ran 15 cases",
        "1 both Wrong result New 5 1 s 2 only-one Crash New 1 1 s",
        "Files 1/findings/both, 2/findings/both",
        "the worst",
        "30 calls whose",
    ]:
        assert page.count(part) == 1, part
    assert "milder" not in page


def test_counts_from_different_builds_stay_apart(tmp_path):
    shard(tmp_path / "1", 10, [], "first-build")
    shard(tmp_path / "2", 5, [], "second-build")
    assert homonym("report", "1", "2", "--out", "all.html", cwd=tmp_path).returncode == 0
    page = words(tmp_path / "all.html")
    assert re.findall(r"(\S+-build)\) Depth .*? (\d+) calls", page) == [
        ("first-build", "20"),
        ("second-build", "10"),
    ]
