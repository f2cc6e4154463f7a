import json
import subprocess
from pathlib import Path

import pytest
from packaging.version import Version

from homonym.corpus.releases import releases
from homonym.errors import BadInput, CannotCheck
from homonym.run import requirements
from homonym.run.requirements import build
from wheels import only_from, wheel

OVERRIDE = 'override-dependencies = ["tiny==2.0"]\n'


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    for name, value in only_from(tmp_path).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def two_releases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for version in ("1.0", "2.0"):
        wheel(tmp_path, "tiny", version)


def requirement(folder, python):
    return f"tiny @ {wheel(folder, 'tiny', '1.0', python).as_uri()}"


def installed(python):
    code = "import tiny; print(tiny.VERSION)"
    return subprocess.check_output([python, "-c", code], text=True).strip()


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


def test_the_current_projects_overrides_do_not_apply(two_releases, monkeypatch):
    Path("pyproject.toml").write_text(f"[tool.uv]\n{OVERRIDE}")
    Path("overrides.txt").write_text("tiny==2.0")
    monkeypatch.setenv("UV_OVERRIDE", "overrides.txt")
    assert installed(build(["tiny==1.0"], [], print)) == "1.0"
    assert releases("tiny", None, None) == [Version("1.0"), Version("2.0")]


def test_another_version_than_was_asked_for_is_refused_and_not_kept(two_releases, monkeypatch):
    Path("mine.toml").write_text(OVERRIDE)
    monkeypatch.setenv("UV_CONFIG_FILE", "mine.toml")
    with pytest.raises(CannotCheck, match=r"asked for tiny==1\.0, uv installed 2\.0"):
        build(["tiny==1.0"], [], print)
    assert not list(Path().glob("cache/homonym/toolchains/*/"))
    with pytest.raises(CannotCheck, match=r"asked for tiny<2\.0, uv chose 2\.0"):
        releases("tiny", Version("1.0"), None)


def test_a_wrong_toolchain_in_the_cache_is_built_again(two_releases):
    said = []
    python = build(["tiny==1.0"], [], said.append)
    (Path(python).parents[1] / "installed.json").write_text(json.dumps({"tiny": "2.0"}))
    assert installed(build(["tiny==1.0"], [], said.append)) == "1.0"
    assert len(said) == 2


def test_a_requirement_can_be_for_one_target(monkeypatch):
    monkeypatch.setattr(requirements, "build", lambda wanted, *_: " ".join(wanted))
    toolchain = requirements.chosen(None, ["numpy<3", "JAX_cudnn: jax==1"], None, None)
    assert toolchain.of("numba").python == "numpy<3"
    assert toolchain.of("jax-cudnn").python == "numpy<3 jax==1"
    assert toolchain.flags_for("jax-cudnn") == ["--with", "numpy<3", "--with", "jax==1"]
    assert toolchain.flags_for("numba") == ["--with", "numpy<3"]
    with pytest.raises(BadInput, match="jaxx"):
        requirements.chosen(None, ["jaxx:jax==1"], None, None)


def test_a_requirement_for_a_target_that_does_not_run_is_named(capsys):
    toolchain = requirements.chosen(None, ["jax:jax==1"], None, None, ["jax-cudnn"])
    assert not toolchain.by_target
    assert "--with jax:jax==1 is not used" in capsys.readouterr().err
