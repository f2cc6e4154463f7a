import msgspec

from homonym.case.model import Process
from homonym.run.history import run_history
from homonym.run.probing import Probing
from homonym.run.toolchain import Limits
from homonym.targets.registry import TARGETS

TWO_PROCESSES = """
from homonym.run.worker.steps import fresh, step
def main():
    with step(1): fresh(process_1)
def process_1(): pass
"""


def test_options_reach_every_fresh_process(runner, tmp_path, monkeypatch):
    server, requests = runner.server(TARGETS["numba"], Process(())), []
    start = server.start
    monkeypatch.setattr(server, "start", lambda r, line: requests.append(r) or start(r, line))
    (tmp_path / "script.py").write_text(TWO_PROCESSES)
    options = msgspec.to_builtins(Probing()) | {"more": ["dce"]}
    run_history(tmp_path / "script.py", {0: server, 1: server}, Limits(), options)
    assert [request["options"] for request in requests] == [options] * 2
