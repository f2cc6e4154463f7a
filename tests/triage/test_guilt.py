"""The guilty pass, and telling causes apart, on the real compilers."""

import pytest
from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Function, Lose
from homonym.errors import CannotCheck
from homonym.programs.files import load
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS
from homonym.triage import guilt
from homonym.triage.examine import examine
from homonym.triage.guilt import guilt_of
from homonym.triage.identity import patch_of
from homonym.triage.shrink import shrink
from homonym_corpus.catalogue import case_file, catalogue
from support import (
    PLANTS,
    a_few,
    case_of,
    closure,
    define,
    division,
    fork,
    needs,
    number,
    runner_with,
    use,
)


def arithmetic(*ops):
    lines = [(op, f"t{n} y" if n else "x y") for n, op in enumerate(ops)]
    return case_of([define("f1", "xy", *lines)], Call("f1", (number(7.0), number(3.0))))


@pytest.fixture(scope="module")
def two_faults():
    names = ("subtraction_in_rewrites", "product_in_inlining")
    sources = ((PLANTS / f"numba/{name}.py").read_text() for name in names)
    preload = "\n".join(f"exec({source!r}, {{}})" for source in sources)
    with Runner(Toolchain(preload=preload), Limits(120)) as planted:
        yield planted


@pytest.mark.slow
def test_two_faults_in_two_passes_are_two_causes(two_faults):
    first = shrink(two_faults, examine(two_faults, arithmetic("max", "sub")).suspects[0]).result
    assert (first.guilty, first.issue.off) == (("generic_rewrites",), ("generic_rewrites",))
    assert "x - y" in first.guilt.before
    assert "y - x" in first.guilt.after
    seen = [(first.id, first.identity)]
    (repeat,) = examine(two_faults, arithmetic("add", "sub", "div"), seen=seen).suspects
    assert (repeat.repeats, repeat.is_presumed) == (first.id, False)
    # It holds all that the first needs, and the first fault too.
    (other,) = examine(two_faults, arithmetic("sub", "mul"), seen=seen).suspects
    assert other.repeats is None
    second = shrink(two_faults, other).result
    assert second.guilty == ("inline_overloads",)
    seen.append((second.id, second.identity))
    assert examine(two_faults, arithmetic("sub", "mul"), seen=seen).suspects[0].repeats


def test_a_fault_that_llvm_brings_out_is_bisected_to_its_pass():
    fault = (
        "from llvmlite.ir import IRBuilder\nadd, sub = IRBuilder.fadd, IRBuilder.fsub\n"
        "IRBuilder.fadd = lambda *args, **_: add(*args, flags=['fast'])\n"
        "IRBuilder.fsub = lambda *args, **_: sub(*args, flags=['fast'])\n"
    )
    case = arithmetic("add", "sub")
    case = case_of(case.functions.values(), Call("f1", (number(1.0), number(1e17))))
    with Runner(Toolchain(preload=fault), Limits(120)) as planted:
        found = guilt_of(planted, examine(planted, case).suspects[0])
    assert [name.partition(" ")[0] for name in found.names] == ["LLVM"]
    assert found.off[0].startswith("-opt-bisect-limit=")


@pytest.mark.parametrize(
    ("plant", "place", "frame"),
    [
        ("compile_error", "IndexError in preload.py:<lambda>", "numba/cpython/numbers.py"),
        ("segfault", "preload.py:<lambda>", "strlen"),
    ],
)
def test_a_failure_keeps_its_stack_and_names_the_pass_that_it_stopped_in(plant, place, frame):
    with runner_with(f"numba/{plant}") as planted:
        (suspect,) = examine(planted, division()).suspects
        found = guilt_of(planted, suspect)
        assert str(planted.scratch) not in found.trace
    assert (suspect.place, found.names, found.off) == (place, ("native_lowering",), ())
    assert frame in found.trace
    assert "site-packages" not in found.trace


# Whether this race shows in a run depends on the machine's load. test_flaky.py plants one instead.
RACE = "xla-sum-of-broadcast"
WITH_A_PASS = [id_ for id_, entry in catalogue().items() if entry.guilty and id_ != RACE]


@pytest.mark.parametrize("cause", a_few(WITH_A_PASS, "xla-bias-across-slice"))
def test_the_catalogues_guilty_passes_are_those_that_a_search_finds(runner, monkeypatch, cause):
    case = load(case_file(cause))
    try:
        runner.describe(TARGETS[case.target])
    except CannotCheck as error:
        pytest.skip(str(error))
    suspects = examine(runner, case, None).suspects
    if not suspects:
        pytest.skip("this toolchain does not have it")
    assert suspects[0].cause == cause
    monkeypatch.setattr(guilt, "catalogue", dict)
    found = guilt_of(runner, suspects[0])
    assert found.names == catalogue()[cause].guilty
    if cause == "xla-bias-across-slice":
        assert found.flags == ("xla_gpu_enable_triton_gemm=False",)
        assert "__cublas" in found.after
        assert "__cublas" not in found.before


def test_every_patch_in_the_catalogue_exists():
    for cause, entry in catalogue().items():
        assert entry.title
        assert all(bool(patch_of(target, cause)) == bool(entry.patch) for target in entry.targets)


def test_a_case_with_two_known_causes_has_those_two_and_no_third(runner):
    steps = fork(*use("a", 3)), Lose("index", 1), fork(*use("b", 3)), *use("c", 3), *use("d", 7)
    case = case_of([closure(cached=True, kind="gufunc")], *steps)
    causes = {suspect.cause for suspect in examine(runner, case, None).suspects}
    assert causes - {"numba-uid-drift"} == {"numba-uid-collision", "numba-gufunc-wrapper"}


def test_a_patch_that_happens_to_apply_stays_out_of_a_new_finding():
    case = load(case_file("numba-dead-store"))
    fault = (
        "from numba.core.lowering import Lower\nstore = Lower.lower_setitem\n"
        "Lower.lower_setitem = lambda s, *a: s.fndesc.modname == '__main__' or store(s, *a)"
    )
    with Runner(Toolchain(preload=fault), Limits(120)) as planted:
        (suspect,) = examine(planted, case).suspects
        assert (suspect.cause, suspect.idle) == (None, ("stores-stay-live",))
        assert shrink(planted, suspect).result.case.patches == ()


@needs("jax_plugins")
@pytest.mark.slow
def test_a_cause_whose_patch_is_not_the_first_to_apply_is_still_reduced(runner):
    small = load(case_file("xla-fusion-inner-transpose"))
    twice = edit.splice(small, {1: [small.steps[1]] * 2})
    (suspect,) = examine(runner, edit.rewrite(twice, Function, named_oddly)).suspects
    assert suspect.idle
    reduced = shrink(runner, suspect).result
    assert reduced.id == "xla-fusion-inner-transpose"
    assert len(reduced.case.steps) == 2
    assert "odd" not in {function.name for function in reduced.case.functions.values()}


def named_oddly(function):
    return replace(function, name="odd")
