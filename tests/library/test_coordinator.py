"""A library's campaign, with a pool that runs no compiler."""

import itertools

import pytest

from homonym.campaign import store
from homonym.campaign.coordinator import Budget
from homonym.campaign.lanes import LaneDied, Reply
from homonym.errors import BadInput, Halt
from homonym.library.alone import Alone, Entry, Surveyed, survey
from homonym.library.blame import Blamed, Suspect, blame
from homonym.library.campaign import LibraryCampaign
from homonym.library.execute import Library, Run
from homonym.library.file import Opened
from homonym.library.finding import Finding, confirm
from homonym.library.judge import Examination, examine
from homonym.library.minimize import shrink
from homonym.report.page import write
from homonym.run.runner import HarnessError
from homonym.run.toolchain import Description
from homonym_oracles.verdict import Verdict

CASE = "<script>"
TASKS = [survey, examine, blame, confirm, shrink, confirm]


def one_finding(task, library, subject, *_):
    if task is survey:
        return Surveyed(Alone("1", {"s": "b"}, {"e": Entry("b", ("s",))}), [])
    if task is examine:
        return Examination([CASE], {"calls": 1}, False), Run([], False, {})
    if task is blame:
        verdict = Verdict("wrong-result", 0, 1, "1", "2")
        return Blamed([Suspect(subject, verdict, "numba-uid-collision")])
    if task is shrink:
        return subject, 1, True
    return Finding(subject, "1", "3", "full", "the script", "", 1, 1)


class Scripted:
    count = 1

    def __init__(self, answer):
        self.answer, self.running, self.tasks = answer, [], []

    def submit(self, tag, task, *args):
        self.running.append(tag)
        self.tasks.append(task)
        self.args = args

    def reply(self, seconds):
        return Reply(self.running.pop(), self.answer(self.tasks[-1], *self.args), 1)


def run(folder, answer, stopping=lambda: False):
    (folder / "own.py").touch()
    library = Library(folder / "own.py", {}, (CASE,))
    opened, pool = Opened(library, Description("1", "full", "3", "", True), []), Scripted(answer)
    campaign = LibraryCampaign(folder, pool, opened, "python", 1)
    campaign.run(Budget(cases=1), stopping, lambda: None)
    return pool.tasks, campaign.summary()


def test_every_task_whose_lane_died_runs_again(tmp_path):
    deaths = itertools.chain([True, False] * 5, itertools.repeat(False))
    tasks, summary = run(
        tmp_path, lambda *task: LaneDied("killed") if next(deaths) else one_finding(*task)
    )
    assert tasks == [task for task in TASKS[:5] for _ in range(2)] + TASKS[5:]
    assert (summary.total("cases"), summary.is_sound) == (1, True)
    assert [item.finding.minimized for item in summary.findings] == [True]


def test_the_third_death_is_a_harness_error(tmp_path):
    tasks, summary = run(tmp_path, lambda *_: LaneDied("killed"))
    assert (tasks, summary.harness_errors) == ([survey] * 3, 1)


@pytest.mark.parametrize("spoilt", [survey, examine, blame, confirm, shrink])
def test_a_reply_that_comes_with_the_stop_signal_is_dropped_and_redone(tmp_path, spoilt):
    signals = []

    def answer(task, *args):
        signals.extend([task] * (task is spoilt))
        return HarnessError("lost contact") if signals else one_finding(task, *args)

    assert run(tmp_path, answer, lambda: bool(signals))[1].harness_errors == 0
    tasks, resumed = run(tmp_path, one_finding)
    assert spoilt in tasks
    assert (resumed.is_sound, len(resumed.findings)) == (True, 1)


@pytest.mark.parametrize("spoilt", [survey, examine, blame, confirm])
def test_what_ended_in_a_harness_error_runs_again_on_a_resume(tmp_path, spoilt):
    def answer(task, *args):
        return HarnessError("ours") if task is spoilt else one_finding(task, *args)

    assert not run(tmp_path, answer)[1].is_sound
    _, resumed = run(tmp_path, one_finding)
    assert (resumed.is_sound, resumed.unconfirmed, len(resumed.findings)) == (True, 0, 1)


def test_a_full_disk_stops_it_and_is_no_harness_error(tmp_path):
    tasks, summary = run(tmp_path, lambda *_: Halt("no room"))
    assert (tasks, summary.harness_errors) == ([survey], 0)
    assert summary.unchecked[-1] == "the campaign stopped, and can resume: no room"


def test_its_folder_makes_a_report_and_takes_no_other_campaign(tmp_path):
    run(tmp_path, one_finding)
    page = write([tmp_path], None).read_text()
    for text in ("numba#10486", "the script", "&lt;script&gt;", "1 cases were compared"):
        assert text in page
    assert CASE not in page
    with pytest.raises(BadInput, match="campaign with --library"), store.opened(tmp_path):
        pass
