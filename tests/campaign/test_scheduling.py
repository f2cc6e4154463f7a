"""The coordinator, with a pool that runs no compiler."""

import itertools
import sqlite3

import pytest

from homonym.campaign import store
from homonym.campaign.campaign import Campaign
from homonym.campaign.coordinator import Budget
from homonym.campaign.jobs import JobDied, Reply, replies
from homonym.campaign.shards import Shard
from homonym.case.files import digest
from homonym.errors import BadInput, Fatal, HarnessError
from homonym.programs.stream import Stream
from homonym.run.toolchain import Description
from homonym.targets.registry import TARGETS
from homonym.triage.confirm import Unconfirmed
from homonym.triage.examine import Examination, examine
from homonym.triage.finding import Finding
from homonym.triage.first_look import Look, first_look
from homonym.triage.shrink import Progress
from homonym.triage.suspect import Suspect
from homonym_oracles.verdict import Verdict

CLEAN = {"calls": 1}


class Scripted:
    """One job. Every task takes a CPU-second, and `answer(task, *args)` gives its value."""

    count = 1

    def __init__(self, answer):
        self.answer, self.running, self.log = answer, [], []
        self.answered = self.recorded = 0

    def tick(self):
        self.recorded = self.answered

    def submit(self, tag, _, target, description, task, *args):
        self.running.append(tag)
        self.log.append((task, *args))

    def reply(self, seconds):
        self.answered += 1
        return Reply(self.running.pop(), self.answer(*self.log[-1]), 1)

    @property
    def cases(self):
        return [entry[1] for entry in self.log if entry[0] is examine]


def run(folder, answer, tasks, targets=("numba",), **options):
    pool, described = Scripted(answer), Description("1", "full", "3", "print", True)
    with store.opened(folder) as opened:
        campaign = Campaign(opened, pool, dict.fromkeys(targets, described), 1, **options)
        campaign.run(Budget(), lambda: pool.recorded >= tasks, pool.tick)
        return pool, campaign.summary()


def clean(task, case, *args):
    return Examination(counts=CLEAN)


@pytest.mark.parametrize(("cases", "shards"), [(10, 3), (4, 4), (7, 2), (2, 5)])
def test_shards_split_a_budget_evenly_and_without_overlap(cases, shards):
    def taken(shard):
        return [(t, i) for t, r in shard.indices(["b", "a", "c"], cases).items() for i in r]

    parts = [taken(Shard(n + 1, shards)) for n in range(shards)]
    assert sorted(itertools.chain(*parts)) == sorted(taken(Shard()))
    assert len(taken(Shard())) == cases
    assert max(map(len, parts)) - min(map(len, parts)) <= 1


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "-1/2", ""])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(BadInput, match="is no shard"):
        Shard.parse(text)


def test_a_shard_runs_its_own_cases_once_across_a_resume(tmp_path):
    shard = {"shard": Shard(2, 3), "shared_cases": 12}
    first, _ = run(tmp_path, clean, 2, **shard)
    second, _ = run(tmp_path, clean, 99, **shard)
    stream = Stream(TARGETS["numba"], 1)
    assert first.cases + second.cases == [stream.case(i) for i in (1, 4, 7, 10)]
    third, again = run(tmp_path, clean, 99, **shard)
    assert (third.cases, again.total("cases"), again.is_sound) == ([], 4, True)


def test_targets_get_equal_shares_of_cpu(tmp_path):
    _, summary = run(tmp_path, clean, 10, ("numba", "mlir-gpu"))
    assert [totals.cases for totals in summary.targets.values()] == [5, 5]


def endless_triage(task, subject, *args):
    if task is examine:
        verdict = Verdict("wrong-result", 0, 1, "", "")
        return Examination([Suspect(subject, verdict, "numba-uid-collision", "")], CLEAN)
    if task is first_look:
        return Look(subject, Finding("id", "wrong-result", subject.case, *[""] * 9))
    return Progress(subject, runs=(args[0].runs if args[0] else 0) + 1)


def test_minimizing_never_starves_fuzzing_and_goes_on_after_a_resume(tmp_path):
    pool, _ = run(tmp_path, endless_triage, 40)
    assert 19 <= len(pool.cases) <= 21
    assert sum("random-uids" in case.patches for case in pool.cases) > 8  # It steers around it.
    resumed, _ = run(tmp_path, endless_triage, 1)
    assert resumed.log[0][2].runs == 40 - len(pool.cases) - 1


