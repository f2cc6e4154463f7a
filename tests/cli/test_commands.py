import json
import subprocess
import sys
import venv

import pytest

from homonym import save
from support import PLANTS, case_of, closure, division, homonym, latent_collision, use


@pytest.fixture
def cwd(tmp_path):
    save(latent_collision(), tmp_path / "bad.json")
    save(case_of([closure(cached=True)], *use("a", 3)), tmp_path / "good.json")
    return tmp_path


def test_minimize_writes_a_finding_that_replays_until_it_is_mitigated(cwd):
    result = homonym("minimize", "bad.json", "--out", "found", cwd=cwd)
    assert result.returncode == 1
    assert result.stdout.count("Wrong result in numba") == 1
    for part in (
        "numba#10486",
        "expected",
        "got",
        "symbol",
        "steps",
        "f{7} is",
        "homonym replay found",
    ):
        assert part in result.stdout
    assert {file.name for file in (cwd / "found").iterdir()} == {
        "case.json",
        "finding.json",
        "repro.py",
        "report.md",
    }
    assert homonym("replay", "found", cwd=cwd).returncode == 1
    mitigation = PLANTS / "numba/random_uids.py"
    assert homonym("replay", "found", "--preload", mitigation, cwd=cwd).returncode == 0
    assert homonym("minimize", "bad.json", "--out", "found", cwd=cwd).returncode == 2


@pytest.mark.slow
def test_excused_findings_are_listed_but_do_not_count(cwd):
    assert homonym("replay", "bad.json", "--write-baseline", "base", cwd=cwd).returncode == 1
    for flags in (["--baseline", "base"], ["--allow-known"], ["--exit-zero"]):
        result = homonym("replay", "bad.json", "--json", *flags, cwd=cwd)
        assert result.returncode == 0
        assert json.loads(result.stdout)["findings"][0]["known"] == "numba#10486"


def test_allow_known_does_not_excuse_the_unknown(cwd):
    save(division(), cwd / "case.json")
    plant = PLANTS / "numba/segfault.py"
    result = homonym("replay", "case.json", "--preload", plant, "--allow-known", "--json", cwd=cwd)
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["kind"], finding["known"]) == (1, "crash", None)


def test_the_users_cache_and_settings_are_neither_touched_nor_inherited(cwd):
    (cwd / ".numba_config.yaml").write_text("disable_jit: 1\n")
    env = {"NUMBA_CACHE_DIR": str(cwd / "mine"), "NUMBA_DISABLE_JIT": "1", "HOME": str(cwd)}
    before = set(cwd.rglob("*"))
    result = homonym("replay", "bad.json", "--json", cwd=cwd, env=env)
    assert json.loads(result.stdout)["targets"]["numba"]["checked"]["cache_hits"] == 2
    assert result.returncode == 1
    assert set(cwd.rglob("*")) == before


def test_a_run_that_compiled_nothing_is_not_clean(cwd):
    (cwd / "off.py").write_text("import os\nos.environ['NUMBA_DISABLE_JIT'] = '1'\n")
    result = homonym("replay", "good.json", "--preload", "off.py", "--exit-zero", cwd=cwd)
    assert result.returncode == 3
    assert "nothing being compiled" in result.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["replay", "good.json", "cut.json"], "cut.json: the file is empty or cut short"),
        (["replay", "other.json"], "other.json: target numba cannot run this case"),
        (["replay", "good.json", "--preload", "cut.json"], "not valid Python"),
        (["replay", "good.json", "--preload", "raises.py"], "ZeroDivisionError"),
        (["replay", "good.json", "--baseline", "good.json"], "good.json: Object contains unknown"),
        (["fuzz", "gcc"], "no target 'gcc'"),
        (["fuzz", "--time", "soon"], "not a duration"),
        (["fuzz", "--python", "no-such-python"], "no such executable"),
        (["fuzz", "numba", "--out", "good.json"], "cannot be a campaign's folder"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(cwd, args, cause):
    (cwd / "cut.json").write_text('{"format": 1, ')
    (cwd / "raises.py").write_text("1 / 0")
    save(case_of([closure(options=("x=exit()",))], *use("a", 3)), cwd / "other.json")
    result = homonym(*args, cwd=cwd)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_a_toolchain_without_the_compiler_exits_3_with_the_install_command(cwd):
    venv.create(cwd / "empty")
    for command in (["fuzz", "numba", "--exit-zero"], ["replay", "good.json"], ["doctor"]):
        result = homonym(*command, "--python", "empty/bin/python", cwd=cwd)
        assert result.returncode == 3
        assert "pip install numba" in result.stderr + result.stdout


def test_a_case_that_the_compiler_declines_is_not_clean(cwd):
    save(division(), cwd / "div.json")
    (cwd / "decline.py").write_text(
        "from llvmlite.ir import IRBuilder\nfrom numba.core.errors import UnsupportedError\n"
        "def decline(*args, **kwargs): raise UnsupportedError('no')\nIRBuilder.fdiv = decline\n"
    )
    result = homonym("replay", "good.json", "div.json", "--preload", "decline.py", cwd=cwd)
    assert result.returncode == 3
    assert "Not checked: div.json: unsupported" in result.stdout


def test_doctor_proves_the_probe(cwd):
    result = homonym("doctor", "--json", cwd=cwd)
    assert result.returncode == 0
    assert json.loads(result.stdout)["targets"]["numba"]["ready"]


def test_help_imports_nothing_heavy():
    code = "import sys, homonym.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "hypothesis", "numba"} & set(modules)
