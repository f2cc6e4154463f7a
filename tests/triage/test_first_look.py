"""What a campaign spends on a cause that it knows."""

import math

from msgspec.structs import replace

from homonym import load
from homonym.case.model import Call
from homonym.corpus.folders import case_files
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.triage.examine import examine
from homonym.triage.first_look import first_look
from homonym.triage.shrink import Repeat, Shrunk, shrink_some
from homonym_corpus.catalogue import case_file
from support import case_of, define, latent_collision, matrix, number

CAUSE = "numba-uid-collision"


def test_the_catalogues_case_stands_in_for_the_one_that_was_found(runner, tmp_path):
    suspect, before = examine(runner, latent_collision(), None).suspects[0], runner.runs
    finding = first_look(runner, suspect, ()).result
    assert (finding.id, finding.kind, finding.minimized) == (CAUSE, "wrong-result", True)
    assert runner.runs - before <= 4
    finding.write(tmp_path)
    assert load(tmp_path / "case.json") == load(case_file(CAUSE))
    assert load(tmp_path / "found.json") == suspect.case
    assert case_files(tmp_path) == [tmp_path / "case.json"]


def test_it_does_not_where_it_passes(runner, monkeypatch):
    monkeypatch.setattr(
        "homonym.triage.first_look.case_file", lambda _: case_file("numba-mtime-stamp")
    )
    suspect = examine(runner, latent_collision(), None).suspects[0]
    finding = first_look(runner, suspect, ()).result
    assert (finding.case, finding.found, finding.minimized) == (suspect.case, None, False)


def reduced_as_a_sample(runner, case):
    (suspect,) = examine(runner, case).suspects
    sample = replace(suspect, repeats=suspect.cause)
    return suspect.cause, shrink_some(runner, sample, None, math.inf, math.inf, ())


def test_a_sample_shows_a_second_bug_that_a_patch_hides(runner):
    cause, result = reduced_as_a_sample(runner, load(case_file("numba-dead-store")))
    assert isinstance(result, Repeat)
    assert result.of == cause == "numba-dead-store"
    # Under the patch, and only then, no store goes missing.
    fault = """
from numba.core import ir_utils, lowering
store = lowering.Lower.lower_setitem
def lossy(self, *args):
    if self.fndesc.modname != "__main__" or ir_utils.remove_dead_block.__name__ == "keep_stores":
        return store(self, *args)
lowering.Lower.lower_setitem = lossy
"""
    inner = define("f1", "x", ("neg", "x"), kind="inner")
    lines = ("call", "x", {"callees": ("f1",)}), ("store", "t1 y", {"ints": (0,)})
    case = case_of(
        [inner, define("f2", "xy", *lines)], Call("f2", (number(5.0), matrix(2, dtype="float64")))
    )
    with Runner(Toolchain(preload=fault), Limits(120)) as planted:
        cause, result = reduced_as_a_sample(planted, case)
    assert isinstance(result, Shrunk)
    assert (cause, result.result.id) == ("numba-dead-store", "numba-stores-stay-live")
