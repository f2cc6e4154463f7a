import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from support import needs

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


@needs("jax")
def test_the_cuda_extra_allows_only_the_plugin_of_the_installed_jax():
    ours = [Requirement(text) for text in PROJECT["optional-dependencies"]["cuda"]]
    (extra,) = (name for each in ours if each.name == "jax" for name in each.extras)
    theirs = map(Requirement, metadata.requires("jax"))
    (plugin,) = (r for r in theirs if "plugin" in r.name and r.marker.evaluate({"extra": extra}))
    version = Version(metadata.version("jax"))
    assert version in plugin.specifier
    assert f"{version.major}.{version.minor + 1}" not in plugin.specifier
    assert not plugin.extras  # Which would bring gigabytes of CUDA.


def test_the_plugin_loads_under_a_pytest_that_has_none_of_todays_names():
    code = "import sys, types; sys.modules['pytest'] = types.ModuleType('pytest')\n"
    code += "import homonym.pytest_plugin"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_page_of_bugs_is_the_catalogues():
    root = Path(__file__).parents[1]
    made = subprocess.check_output([sys.executable, root / "ci" / "bugs-page"], encoding="utf-8")
    assert made == (root / "docs" / "bugs.md").read_text(encoding="utf-8")
    counts = re.findall(r"(?m)^\| (?:Of (\d+) causes|Live[^|]*\| (\d+))", made)
    total, unreported, reported = (int("".join(groups)) for groups in counts)
    readme = (root / "README.md").read_text(encoding="utf-8")
    assert f"[{total} bugs]" in readme
    assert f"{unreported + reported} are live, and for {unreported} of those" in readme
