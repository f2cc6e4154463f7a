"""How a command ends when not everything was checked."""

import pytest

from homonym.campaign.summary import Listed, Summary
from homonym.cli.conclusion import Conclusion
from homonym.run.toolchain import Limits, Toolchain
from homonym.triage.finding import Finding
from support import division


def listed(path):
    texts = dict.fromkeys(["id", "title", "expected", "actual", "shared_name", "history"], "x")
    texts |= {"version": "1", "python": "3", "depth": "full"}
    return Listed(Finding(kind="wrong-result", case=division(), patch=None, **texts), path)


@pytest.mark.parametrize(
    ("doubt", "status"),
    [({}, 0), ({"unconfirmed": 1}, 3), ({"waiting": 1}, 3), ({"interrupted": True}, 3)],
)
def test_exit_zero_masks_only_findings_and_a_baseline_needs_a_full_check(tmp_path, doubt, status):
    baseline = tmp_path / "baseline.json"
    conclusion = Conclusion(Toolchain(), Limits(), False, write_baseline=baseline, exit_zero=True)
    assert conclusion.conclude(Summary(findings=[listed(tmp_path)], **doubt)) == status
    assert baseline.exists() == (status == 0)


def test_a_path_cannot_act_on_the_terminal(tmp_path, capsys):
    folder = tmp_path / "a\nb\x1b[2J"
    folder.mkdir()
    (folder / "repro.py").write_text("pass\n")
    summary = Summary(findings=[listed(folder)], out=folder)
    assert Conclusion(Toolchain(), Limits(), False).conclude(summary) == 1
    printed = capsys.readouterr().out
    assert printed.count(r"a\x0ab\x1b[2J") == 4
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("cause", "status"), [("numba-uid-collision", 0), ("numba-crash-12345678-new", 3)]
)
def test_a_waiting_suspect_with_an_excused_cause_leaves_nothing_unchecked(cause, status):
    summary = Summary(waiting=1, unsettled=[cause])
    assert Conclusion(Toolchain(), Limits(), True, allow_known=True).conclude(summary) == status
    assert Conclusion(Toolchain(), Limits(), True).conclude(summary) == 3


def test_many_findings_fit_one_screen_and_the_first_is_shown_in_full(tmp_path, capsys):
    found = [listed(tmp_path / f"cause-{n}") for n in range(40)]
    Conclusion(Toolchain(), Limits(), False).conclude(Summary(findings=found, out=tmp_path))
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) <= 24
    assert printed.count("homonym replay") == 1 and "cause-0\n" in printed
    assert "and 31 more" in printed and "40 findings" in printed and "homonym report" in printed
