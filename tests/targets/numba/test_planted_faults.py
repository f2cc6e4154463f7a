"""Each oracle catches faults of its own, and their scripts show them without Homonym."""

import pytest
from msgspec.structs import replace

from homonym.case.model import Call, Make, Module, Process
from homonym.programs.graph.meaning.describe import features
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.triage.confirm import confirm
from homonym.triage.examine import examine
from homonym.triage.shrink import shrink
from support import (
    PLANTS,
    case_of,
    closure,
    define,
    division,
    fork,
    latent_collision,
    number,
    pair,
    run_script,
    runner_with,
    use,
    use_pair,
)


def twice(**fields):
    return case_of([closure(**fields)], fork(*use("a", 3)), *use("b", 3))


def two_closures(x=1, **fields):
    return case_of([closure(**fields)], *use("a", 3, x), *use("b", 7, x))


def both(x):
    return case_of([closure(), pair()], use("a", 3)[0], use("b", 7)[0], *use_pair("a", "b", x))


def only_the_second():
    return case_of([closure(), pair()], *use("a", 3, 0), use("b", 7)[0], *use_pair("b", "b", 0))


def in_a_library():
    program = (Module("lib", (closure("sub"), Make("a", "f1", (number(3.0),)))), Module("main", ()))
    return replace(division(), program=program, history=Process((Call("a", (number(1.0),)),)))


# With x = 0 every closure gives 0, so only the oracle in question can see the fault.
FAULTS = [
    ("no_uid", two_closures(0), "collision", "numba-shared-name"),
    ("no_uid", both(1), "wrong-result", "numba-shared-name"),
    ("callee_by_name", only_the_second(), "misbound", None),
    ("pid_in_name", twice(), "unstable-name", None),
    ("key_without_captures", two_closures(0, cached=True), "stale-hit", "numba-stale-entry"),
    ("key_without_captures", latent_collision(), "wrong-result", "numba-stale-entry"),
    ("key_with_pid", twice(cached=True), "missed-hit", None),
    ("swapped_subtraction", in_a_library(), "wrong-result", None),
    ("compile_error", division(), "rejected", None),
    ("segfault", division(), "crash", None),
    ("memory", division(), "crash", None),
    ("hang", division(), "hang", None),
    ("spin", division(), "hang", None),
]


@pytest.mark.parametrize(
    ("plant", "case", "kind", "cause"), FAULTS, ids=[f"{f[0]}-{f[2]}" for f in FAULTS]
)
def test_a_planted_fault_is_caught(runner, tmp_path, plant, case, kind, cause):
    stock = examine(runner, replace(case, patches=("random-uids",))).suspects
    assert {suspect.cause for suspect in stock} <= {"numba-uid-drift"}
    with runner_with(
        f"numba/{plant}", seconds=2 if kind == "hang" else 60, megabytes=700
    ) as planted:
        suspect = examine(planted, case, None).suspects[0]
        assert (suspect.verdict.kind, suspect.cause) == (kind, cause)
        finding = confirm(planted, suspect, thorough=False)
        # The runner goes on after whatever happened to that worker.
        assert planted.run(case_of([closure()], *use("a", 3))).verdicts == []
    assert finding.entry is None
    assert finding.output.strip()
    assert run_script(finding.reproducer.replace("import preload", ""), tmp_path) == 0


def test_a_child_that_fails_does_not_hide_what_follows_it():
    faults = (
        (PLANTS / f"numba/{name}.py").read_text()
        for name in ("compile_error", "swapped_subtraction")
    )
    other = replace(closure("sub"), id="f2")
    steps = fork(*use("a", 4.0, 1.0)), Make("b", "f2", (number(4.0),)), Call("b", (number(1.0),))
    with Runner(Toolchain(preload="\n".join(faults)), Limits()) as runner:
        (suspect,) = examine(runner, case_of([closure("div"), other], *steps)).suspects
        assert confirm(runner, suspect, thorough=False).kind == "wrong-result"


def test_an_error_as_the_program_is_defined_is_confirmed():
    fault = "import numba\nnumba.core.dispatcher.Dispatcher.enable_caching = lambda self: [][0]"
    function = define("f1", "x", ("neg", "x"), cached=True)
    with Runner(Toolchain(preload=fault), Limits()) as runner:
        (suspect,) = examine(runner, case_of([function], Call("f1", (number(1),)))).suspects
        assert confirm(runner, suspect, thorough=False).kind == "rejected"


def test_slow_steps_are_no_hang():
    fault = (
        "import time\nfrom numba.core.lowering import Lower\nlower = Lower.lower\n"
        "Lower.lower = lambda self: (time.sleep(1), lower(self))"
    )
    steps = (step for n in range(3) for step in use(f"a{n}", n))
    with Runner(Toolchain(preload=fault), Limits(seconds=2.9)) as runner:
        assert runner.run(case_of([closure()], *steps)).verdicts == []


@pytest.mark.slow
def test_a_missing_uid_needs_one_process_and_no_cache():
    with runner_with("numba/no_uid") as runner:
        finding = shrink(runner, examine(runner, latent_collision()).suspects[0]).result
    assert (finding.id, finding.kind) == ("numba-shared-name", "wrong-result")
    assert not features(finding.case) & {"processes", "cached"}
    assert finding.case.patches == ()


def test_a_planted_key_fault_and_the_real_bug_are_told_apart(tmp_path):
    """The fault confuses only floats, so the closures over ints still collide as they really do."""
    plant = tmp_path / "plant.py"
    plant.write_text(
        "from numba.core import caching\n"
        "dumps = caching.dumps\n"
        "def blind(value):\n"
        "    floats = isinstance(value, tuple) and all(type(v) is float for v in value)\n"
        "    return dumps(() if floats else value)\n"
        "caching.dumps = blind\n"
    )
    case = latent_collision()
    steps = (*case.history.steps, *use("e1", 0.5, 1.0), *use("e2", 2.0, 1.0))
    with runner_with(plant.with_suffix("")) as runner:
        suspects = examine(runner, replace(case, history=Process(steps)), None).suspects
    blamed = {suspect.cause: suspect.verdict.kind for suspect in suspects}
    assert blamed["numba-stale-entry"] == "wrong-result"
    assert blamed["numba-uid-collision"] == "collision"
