"""The kernel kills a process when memory is short, and that says nothing of the case."""

import pytest

from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from support import division

KILLER = """
import os, pathlib
from numba.core.lowering import Lower
lower, kills = Lower.lower, pathlib.Path({file!r})
def killing(self):
    if kills.stat().st_size < {times}:
        kills.write_text(kills.read_text() + ".")
        os.kill({whom}, 9)
    lower(self)
Lower.lower = killing
"""


@pytest.mark.parametrize(
    ("whom", "times", "kinds"),
    [("os.getpid()", 2, []), ("os.getppid()", 1, []), ("os.getpid()", 3, ["crash"])],
)
def test_a_killed_run_is_made_again_unless_it_keeps_dying(tmp_path, whom, times, kinds):
    (tmp_path / "kills").touch()
    preload = KILLER.format(file=str(tmp_path / "kills"), times=times, whom=whom)
    with Runner(Toolchain(preload=preload), Limits(120)) as runner:
        outcome = runner.run(division())
        assert runner.cpu_seconds() > 0
    assert [verdict.kind for verdict in outcome.verdicts] == kinds
    assert (tmp_path / "kills").read_text() == "." * times
