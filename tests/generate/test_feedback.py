import random

from msgspec.structs import replace

from homonym.generate.feedback import Planter, harvest, near_misses, places, planted
from support import case_of, closure, pair, use


def two_functions(**fields):
    return case_of([closure(**fields), replace(pair(), **fields)], *use("a", 3))


def test_only_the_compilers_names_are_harvested():
    symbols = ["f", "m", "f.body", "f.body", "a/b", "x" * 200]
    assert harvest(two_functions(scope="m"), symbols) == ["f.body"]


def test_near_misses_count_up_and_down():
    assert near_misses("f_2_body") == ["f_3_body", "f_1_body"]
    assert near_misses("f") == ["f_0", "f_1"]


def test_a_scope_is_renamed_for_all_that_share_it():
    case = two_functions(scope="m")
    assert {f.scope for f in planted(case, places(case)[-1], "n").functions.values()} == {"n"}


def test_a_rare_form_is_tried_before_a_common_one_is_repeated():
    symbols = ["g", "f.rare", *(f"f.common{n}" for n in range(50))]
    for seed in range(10):
        planter, source = Planter(), random.Random(seed)
        mutants = [planter.mutant(two_functions(), symbols, source) for _ in range(2)]
        # Renaming `f` would rename what the compiler derives from it.
        assert all(mutant.functions["f1"].name == "f" for mutant in mutants)
        assert sorted(mutant.functions["f2"].name[:6] for mutant in mutants) == ["f.comm", "f.rare"]
