"""The limits cover a case's tools, and blame the case only for what it did."""

import pytest

from homonym.case.model import Process
from homonym.errors import BadInput, CannotCheck, Fatal
from homonym.run.probing import Probing
from homonym.run.runner import Runner
from homonym.run.server import ForkServer
from homonym.run.toolchain import Limits, Toolchain, environment
from homonym.targets.registry import TARGETS
from homonym_oracles.evidence import Exceeded

NUMBA = TARGETS["numba"]
HOLDS = "import time; held = b'x' * (%d << 20); time.sleep(60)"


def run(runner, code, folder):
    (folder / "script.py").write_text(f"def main(): exec({code!r})")
    server = runner.server(NUMBA, Process(()))
    return runner.run_script(folder / "script.py", {0: server}, Limits(30, 600), Probing())[0]


def start(preload, limits, folder):
    ForkServer(
        Toolchain(preload=preload), NUMBA, environment(NUMBA, folder), folder, limits
    ).close()


def test_the_memory_limit_covers_a_tool_that_the_case_starts(runner, tmp_path):
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {HOLDS % 700!r}])"
    exceeded = [event for event in run(runner, code, tmp_path) if isinstance(event, Exceeded)]
    assert [event.limit for event in exceeded] == ["memory"]


def test_memory_that_a_preload_holds_is_not_the_cases_fault(tmp_path):
    with (
        Runner(Toolchain(preload="held = b'x' * (350 << 20)"), Limits()) as runner,
        pytest.raises(Fatal, match="--memory 600 is too low"),
    ):
        run(runner, HOLDS % 300, tmp_path)


def test_a_preload_that_passes_the_memory_limit_is_stopped(tmp_path):
    with pytest.raises(BadInput, match="--memory 512: a worker takes more than that"):
        start(HOLDS % 700, Limits(30, 512), tmp_path)


@pytest.mark.parametrize("preload", ["import time; time.sleep(600)", "while True: pass"])
def test_a_preload_that_hangs_times_out(preload, tmp_path):
    with pytest.raises(CannotCheck, match=r"timed out after 2 s with no progress .* the preload"):
        start(preload, Limits(2), tmp_path)
