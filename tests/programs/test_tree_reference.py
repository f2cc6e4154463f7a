"""CPython is the reference only where Numba owes the same answer."""

import pytest

from homonym.programs.tree.reference import Answer, Trapped, answers
from trees import function, program, t, vector

BIG = 2**62


def answer(*body, **options):
    return answers(program(function("f1", t("params:one"), *body, **options)))[1]


@pytest.mark.parametrize(
    "undefined",
    [
        t("mul", "p", BIG),
        t("element", vector(1), t("index", 1)),
        t("sum", t("add:array and scalar", vector(BIG), BIG)),
        t("convert:int", t("literal", "nan", T="float")),
        t("np.argmax", t("np.arange", 0)),
    ],
    ids=lambda tree: tree.rule,
)
def test_a_call_with_an_undefined_step_traps_and_no_except_swallows_that(undefined):
    assert isinstance(answer(undefined), Trapped)
    assert isinstance(answer(t("try:bare", [t("let", "v1", undefined)], []), "p"), Trapped)


def test_a_loop_that_does_not_end_traps():
    grows = t("list.append", "v1", "v2")
    loop = t("for", "v2", t("items", "v1"), [grows])
    assert isinstance(answer(t("let", "v1", t("list", [1])), loop, "p"), Trapped)


def test_division_by_zero_raises_only_under_pythons_error_model():
    division = t("floordiv", "p", 0)
    assert answer(division).raises == "ZeroDivisionError"
    assert isinstance(answer(division, options=[t("numpy-errors")]), Trapped)


def test_an_answer_has_the_result_the_changed_arguments_and_what_was_printed():
    body = t("store", "p", 0, 9), t("print", 2.5), t("sum", "p")
    case = program(
        function("f1", t("params:one", P="vec[int]"), *body), args=t("args:one", vector(1, 2))
    )
    found = answers(case)[1]
    assert isinstance(found, Answer)
    assert found.texts == ("11", "int64[2] [9, 2]", repr("2.5\n"), "0")  # It leaks nothing.


@pytest.mark.parametrize("rule", ["str.split at blanks", "str.rsplit at blanks"])
def test_a_count_below_minus_one_has_no_meaning(rule):
    text = t("literal", "'a b'", T="str")
    assert isinstance(answer(t(rule, text, -1), returns="list[str]"), Answer)
    assert isinstance(answer(t(rule, text, -2), returns="list[str]"), Trapped)
