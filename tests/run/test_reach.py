import json
import subprocess

import pytest

from homonym.run.reach import Reach, Share, union
from homonym.run.requirements import _interpreters
from homonym.run.worker import reach

TOY = "def f(x):\n    if x:\n        return 1\n    return 2\n"
WATCH = """
import json, runpy, sys
reach = runpy.run_path(sys.argv[1])
reach["start"](["toy.a", "toy.b"])
import toy.a.used
toy.a.used.f(0)
print(json.dumps([reach["reached"](), reach["line_counts"]()]))
"""


def test_runs_add_up_and_the_least_reached_file_comes_first():
    lines = union([{"a/x.py": "6"}, {"a/x.py": "c", "b/y.py": "2"}])
    found = Reach(lines, {"a/x.py": 4, "b/y.py": 9, "b/z.py": 2})
    assert found.share() == Share(4, 15)
    assert found.folders == {"a": Share(3, 4), "b": Share(1, 11)}
    assert list(found.least) == ["b/y.py", "b/z.py", "a/x.py"]


def test_a_worker_counts_the_lines_that_ran(tmp_path):
    newer = [path for version, path in _interpreters() if version not in ("3.10", "3.11")]
    if not newer:
        pytest.skip("needs Python 3.12")
    for name in ("__init__.py", "a/used.py", "b/unused.py"):
        (tmp_path / "toy" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "toy" / name).write_text(TOY)
    printed = subprocess.check_output([newer[0], "-c", WATCH, reach.__file__], cwd=tmp_path)
    assert Reach(*json.loads(printed)).folders == {"a": Share(3, 4), "b": Share(0, 4)}
