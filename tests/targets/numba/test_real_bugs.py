"""Stock Numba: its real bugs are blamed on the right cause, and legal behaviour passes."""

import pytest
from msgspec.structs import replace

from homonym.case.model import Call, Factory, Function, Make, Node, Process, Ref, Tuple
from homonym.targets.interface import Conditions
from homonym.targets.registry import TARGETS
from homonym.triage.confirm import confirm
from homonym.triage.examine import examine
from homonym.triage.shrink import shrink
from homonym_corpus.catalogue import catalogue
from support import (
    case_of,
    closure,
    fork,
    latent_collision,
    number,
    pair,
    run_script,
    runner_with,
    use,
    use_pair,
)


def found(runner, case, escalate=False):
    suspects = examine(runner, case, frozenset() if escalate else None).suspects
    return [suspect for suspect in suspects if suspect.cause != "numba-uid-drift"]


def bound_by_symbol():
    steps = (fork(*use("a", 3)), fork(*use("b", 7)), use("c", 3)[0], use("d", 7)[0])
    return case_of(
        [closure(cached=True), pair("call_symbol", cached=True)], *steps, *use_pair("c", "d")
    )


def return_types_differ():
    steps = (fork(*use("a", 3)), fork(*use("b", 0.5)), use("c", 3)[0], use("d", 0.5)[0])
    return case_of([closure(cached=True), pair()], *steps, *use_pair("c", "d"))


def captured_dispatcher():
    def process(n):
        outer = Make(f"c{n}", "f2", (Ref(f"a{n}"), Ref(f"b{n}")))
        return fork(use(f"a{n}", 3)[0], use(f"b{n}", 7)[0], outer, Call(outer.id, (number(1),)))

    return case_of([closure(), pair(cached=True)], process(1), process(2))


def fastmath_order():
    processes = [Process(use(f"a{seed}", 3.0, 1.0), hash_seed=seed) for seed in (0, 1, 2)]
    return case_of([closure(options=("fastmath-approximate",))], *processes)


def inherited_flags():
    body = (Node("t1", "add", ("x", "y")), Node("t2", "sub", ("t1", "y")))
    inner = Function("f1", "f", ("x", "y"), body, ("t2",))
    call = (Node("t", "call", ("x", "y"), ("f1",)),)
    outer = Function("f2", "g", ("x", "y"), call, ("t",), options=("fastmath",))
    args = (number(1.0), number(1e17))
    return case_of([inner, outer], Call("f2", args), Call("f1", args))


@pytest.mark.parametrize(
    ("case", "cause", "kind"),
    [
        (latent_collision, "numba-uid-collision", "collision"),
        (bound_by_symbol, "numba-uid-collision", "wrong-result"),
        (return_types_differ, "numba-uid-collision", "rejected"),
        (captured_dispatcher, "numba-captured-dispatcher", "missed-hit"),
        (fastmath_order, "numba-fastmath-order", "unstable-name"),
        (inherited_flags, "numba-inherited-flags", "wrong-result"),
    ],
)
def test_a_reproducer_fails_until_the_patch_is_on(runner, tmp_path, case, cause, kind):
    (suspect,) = found(runner, case())
    assert (suspect.cause, suspect.verdict.kind) == (cause, kind)
    target = TARGETS["numba"]
    patch = catalogue()[cause].patch
    under = Conditions("A title", None, 60, 4096, "full")
    for patches, status in ((suspect.case.patches, 1), ((*suspect.case.patches, patch), 0)):
        changed = replace(suspect.case, patches=patches)
        source = target.reproducer(changed, target.interpret(changed), suspect.verdict, under)
        assert run_script(source, tmp_path) == status


def test_a_latent_collision_becomes_a_short_script_with_a_wrong_number(runner, tmp_path):
    (suspect,) = found(runner, latent_collision(), escalate=True)
    finding = shrink(runner, suspect).result
    assert (finding.kind, finding.entry.known) == ("wrong-result", "numba#10486")
    assert finding.minimize_runs <= 100
    assert len(finding.reproducer.splitlines()) <= 60
    assert finding.failure_rate == 1
    assert "are both _ZN" in finding.shared_name
    assert run_script(finding.reproducer, tmp_path) == 1


def test_a_script_that_cannot_run_does_not_claim_the_bug(runner, tmp_path):
    (suspect,) = found(runner, latent_collision())
    (tmp_path / "numba.py").write_text("raise ImportError")
    assert run_script(confirm(runner, suspect, False).reproducer, tmp_path) == 2


def test_random_uids_leave_nothing_to_find():
    with runner_with("numba/random_uids") as runner:
        assert found(runner, latent_collision(), escalate=True) == []
        assert found(runner, bound_by_symbol()) == []


def test_equal_but_distinct_captures_get_their_own_entries(runner):
    values = (0.0, -0.0, 1, True, 1.0)
    uses = [[step for n, k in enumerate(values) for step in use(f"{a}{n}", k, 2)] for a in "ab"]
    examination = examine(runner, case_of([closure(cached=True)], fork(*uses[0]), *uses[1]))
    assert examination.suspects == []
    assert examination.counts["cache_hits"] == len(values)


def test_one_name_for_equal_bodies_is_no_collision(runner):
    """The two closures differ only in an item that they never read."""
    body = (Node("t1", "item", ("k",), ints=(0,)), Node("t2", "mul", ("x", "t1")))
    function = Function("f1", "f", ("x",), body, ("t2",), (Factory("make", ("k",)),), cached=True)

    def made(id_, last):
        return Make(id_, "f1", (Tuple((number(3), number(last))),)), Call(id_, (number(1),))

    steps = (fork(*made("a", 5)), fork(*made("b", 7)), *made("c", 5), *made("d", 7))
    assert found(runner, case_of([function], *steps)) == []


@pytest.mark.parametrize("start", ["fork", "fresh"])
def test_sent_functions_run_in_the_child_and_in_a_reproducer(start, tmp_path):
    make, call = use("a", 3.0, 1.0)
    case = case_of([closure("sub")], make, Process((call,), start, receives=("a",)))
    with runner_with("numba/swapped_subtraction") as runner:
        (suspect,) = found(runner, case)
        assert run_script(confirm(runner, suspect, False).reproducer, tmp_path) == 1
