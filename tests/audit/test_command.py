import json
import subprocess
import sys

import pytest

from homonym.cli.audit import audit
from homonym.errors import BadInput


def test_json_of_a_finding(poisoned):
    folder = str(poisoned.folder)
    command = [sys.executable, "-m", "homonym", "audit", "--json", folder, folder]
    done = subprocess.run(command, capture_output=True, check=False)
    result = json.loads(done.stdout)
    assert done.returncode == 1
    assert (result["entries"], result["unreadable"], result["unchecked"]) == (2, 0, [])
    [finding] = result["findings"]
    labels = [finding[key] for key in ("id", "target", "oracle", "kind", "known")]
    assert labels == ["numba-uid-collision", "numba", "symbols", "collision", "numba#10486"]
    assert sorted(finding["files"]) == list(map(str, poisoned.files("*.nbc")))


def test_text_from_the_cache_stays_text(poisoned, capsys):
    (poisoned.folder / "[bold]\x1b]0;title\x07\nNo findings.\udcff.nbc").write_bytes(b"junk")
    assert audit([poisoned.folder], as_json=False, exit_zero=True) == 0
    lines = capsys.readouterr().out.splitlines()
    assert all(line.isprintable() for line in lines)
    assert any(r"[bold]\x1b]0;title\x07\nNo findings.\udcff.nbc" in line for line in lines)
    assert lines[0] == "One symbol has two bodies: lib.scaler.<locals>.scale"
    assert lines[-2].endswith("1 file could not be read.")
    assert lines[-1] == "1 finding."


def test_statuses_without_findings(project):
    with pytest.raises(BadInput, match="not a folder"):
        audit([project.folder / "lib.py"], as_json=False, exit_zero=False)
    assert audit([project.folder], as_json=False, exit_zero=True) == 3
    project.run("lib.scaler(3)(1), lib.scaler(7)(1)")
    assert audit([project.folder], as_json=False, exit_zero=False) == 0
    for entry in project.files("*.nbc"):
        entry.write_bytes(b"junk")
    assert audit([project.folder], as_json=False, exit_zero=False) == 3