def test_a_full_disk_stops_the_campaign_with_its_store_intact(tmp_path):
    def answer(task, case, *args):
        return Examination(counts=CLEAN | {digest(case) * 200: 1})

    pool, described = Scripted(answer), Description("1", "full", "3", "print", True)
    with store.opened(tmp_path) as opened:
        campaign = Campaign(opened, pool, {"numba": described}, 1)
        opened._database.execute("PRAGMA max_page_count = 25")
        campaign.run(Budget(), lambda: False, lambda: None)
        summary = campaign.summary()
    assert "disk is full" in summary.unchecked[0]
    assert summary.total("cases") == len(pool.cases) - 1
    database = sqlite3.connect(tmp_path / store.DATABASE)
    assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    database.close()
    _, resumed = run(tmp_path, clean, 1)
    assert resumed.total("cases") == len(pool.cases)


def test_a_case_that_halts_the_campaign_is_not_done(tmp_path):
    halted, summary = run(tmp_path, lambda *_: Fatal("no room"), 9)
    assert (len(halted.cases), summary.is_sound) == (1, False)
    assert run(tmp_path, clean, 1)[0].cases == halted.cases


def test_a_task_whose_job_died_runs_again(tmp_path):
    deaths = itertools.cycle([True, False])
    pool, summary = run(
        tmp_path, lambda *task: JobDied("killed") if next(deaths) else endless_triage(*task), 4
    )
    assert [entry[0] for entry in pool.log] == [examine, examine, first_look, first_look]
    assert (summary.total("cases"), len(summary.findings), summary.is_sound) == (1, 1, True)


def test_a_case_with_a_harness_error_is_unchecked_until_a_resume_has_run_it(tmp_path):
    shard = {"shard": Shard(), "shared_cases": 2}
    first, _ = run(tmp_path, lambda *_: HarnessError("ours"), 1, **shard)
    assert not run(tmp_path, clean, 0, **shard)[1].is_sound
    _, again = run(tmp_path, lambda *_: HarnessError("ours"), 1, **shard)
    assert (again.harness_errors, again.is_sound) == (1, False)
    assert str(tmp_path / "errors") in again.remarks[0]
    last, summary = run(tmp_path, clean, 9, **shard)
    assert last.cases[0] == first.cases[0]
    assert (summary.total("cases"), summary.is_sound) == (2, True)
    assert list((tmp_path / "errors").iterdir()) == []
    assert [file.read_text() for file in tmp_path.glob("run-again/*/error.txt")] == ["ours"]


def test_old_errors_do_not_keep_a_resume_from_new_cases(tmp_path):
    first, _ = run(tmp_path, lambda *_: HarnessError("ours"), 99)
    _, summary = run(
        tmp_path,
        lambda _, case, *a: HarnessError("ours") if case in first.cases else clean(_, case),
        23,
    )
    assert (summary.harness_errors, summary.total("cases")) == (20, 3)


def test_a_suspect_that_could_not_be_confirmed_runs_again_on_a_resume(tmp_path):
    def unconfirmed(task, subject, *args):
        if task is first_look:
            return Look(subject, Unconfirmed([0], "", ""))
        return endless_triage(task, subject)

    assert run(tmp_path, unconfirmed, 2)[1].unconfirmed == 1
    assert run(tmp_path, unconfirmed, 2)[1].unconfirmed == 1
    assert run(tmp_path, clean, 1, ("jax",))[1].unconfirmed == 1
    _, summary = run(tmp_path, clean, 1)
    assert (summary.unconfirmed, summary.is_sound, summary.is_complete()) == (0, True, True)


def test_a_target_that_gets_no_new_case_on_a_resume_has_still_been_checked(tmp_path):
    run(tmp_path, clean, 2, ("numba", "mlir-gpu"))
    assert run(tmp_path, clean, 1, ("numba", "mlir-gpu"))[1].unchecked == []
    assert run(tmp_path, clean, 0, ("numba", "jax"))[1].unchecked == ["jax checked no call"]


def test_a_list_of_tasks_outlives_a_job_and_drops_the_reply_at_a_stop():
    class Plain(Scripted):
        def submit(self, tag, task, item):
            super().submit(tag, None, None, None, task, item)

    answers = iter([JobDied("killed"), "A", HarnessError("lost contact")])
    pool = Plain(lambda *_: next(answers))
    found = replies(pool, str, "abc", lambda: pool.answered == 3)
    assert [(reply.tag, reply.value) for reply in found] == [(0, "A")]
    assert [item for _, item in pool.log] == ["a", "a", "b"]
