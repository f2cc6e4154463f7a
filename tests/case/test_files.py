import json
import math

import pytest

import homonym
from homonym.case.files import digest
from homonym.programs.stream import Stream
from homonym.targets.registry import TARGETS
from support import case_of, closure, latent_collision, use


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "case.json"
    homonym.save(latent_collision(), file)
    return file


def refusal(path):
    with pytest.raises(homonym.BadInput) as caught:
        homonym.load(path)
    assert str(path) in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("target", TARGETS)
def test_generated_cases_survive_a_round_trip(target, path):
    stream = Stream(TARGETS[target], seed=1)
    for index in range(10):
        case = stream.case(index)
        homonym.save(case, path)
        assert digest(homonym.load(path)) == digest(case)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("[3]", "[3.0]").encode(),
        lambda text: json.dumps(json.loads(text), indent="\t", sort_keys=True).encode(),
        lambda text: json.dumps(json.loads(text), separators=(",", ":")).encode(),
    ],
    ids=["bom", "crlf", "utf-16", "point", "tabs", "minified"],
)
def test_the_way_a_file_is_saved_does_not_matter(path, resave):
    path.write_bytes(resave(path.read_text()))
    assert digest(homonym.load(path)) == digest(latent_collision())


def test_negative_zero_survives_javascript(path):
    homonym.save(case_of([closure()], *use("a", -0.0, 1.0)), path)
    path.write_text(path.read_text().replace("-0.0", "-0"))
    assert math.copysign(1, homonym.load(path).makes[0].captures[0].data[0]) == -1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty or cut short"),
        (b"{'format': 1}", "line 1, column 2"),
        (b"[1]", '"format" number'),
        (b'{"format": 3}', "reads format 1 or 2"),
        (b'{"format": 1, "format": 1}', "twice"),
        (b'{"format": 1, "target": "\xff"}', "UTF-8"),
        (b"[" * 100_000, "nested deeper"),
        (b" " * 2_000_000, "larger than"),
        (b'"' + b'\\"' * 400_000, "cut short"),
        (b'{"format": ' + b"9" * 100_000 + b"}", "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_files_name_their_cause(path, content, cause):
    path.write_bytes(content)
    assert cause in refusal(path)


def test_every_truncation_is_refused(path):
    text = path.read_text().rstrip()
    for length in range(0, len(text), 7):
        path.write_text(text[:length])
        refusal(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"mul"', '"exec"', "unknown op 'exec'"),
        ('"cached"', '"cachd"', "unknown field `cachd`"),
        ('"id": "t"', '"id": "t; import os"', "must be a lower-case letter"),
        ('"name": "f"', '"name": "../f"', "slash"),
        ('"name": "f"', '"name": "f\\nimport os"', "unprintable"),
        ('"name": "f"', '"name": "\\ud800"', ""),
        ('"name": "make"', '"name": "make(): pass"', "no identifier"),
        ('"name": "main"', '"name": "os"', "last module"),
        ('"callee": "c"', '"callee": "a"', "'a' is not defined here"),
        ("[3]", '["3"]', "Expected"),
        ("[3]", "[NaN]", "not a valid int64"),
        ("[3]", "[3.5]", "not a valid int64"),
        ("[3]", '[3], "shape": [100000, 100000]', "more than 2097152 elements"),
        ("[1]", "[4503599627370496]", "overflows"),
        ('"int64", "data": [3]', '"float32", "data": [3]', "mix float32 and int64"),
    ],
)
def test_invalid_cases_name_their_cause(path, old, new, cause):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    assert cause in refusal(path)


def test_a_missing_file_is_named(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.json")
