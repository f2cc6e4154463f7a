"""Edits, halts, exceptions and stores: what they mean, what is refused, and how they shrink."""

import pytest
from msgspec.structs import replace

from homonym.case.edit import prune
from homonym.case.files import digest
from homonym.case.model import Call, Case, Edit, Halt, Lose, Module, Process, Record, Resume
from homonym.errors import BadInput
from homonym.history.line import history_line
from homonym.programs.graph.meaning.describe import features
from homonym.programs.graph.validate import validate
from homonym.programs.kinds import program_of
from homonym.programs.stream import Stream
from homonym.targets.registry import TARGETS
from homonym.triage.minimize import Minimizer
from homonym_oracles.verdict import Verdict
from support import case_of, define, drawing, fork, latent_collision, matrix, number

NUMBA = TARGETS["numba"]
CALL = Call("f1", (number(1),))
EDITED = define(
    "f1", "x", ("const", "", {"value": number(1), "edits": (number(2),)}), ("add", "x t1")
)
NEGATE = define("f1", "x", ("neg", "x"))


def in_library(*steps):
    return Case("numba", (Module("lib", (EDITED,)), Module("main", ())), Process(steps))


def test_a_case_without_new_fields_keeps_its_digest():
    assert digest(latent_collision()) == "dc434a078087e1ee16fe49f6"


def test_only_a_process_that_starts_after_an_edit_sees_it():
    case = in_library(
        Edit("lib"), CALL, fork(CALL), Process((Edit("lib", 0), fork(CALL))), Process((CALL,))
    )
    assert [value.lo.item() for value in NUMBA.interpret(case).results.values()] == [2, 2, 3, 2]


@pytest.mark.parametrize(
    ("inner", "outer", "outcome"),
    [
        ((), (), "raises"),
        (("numpy-errors",), (), "returns"),
        (("python-errors",), ("numpy-errors",), "raises"),
        ((), ("numpy-errors",), "undefined"),
        (("python-errors", "inline"), ("numpy-errors",), "undefined"),
    ],
)
def test_a_zero_divisor_follows_the_error_model(inner, outer, outcome):
    callee = define("f1", "x", ("quot", "x x"), options=inner)
    caller = define("f2", "x", ("call", "x", {"callees": ("f1",)}), options=outer)
    meaning = NUMBA.interpret(case_of([callee, caller], Call("f2", (number(0.0),))))
    assert outcome == (
        "raises" if meaning.thrown else "undefined" if meaning.undefined else "returns"
    )


def test_a_caller_reads_what_its_callee_stored():
    callee = define("f1", "xa", ("store", "x a", {"ints": (1,)}))
    lines = ("call", "x a", {"callees": ("f1",)}), ("item", "a", {"ints": (1,)}), ("add", "t1 t2")
    call = Call("f2", (number(5.0), matrix(2, dtype="float64")))
    total, array = NUMBA.interpret(case_of([callee, define("f2", "xa", *lines)], call)).results[1]
    assert (total.lo.item(), array.lo.tolist()) == (10, [[1, 5]])


def writer(*halts):
    return Process((CALL,), "fork", halts=halts, id="w1")


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        (case_of([EDITED], CALL), "only a library can be edited"),
        (in_library(Edit("../lib"), CALL), "is not defined"),
        (in_library(Lose("data", -1), CALL), "out of range"),
        (in_library(Resume("w1"), writer(Halt("data"))), "has a halt left"),
        (in_library(writer(Halt("data")), Resume("w1"), Resume("w1")), "has a halt left"),
        (in_library(replace(writer(Halt("data")), id="w1); print(1")), "lower-case letter"),
        (in_library(Process((fork(CALL),), halts=(Halt("data"),))), "may only make and call"),
        (case_of([replace(NEGATE, kind="inner")], CALL), "is not defined"),
        (
            case_of([NEGATE], Call("f1", (replace(number(1), record=Record(0)),))),
            "a record is used",
        ),
        (
            case_of([define("f1", "xn", ("recur", "x x"))], Call("f1", (number(1), number(0)))),
            "never recurs",
        ),
        (
            case_of([define("f1", "xn", ("recur", "x x"))], Call("f1", (number(1), number(99)))),
            "calls nest",
        ),
        (
            case_of(
                [define("f1", "ax", ("index", "a x", {"ints": (1,)}))],
                Call("f1", (matrix(2), number(2))),
            ),
            "outside the vector's memory",
        ),
    ],
)
def test_a_bad_case_is_refused_with_its_reason(case, problem):
    with pytest.raises(BadInput, match=problem):
        validate(case)
        NUMBA.interpret(case)


def test_a_writer_that_is_not_resumed_is_killed():
    case = in_library(writer(Halt("index"), Halt("data")), Resume("w1"), CALL)
    assert {"pause", "kill"} <= features(case)
    line = "w1: fork, paused before index 1, killed before data 1 [f(1)]; resume w1; f(1)"
    assert history_line(case.history, program_of(case)) == line
    assert prune(in_library(writer(), Resume("w1"))).history.steps == (fork(CALL),)


@pytest.fixture(scope="module")
def sample():
    stream = Stream(drawing("numba"), seed=5)
    return [stream.case(index) for index in range(40, 120)]


def test_other_targets_refuse_what_they_lack(sample):
    lacking = NUMBA.profile.extras - {"lambda", "eager", "parallel", "signatures"}
    lacking |= {"rewrap", "recur", "store", "raise_if", "through", "call_closed"}
    cases = [case for case in sample if features(case) & lacking]
    assert len(cases) > 30
    for target in (target for target in TARGETS.values() if target is not NUMBA):
        for case in cases[:15]:
            with pytest.raises(BadInput):
                target.interpret(target.adopt(case))


@pytest.mark.parametrize("needed", ["edit", "kill", "lost-index", "recur", "store_view", "rewrap"])
def test_a_case_shrinks_to_the_one_feature_that_matters(sample, needed):
    def test(case):
        NUMBA.interpret(case)
        last = max(n for n, step in enumerate(case.steps) if isinstance(step, Call))
        return Verdict("crash", 0, last, "", "") if needed in features(case) else None

    case = next(case for case in sample if needed in features(case))
    minimizer = Minimizer(case, test(case), test)
    minimizer.run()
    assert features(minimizer.case) - {"processes", "add", "defaults"} == {needed}
