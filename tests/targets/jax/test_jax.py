import dataclasses

import pytest
from msgspec.structs import replace

from homonym.case.model import Call, Factory, Make, Tensor, Tuple
from homonym.programs.graph.meaning.describe import features
from homonym.programs.graph.meaning.reference import leaves
from homonym.programs.kinds import program_of
from homonym.programs.stream import Stream
from homonym.targets.registry import TARGETS
from homonym.triage.confirm import confirm
from homonym.triage.examine import examine
from homonym.triage.shrink import elsewhere
from support import (
    case_of,
    closure,
    define,
    fork,
    matrix,
    needs,
    number,
    run_script,
    runner_with,
    use,
)

pytestmark = needs("jax")


def on_jax(function, *args):
    return case_of([function], Call("f1", args), target="jax")


def test_excess_precision_is_legal(runner):
    """257 is no bfloat16. Rounding the dot gives 0 in the end, and keeping it wide gives 1."""
    function = define(
        "f1", "xyz", ("matmul", "x y"), ("convert", "t1", {"dtype": "float32"}), ("sub", "t2 z")
    )
    args = matrix(8, 2, dtype="bfloat16", data=(256.0, 1.0)), Tensor("bfloat16", (1.0,), (2, 8))
    outcome = runner.run(on_jax(function, *args, Tensor("float32", (256.0,))))
    legal = outcome.program.meaning.results[1]
    assert (outcome.verdicts, outcome.counts()["calls"]) == ([], 1)
    assert (legal.lo.min(), legal.hi.max()) == (0, 1)


@pytest.mark.parametrize("feature", ["grad", "vmap", "loop", "cond", "pad", "static"])
def test_jax_agrees_with_the_reference(runner, feature, monkeypatch):
    target = TARGETS["jax"]
    monkeypatch.setattr(
        target, "profile", dataclasses.replace(target.profile, families={"tensors": 1})
    )
    stream = Stream(target, seed=2)

    def exact(case):
        results = target.interpret(case).results.values()
        return any(all(value.pinned for value in leaves(result)) for result in results)

    cases = (case for case in map(stream.case, range(999)) if feature in features(case))
    outcome = runner.run(next(filter(exact, cases)))
    assert outcome.verdicts == []
    assert outcome.counts()["calls_bit_exact"] > 0


def test_the_persistent_cache_is_seen_across_processes(runner):
    case = case_of([closure(cached=True)], fork(*use("a", 3)), *use("b", 3), target="jax")
    outcome = runner.run(case)
    assert (outcome.verdicts, outcome.counts()["cache_hits"]) == ([], 1)


def test_equal_static_arguments_share_an_executable(runner, tmp_path):
    lines = ("item", "k", {"ints": (0,)}), ("mul", "x t1")
    function = define("f1", "x", *lines, factories=(Factory("make", ("k",)),), options=("static",))
    steps = []
    for id_, k in (("a", 2), ("b", 2.0)):
        steps += [Make(id_, "f1", (Tuple((number(k),)),)), Call(id_, (number(3),))]
    (suspect,) = examine(runner, case_of([function], *steps, target="jax")).suspects
    finding = confirm(runner, suspect, thorough=False)
    assert (finding.entry.known, finding.actual) == ("jax#9273", "int64[]")
    assert run_script(finding.reproducer, tmp_path) == 1


def two_constants():
    return case_of([closure(cached=True)], *use("a", 3, 0), *use("b", 7, 0), target="jax")


def twice():
    return case_of([closure(cached=True)], fork(*use("a", 3)), *use("b", 3), target="jax")


SQUARE = matrix(3, 3)
FAULTS = {
    "swapped_subtraction": (
        on_jax(define("f1", "xy", ("sub", "x y")), SQUARE, matrix(3)),
        "wrong-result",
    ),
    "dropped_term": (on_jax(define("f1", "x", ("matmul", "x x")), SQUARE), "wrong-result"),
    "truncation": (
        on_jax(
            define("f1", "x", ("convert", "x", {"dtype": "bfloat16"})), matrix(2, data=(259.0,))
        ),
        "wrong-result",
    ),
    "key_without_constants": (two_constants(), "stale-hit"),
    "key_with_pid": (twice(), "missed-hit"),
    "pid_in_name": (twice(), "unstable-name"),
}


@pytest.mark.parametrize("plant", FAULTS)
def test_a_planted_fault_is_caught(runner, plant, tmp_path, monkeypatch):
    case, kind = FAULTS[plant]
    assert runner.run(case).verdicts == []
    with runner_with(f"jax/{plant}", seconds=120) as planted:
        verdict = next(v for v in planted.run(case).verdicts if v.kind == kind)
        suspect = replace(examine(planted, case).suspects[0], verdict=verdict)
        finding = confirm(planted, suspect, thorough=False)
        if plant == "dropped_term":
            # Each target that is asked costs a fork server.
            monkeypatch.setattr("homonym.triage.shrink.TARGETS", {"numba": TARGETS["numba"]})
            assert elsewhere(planted, suspect) == {"numba": "agrees with the reference"}
    assert finding.failed_reruns == 1
    assert run_script(finding.reproducer.replace("import preload", ""), tmp_path) == 0


def test_only_a_toolchain_with_a_gpu_sends_a_function_there():
    case = on_jax(define("f1", "x", ("matmul", "x x"), options=("gpu",)), SQUARE)
    scripts = {depth: program_of(case).render(depth).main for depth in ("full", "device")}
    assert ["call_on_gpu(" in script for script in scripts.values()] == [False, True]


@pytest.mark.gpu
def test_a_function_runs_on_the_gpu(runner):
    if runner.describe(TARGETS["jax"]).depth != "device":
        pytest.skip("needs an NVIDIA GPU")
    outcome = runner.run(on_jax(define("f1", "x", ("matmul", "x x"), options=("gpu",)), SQUARE))
    assert (outcome.verdicts, outcome.counts()["calls_bit_exact"]) == ([], 1)
