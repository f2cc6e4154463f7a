"""Tree programs on the real Numba."""

import platform
from pathlib import Path
from unittest import mock

import pytest
from msgspec.structs import replace

from homonym import load
from homonym.case.model import Call, Make, Process
from homonym.errors import HarnessError
from homonym.run.probing import Probing
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS
from homonym.targets.switches import Patch
from homonym.triage.blame import patched
from homonym.triage.examine import examine
from homonym.triage.glance import reaches
from homonym.triage.shrink import shrink
from homonym_corpus.catalogue import case_file, catalogue
from support import a_few, run_script, runner_with
from trees import function, program, t, vector

ONE = t("params:one")


def kinds(outcome):
    return [verdict.kind for verdict in outcome.verdicts]


def preloaded(source):
    return Runner(Toolchain(preload=source), Limits())


def test_the_parts_of_a_generator_and_of_an_objmode_block_are_no_second_names(runner):
    generator = t("generator", [], "f2", ONE, [], "p")
    called = t("iterate:new", t("call", "f2", t("args:one", "p"), R="iter[int]"))
    loop = t("for", "v1", called, [t("add:in place", "p", "v1")])
    outcome = runner.run(
        program(generator, function("f1", ONE, loop, t("objmode", "v2", "p", 4), "p"))
    )
    assert (kinds(outcome), outcome.refusal, outcome.counts()["calls"]) == ([], None, 1)


def test_using_the_result_of_a_function_that_always_raises_is_a_refusal(runner):
    raises = function("f2", ONE, t("raise_if:class", True), "p")
    outcome = runner.run(
        program(raises, function("f1", ONE, t("mul", t("call", "f2", t("args:one", "p")), 2)))
    )
    assert kinds(outcome) == []
    assert "TypingError" in outcome.refusal


@pytest.mark.parametrize(
    "name", ["constant-beyond-64-bits", "constant-below-int64", "list-that-is-never-filled"]
)
def test_a_value_that_constants_leave_with_no_type_is_a_refusal(runner, name):
    outcome = runner.run(load(Path(__file__).with_name("declined") / f"{name}.json"))
    assert (kinds(outcome), "TypingError" in outcome.refusal) == ([], True)


def test_isinstance_of_a_variable_that_a_branch_assigns_is_a_refusal(runner):
    branch = t("if", t("compare:>", "p", 0), [t("assign", "p", 1)])
    test = t("let", "v1", t("isinstance", "p"))
    outcome = runner.run(program(function("f1", ONE, branch, test, "p")))
    assert (kinds(outcome), "NumbaTypeError" in outcome.refusal) == ([], True)


def test_a_fault_in_telling_a_refusal_is_no_finding():
    source = """
import sys
from numba.core import lowering
def lower(self):
    sys.modules["homonym.targets.numba.refusals"].is_refusal = None
    raise KeyError
lowering.Lower.lower = lower
"""
    with preloaded(source) as runner, pytest.raises(HarnessError):
        runner.run(program(function("f1", ONE, "p")))


@pytest.mark.parametrize(("needs", "expected"), [("gcd", []), ("gcd isnan", ["rejected"])])
def test_a_typing_error_is_a_finding_only_among_rules_that_compile_alone(needs, expected):
    source = f"""
from numba.core import errors, typeinfer
propagate = typeinfer.TypeInferer.propagate
def picky(self, *args, **options):
    if set({needs.split()}) <= set(self.func_id.code.co_names):
        raise errors.TypingError("no gcd")
    return propagate(self, *args, **options)
typeinfer.TypeInferer.propagate = picky
"""
    test = t("let", "v1", t("math.isnan", 1.5))
    with preloaded(source) as runner:
        outcome = runner.run(program(function("f1", ONE, test, t("gcd", "p", 6))))
    assert kinds(outcome) == expected
    assert bool(outcome.refusal) != bool(expected)


def test_a_planted_fault_in_a_tree_gives_a_short_script_that_fails_only_with_it(tmp_path):
    loop = t("for", "v2", t("range", 2), [t("assign", "v1", t("sub", "v1", 1.5), V="float")])
    body = t("let", "v1", t("convert:float", "p")), t("let", "v3", vector(1, 2)), loop, "v1"
    with runner_with("numba/swapped_subtraction") as runner:
        (suspect,) = examine(runner, program(function("f1", ONE, *body, returns="float"))).suspects
        finding = shrink(runner, suspect).result
    assert finding.title == "Wrong result from subtraction"
    assert run_script(finding.reproducer, tmp_path) == 1
    assert run_script(finding.reproducer.replace("import preload\n", ""), tmp_path) == 0


