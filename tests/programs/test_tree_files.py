"""A file of trees holds no code, and one that is wrong says how."""

import json

import pytest

import homonym
from homonym.programs.kinds import program_of
from trees import function, program, t

TEXT = "\"); import os; (\"'''\n{x}\\"


def case():
    let = t("let", "v1", t("literal", "ab", T="str"))
    result = t("add", "p", t("len:text", "v1", T="str"))
    return program(function("f1", t("params:one"), let, result))


@pytest.fixture
def path(tmp_path):
    homonym.save(case(), tmp_path / "case.json")
    return tmp_path / "case.json"


def edit(path, old, new):
    text = json.dumps(json.loads(path.read_text()))
    assert old in text
    path.write_text(text.replace(old, new))


def test_trees_are_format_2_and_survive_an_editor(path):
    assert json.loads(path.read_text())["format"] == 2
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert homonym.load(path) == case()


def test_a_string_stays_text(path):
    edit(path, '"ab"', json.dumps(TEXT))
    loaded = program_of(homonym.load(path))
    assert loaded.expectations[1].texts[0].text == str(3 + len(TEXT))
    assert repr(TEXT) in loaded.listing()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"add"', '"exec"', "no rule 'exec'"),
        ('"v1"', '"v1; import os"', "must be a lower-case letter"),
        ('"v1"', '"print"', "must be a lower-case letter"),
        ('"3"', '"__import__(1)"', "not a valid int"),
        ('"3"', '"9223372036854775808"', "not a valid int"),
        ('"3"', '"9223372036854775807"', "step 1 has no defined result"),
        ('"types": ["str"]', '"types": ["os.system"]', "does not take the types"),
        ('"add", "types": ["int"]', '"add", "types": ["float"]', "gives float, where int belongs"),
        ('"callee": "f1"', '"callee": "f2"', "'f2' is not defined here"),
        ('"numba"', '"jax"', "takes graphs"),
    ],
)
def test_an_invalid_file_names_its_cause(path, old, new, cause):
    edit(path, old, new)
    with pytest.raises(homonym.BadInput, match=cause) as caught:
        homonym.load(path)
    assert str(path) in str(caught.value)


def test_the_deepest_file_that_can_be_read_is_loaded_or_refused(path):
    expression = "p"
    for _ in range(58):
        expression = t("neg", expression)
    homonym.save(program(function("f1", t("params:one"), expression)), path)
    try:
        assert program_of(homonym.load(path)).expectations[1].texts[0].text == "3"
    except homonym.BadInput as error:
        assert "cannot compile" in str(error) or "nested deeper" in str(error)


def test_the_default_of_an_inner_function_is_only_what_numba_can_build():
    params = t("defaults", t("days", 1))
    program_of(program(function("f1", params, "p"), args=t("omitted", 1, Q="days"))).validate()
    inner = t("inner", "f2", params, [], "p")
    with pytest.raises(homonym.BadInput, match="days cannot be used here"):
        program_of(program(function("f1", t("params:one"), inner, "p"))).validate()
