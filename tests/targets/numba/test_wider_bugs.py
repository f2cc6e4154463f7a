"""Stock Numba under edits, races, settings and the rest of Python: each bug gets its own cause."""

import importlib.metadata

import pytest
from msgspec.structs import replace
from packaging.version import Version

from homonym.case.model import (
    Call,
    Case,
    Edit,
    Halt,
    Lose,
    Module,
    Process,
    Record,
    Resume,
    Tensor,
)
from homonym.programs.graph.validate import validate
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.triage.confirm import confirm
from homonym.triage.examine import examine
from support import case_of, closure, define, fork, matrix, number, use

NUMBA = Version(importlib.metadata.version("numba"))
ONE = (number(1),)


def fresh(*steps, **fields):
    return Process(steps, **fields)


def with_library(items, *steps, main=()):
    return Case("numba", (Module("lib", tuple(items)), Module("main", tuple(main))), Process(steps))


def edited(**fields):
    """x + 1, and after an edit x + 2."""
    constant = ("const", "", {"value": number(1), "edits": (number(2),)})
    return define("f1", "x", constant, ("add", "x t1"), **fields)


def options():
    ratio = define("f1", "xy", ("quot", "x y"), cached=True, options=("numpy-errors",))
    again = define("f2", "xy", ("rewrap", "x y", {"callees": ("f1",)}), cached=True)
    args = number(1.0), number(0.0)
    return case_of([ratio, again], Call("f1", args), Call("f2", args))


def settings():
    peek = define("f1", "ax", ("index", "a x", {"ints": (1,)}), cached=True)
    call = Call("f1", (matrix(3), number(2)))
    return case_of([peek], call, fresh(call, settings=("check-bounds",)))


def other_file():
    caller = define("f2", "x", ("call", "x", {"callees": ("f1",)}), cached=True, name="g")
    call = Call("f2", ONE)
    return with_library([edited()], call, Edit("lib"), fresh(call), main=[caller])


def torn_save():
    call = Call("f1", ONE)
    killed = fresh(call, halts=(Halt("data"),))
    return with_library([edited(cached=True)], call, Edit("lib"), killed, fresh(call))


def stamp_after_import():
    function = replace(closure(cached=True), results=("t3",))
    body = (*edited().body, replace(function.body[0], id="t3", args=("t2", "k")))
    steps = Edit("lib"), *use("a", 3), fresh(*use("b", 3))
    return with_library([replace(function, body=body)], *steps)


def race():
    first = Process(use("a", 3), "fork", halts=(Halt("index"),), id="w1")
    second = Process(use("b", 7), "fresh", halts=(Halt("data"),), id="w2")
    return case_of([closure(cached=True)], first, second, Resume("w1"), Resume("w2"), *use("c", 3))


def gufunc_wrapper():
    steps = fork(*use("a", 3)), Lose("data", 1), fork(*use("b", 7), *use("c", 3))
    return replace(case_of([closure(cached=True, kind="gufunc")], *steps), patches=("random-uids",))


def gufunc_uid():
    steps = fork(*use("a", 3)), *use("b", 3), *use("c", 7)
    return case_of([closure(cached=True, kind="gufunc")], *steps)


def caller_named_like_callee():
    callee = define("f1", "x", ("neg", "x"), cached=True)
    caller = replace(define("f2", "x", ("call", "x", {"callees": ("f1",)})), results=("t1", "x"))
    return case_of([callee, caller], fork(Call("f1", ONE)), Call("f2", ONE))


def recursion(patches=()):
    function = define("f1", "xn", ("recur", "x x"), ("add", "t1 x"), cached=True)
    call = Call("f1", (number(1), Tensor("int32", (2,))))
    return replace(case_of([function], fork(call), fork(call)), patches=patches)


def recursion_into_cache():
    return recursion(("unresolved-not-cached",))


def of_class(record):
    return Call("f1", (replace(number(1), record=record),))


def class_by_value():
    call = of_class(Record(0, form="struct"))
    return case_of([define("f1", "x", ("field", "x"), cached=True)], fork(call), fork(call))


def class_name():
    same = replace(define("f1", "x", ("field", "x")), results=("t1", "x"))
    return case_of([same], of_class(Record(0)), of_class(Record(1, imported=True)))


def dead_store():
    inner = define("f1", "x", ("neg", "x"), kind="inner")
    store = ("store_each", "t1 a b", {"ints": (0,)})
    outer = define("f2", "xab", ("call_closed", "x", {"callees": ("f1",)}), store)
    return case_of([inner, outer], Call("f2", (Tensor("float32", (5.0,)), matrix(2), matrix(2))))


def inner_default():
    inner = define("f1", "xy", ("add", "x y"), kind="inner", defaults=(Tensor("int32", (2,)),))
    outer = define("f2", "x", ("call", "x", {"callees": ("f1",)}))
    return case_of([inner, outer], Call("f2", (Tensor("int32", (1,)),)))


