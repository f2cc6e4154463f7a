import subprocess
import zipfile

import pytest

from homonym.errors import BadInput, CannotCheck
from homonym.run.requirements import build


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")


def requirement(folder, python):
    path = folder / "tiny-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("tiny.py", "")
        metadata = f"Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\nRequires-Python: {python}\n"
        wheel.writestr("tiny-1.0.dist-info/METADATA", metadata)
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    return f"tiny @ {path.as_uri()}"


def test_a_toolchain_is_built_once(tmp_path):
    said, wanted = [], [requirement(tmp_path, ">=3.10")]
    python = build(wanted, [], said.append)
    assert build(wanted, [], said.append) == python
    assert len(said) == 1
    subprocess.run([python, "-c", "import tiny"], check=True)


def test_no_suitable_python_is_said_and_leaves_no_half_built_toolchain(tmp_path):
    with pytest.raises(CannotCheck, match="does not install on Python 3"):
        build([requirement(tmp_path, ">=4")], [], print)
    assert not list(tmp_path.glob("cache/homonym/toolchains/*/"))


def test_a_requirement_is_never_an_option():
    with pytest.raises(BadInput, match="not a requirement"):
        build(["--index-url=x"], [], print)