def test_star_arguments_from_python_and_from_a_compiled_caller_are_two_signatures(runner):
    given = t("args:star", 1, [2, 3])
    callee = function("f2", t("star"), t("rest:len", "q"))
    caller = function("f1", ONE, t("call", "f2", t("args:star", "p", ["p", "p"])))
    steps = Call("f1", given=t("args:one", 3)), Call("f2", given=given)
    outcome = runner.run(program(callee, caller, steps=steps))
    assert (kinds(outcome), outcome.counts()["calls"]) == ([], 2)


def test_a_second_dispatcher_of_a_recursive_function_may_share_its_cache_entry(runner):
    recursive = t("recur", [t("cached:flag")], "f1", 1, "v1", 1, [], "v1")
    again = t("rewrap", "f2", [t("cached")], "f1", S="two[small,int]")
    steps = [Call(name, given=t("args:two", t("small", 3), 1)) for name in ("f1", "f2")]
    outcome = runner.run(program(recursive, again, steps=steps))
    assert (kinds(outcome), outcome.counts()["cache_hits"]) == ([], 1)


def test_a_closure_over_a_user_of_the_scripts_class_need_not_hit_the_cache(runner):
    user = function("f1", ONE, t("field:x", t("point", "Point", "p", "p")))
    captured = {"V": "fn[one[int],int]", "W": "int", "S": "one[int]"}
    call = t("call", "k", t("args:one", "p"))
    factory = t("factory:two", "f2", [t("cached")], "f3", ONE, [], call, **captured)
    given = t("args:positional", "f1", 1, P=captured["V"])
    made = t("made", "f4", "f2", given, F=captured["V"])
    step = Call("f4", given=t("args:one", 3))
    case = program(t("namedtuple"), user, factory, made, steps=[Process((step,), "fresh"), step])
    assert "missed-hit" not in kinds(runner.run(patched(case, "keys-without-uuids")))


def test_closures_over_equal_arrays_in_two_layouts_need_not_share_an_entry(runner):
    rows, frozen = t("array:rows"), "frozen[mat[int]]"
    length = t("len", t("thawed", "k", V="mat[int]"))
    factory = t("factory", "f1", [t("cached")], "f2", ONE, [], length, V=frozen)
    steps = []
    for id_, array in {"h1": t("fortran", rows), "h2": rows}.items():
        given = t("args:single", t("frozen", array))
        steps += [Make(id_, "f1", (), given), Call(id_, given=t("args:one", 1))]
    outcome = runner.run(program(factory, steps=steps))
    assert (kinds(outcome), outcome.counts()["calls"]) == ([], 2)


def test_a_list_of_constants_and_another_list_are_two_signatures(runner):
    callee = function("f2", t("params:one", P="list[int]"), 1)
    lists = t("list", ["p", "p"], V="int"), t("list", [0, 2, 0], V="int")
    first, second = (t("call", "f2", t("args:one", items)) for items in lists)
    steps = [Call(name, given=t("args:one", 3)) for name in ("f1", "f3")]
    callers = function("f1", ONE, first), function("f3", ONE, second)
    outcome = runner.run(program(callee, *callers, steps=steps))
    assert (kinds(outcome), outcome.counts()["symbols"]) == ([], 4)


def test_a_typed_set_is_numbas(runner):
    outcome = runner.run(
        program(function("f1", ONE, t("Set", "v1", "p"), t("len:set", "v1", H="tset")))
    )
    assert (kinds(outcome), outcome.refusal, outcome.counts()["calls"]) == ([], None, 1)


TREE_CAUSES = [cause for cause in catalogue() if '"definitions"' in case_file(cause).read_text()]


@pytest.mark.parametrize("cause", a_few(TREE_CAUSES))
def test_each_cause_of_tree_programs_is_recognized_from_its_case(runner, cause):
    python = catalogue()[cause].python
    if python and not reaches(platform.python_version(), python):
        pytest.skip(f"needs Python {python}")
    suspects = examine(runner, load(case_file(cause)), None, probing=Probing()).suspects
    assert {suspect.cause for suspect in suspects} - {"numba-uid-drift"} == {cause}


def test_a_patch_is_tried_once_however_many_calls_one_cause_fails():
    case = load(case_file("numba-generator-leak"))
    (call,) = case.history.steps

    def runs(calls):
        before = runner.runs
        (suspect,) = examine(runner, replace(case, history=Process((call,) * calls))).suspects
        assert suspect.cause == "numba-generator-leak"
        return runner.runs - before

    idle = Patch("own-flags")  # It is tried on any failure, and cures none of these.
    with runner_with() as runner, mock.patch.object(TARGETS["numba"], "patches", (idle,)):
        assert runs(1) == runs(4) == 2


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).with_name("symptoms").iterdir()), ids=lambda file: file.stem
)
def test_a_known_cause_is_recognized_by_what_it_needs_whatever_it_ends_in(runner, file):
    suspects = examine(runner, load(file), None, probing=Probing()).suspects
    assert {suspect.cause for suspect in suspects} - {"numba-uid-drift"} == {file.stem}