def inner_raise():
    inner = define("f1", "xy", ("lt", "x y"), ("raise_if", "x t1 y"), kind="inner")
    outer = define("f2", "xy", ("call_closed", "x y", {"callees": ("f1",)}))
    return case_of([inner, outer], Call("f2", (number(1), number(2))))


def nonlocal_twice():
    inner = define("f1", "x", ("add", "x x"), ("mul", "t1 t1"), kind="inner")
    outer = define("f2", "x", ("call_nonlocal", "x", {"callees": ("f1",)}))
    return case_of([inner, outer], Call("f2", (number(3),)))


def same_stamp():
    call = Call("f1", ONE)
    return with_library([edited(cached=True)], call, Edit("lib", keeps_stamp=True), fresh(call))


# The last field says whether the reproducer runs too. Between them, those use every helper.
BUGS = [
    (options, "numba-options-not-in-key", "wrong-result", True),
    (settings, "numba-settings-not-in-key", "wrong-result", False),
    (other_file, "numba-edit-in-other-file", "wrong-result", False),
    (torn_save, "numba-torn-save", "wrong-result", True),
    (stamp_after_import, "numba-stamp-after-import", "wrong-result", False),
    (race, "numba-index-race", "wrong-result", True),
    (gufunc_wrapper, "numba-gufunc-wrapper", "crash", True),
    (gufunc_uid, "numba-uid-collision", "wrong-result", False),
    (caller_named_like_callee, "numba-uid-collision", "rejected", False),
    (recursion, "numba-cached-recursion", "crash", False),
    (recursion_into_cache, "numba-recursion-into-cache", "rejected", False),
    (class_by_value, "numba-class-by-value", "missed-hit", False),
    (class_name, "numba-class-name", "wrong-result", True),
    (dead_store, "numba-dead-store", "wrong-result", False),
    (inner_raise, "numba-inner-raise", "wrong-result", False),
    (inner_default, "numba-inner-default", "rejected", False),
]


def found(runner, case):
    validate(case)
    suspects = examine(runner, case, None).suspects
    return [suspect for suspect in suspects if suspect.cause != "numba-uid-drift"]


@pytest.mark.parametrize(("case", "cause", "kind", "cold"), BUGS, ids=[b[0].__name__ for b in BUGS])
def test_a_bug_is_cured_by_its_own_patch(runner, case, cause, kind, cold):
    suspect, *others = found(runner, case())
    assert all(other.cause for other in others)
    assert (suspect.cause, suspect.verdict.kind) == (cause, kind)
    assert suspect.case.patches == case().patches
    if cold:
        assert confirm(runner, suspect, thorough=False).entry.status in ("open", "unreported")


def test_an_edit_that_keeps_the_stamp_is_seen_only_by_a_hash_of_the_source(runner):
    case = same_stamp()
    if Version("0.68") <= NUMBA:
        assert found(runner, case) == []
    by_time = (
        "import os\nfrom numba.core.caching import _SourceFileBackedLocatorMixin as Locator\n"
        "Locator.get_source_stamp = lambda self: os.stat(self._py_file)[6:9:2]"
    )
    with Runner(Toolchain(preload=by_time), Limits()) as planted:
        assert [suspect.cause for suspect in found(planted, case)] == ["numba-mtime-stamp"]


def test_two_writes_to_a_nonlocal_are_refused_or_blamed_and_one_is_right(runner):
    examination = examine(runner, nonlocal_twice(), None)
    causes = [suspect.cause for suspect in examination.suspects]
    assert causes == ([] if examination.refusal else ["numba-nonlocal-twice"])
    once = runner.run(replace(nonlocal_twice(), patches=("one-nonlocal-write",)))
    assert (once.verdicts, once.counts()["calls"]) == ([], 1)


def test_a_cache_recovers_from_losses_and_from_a_writer_killed_in_mid_file(runner):
    killed = Process(use("b", 3), "fork", halts=(Halt("open", 2),))
    steps = (
        fork(*use("a", 3)),
        Lose("data"),
        Lose("index"),
        killed,
        fork(*use("c", 3)),
        *use("d", 3),
    )
    examination = examine(runner, case_of([closure(cached=True)], *steps), None)
    assert {suspect.cause for suspect in examination.suspects} <= {"numba-uid-drift"}
    assert (examination.counts["calls"], examination.counts["cache_hits"]) == (3, 1)


def test_a_function_with_no_name_yet_can_be_observed():
    """A gufunc compiles as it is defined, here while its library is being imported."""
    plant = "import os\nfrom numba.core.caching import Cache\nkey = Cache._index_key\n"
    plant += "Cache._index_key = lambda *args: (key(*args), os.getpid())"
    function = define("f1", "x", ("neg", "x"), kind="gufunc", cached=True)
    with Runner(Toolchain(preload=plant), Limits()) as planted:
        (suspect,) = found(planted, with_library([function], fresh(Call("f1", ONE))))
        assert confirm(planted, suspect, thorough=False).kind == "missed-hit"
