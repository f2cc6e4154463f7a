"""The parts of hosting a user's own code that need no worker."""

import itertools
import subprocess
import sys

import numba
import pytest
from msgspec.structs import replace

from homonym import BadInput, load, save
from homonym.case.model import Case, Halt, Lose, Resume, Workload
from homonym.programs.kinds import program_of
from homonym.programs.user import cuts
from homonym.programs.user.generate import histories
from homonym.programs.user.helpers import answer, disagree
from homonym.programs.user.lookalikes import Lookalikes, lookalikes
from homonym.programs.user.places import chosen_workload, placed, unplaced
from homonym.programs.user.usage import LOADING, EntryUse, Usage
from homonym.targets.numba import mitigation
from homonym.targets.numba.patches import PATCHES
from homonym.targets.registry import HOSTS
from hosted import fork, fresh, history, script, written


def user(**entries):
    """Each entry is of the function f, and has one symbol, `s`, with this body."""
    stored = {key: EntryUse(body, ("s",) if body else ()) for key, body in entries.items()}
    bodies = {symbol: entry.body for entry in stored.values() for symbol in entry.symbols}
    return Usage(bodies, stored, {"f": set(entries)})


USAGE = {
    LOADING: Usage(functions={"eager": {"e"}}),
    "three": user(k3="x * 3"),
    "seven": user(k7="x * 7"),
    "both": user(k3="", k7=""),
    "parallel": Usage({"p": "p"}, shuns_forks=True),
}


def test_lookalikes_come_with_a_user_of_both():
    assert lookalikes(USAGE) == [Lookalikes("three", "seven", ("both",))]


@pytest.mark.parametrize("kind", ["library", "tests", "script"])
def test_every_history_is_valid_and_every_sort_comes_soon(kind):
    usage = {"script": USAGE["both"]} if kind == "script" else USAGE
    planned = list(itertools.islice(histories(kind, usage, 1, HOSTS["numba"]), 200))
    for _, process in planned:
        case = Case("numba", (), process, workload=Workload(kind))
        program_of(case).validate()
        forks = [step for step in case.steps if getattr(step, "start", "") == "fork"]
        assert not any(call.callee == "parallel" for step in forks for call in step.steps)
    sorts = {sort for sort, _ in planned[:40]}
    assert sorts >= {"cold and then warm", "raced", "with a killed writer", "with a lost file"}
    assert kind == "script" or sorts >= {"shuffled", "split between workers"}


def test_a_case_file_does_not_say_where_the_code_is(tmp_path):
    workload = Workload("tests", ("/somewhere",), ("-p", "plugin"), "/", (("LD_PRELOAD", "x"),))
    racer = fork("a", halts=(Halt("miss", of="f"),), id="p")
    case = history(workload, fresh(racer, Resume("p"), Lose("data"), "b"))
    save(case, tmp_path / "case.json")
    assert load(tmp_path / "case.json") == unplaced(case)
    assert unplaced(case).workload == Workload("tests")
    assert placed(unplaced(case), workload) == case


def test_cuts_hold_only_for_the_source_that_they_were_made_in(tmp_path):
    first = script(written(tmp_path, "import os, sys\nif sys:\n    x = [1, 2]\n"))
    shorter = {cuts.shortened(replace(first, cuts=(part,))) for part in cuts.parts(first)}
    assert shorter >= {
        "import sys\nif sys:\n    x = [1, 2]\n",
        "import os, sys\nif sys:\n    pass\n",
    }
    case = history(
        replace(first, cuts=(1,), digest=cuts.digest_of(first.paths[0])), fresh("script")
    )
    assert placed(case, first).workload.cuts == (1,)
    assert placed(case, script(written(tmp_path, "pass", "other.py"))).workload.cuts == ()


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (1, 2, True),
        ([1], [1, 1], True),
        (True, False, True),
        (1.0, 2.0, False),
        (1, 1.5, False),
        (2**70, 0, False),
    ],
)
def test_only_shapes_and_integers_must_agree(first, second, verdict):
    assert disagree(answer(first), answer(second)) == verdict


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((__file__, [__file__], None), "exclude each other"),
        ((None, ["gone.py::test"], None), "--tests gone.py: No such file"),
        ((None, None, None, None, ["1"]), "--script-arg needs --script"),
        ((__file__, None, None, None, None, ["NAME"]), "is not NAME=VALUE"),
    ],
)
def test_bad_flags_name_their_fault(arguments, complaint):
    with pytest.raises(BadInput, match=complaint):
        chosen_workload(*arguments)


def test_a_mitigation_has_what_it_needs_applies_once_and_warns_on_another_numba(tmp_path):
    assert "kernel-in-wrapper-key" in mitigation.with_needs(["random-uids"])
    reasons = {patch.name: "A reason." for patch in PATCHES if patch.ships}
    for name, version in [("one", numba.__version__), ("two", numba.__version__), ("old", "0.1")]:
        (tmp_path / f"{name}.py").write_text(mitigation.module(reasons, version))
    source = """
        import importlib, warnings
        import numba
        from numba.core.caching import Cache

        stock = Cache._index_key
        with warnings.catch_warnings(record=True) as caught:
            import old
        assert Cache._index_key is stock and "does nothing" in str(caught[0].message)
        import one
        patched = Cache._index_key
        import two
        importlib.reload(one)
        assert stock is not patched is Cache._index_key
        functions = [numba.njit(cache=True)(lambda x: x + 1) for _ in range(2)]
        assert [f(1) for f in functions] == [2, 2] and functions[1].stats.cache_hits
    """
    assert subprocess.run([sys.executable, written(tmp_path, source)]).returncode == 0
