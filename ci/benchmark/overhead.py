"""What a Numba campaign costs beside bare forks, and cold interpreters, on the same cases."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from campaigns import campaign_on

from homonym.campaign.agenda import Drawn
from homonym.campaign.campaign import Budget
from homonym.campaign.lanes import Lanes
from homonym.case.model import Case
from homonym.errors import BadInput
from homonym.run.toolchain import Limits, Toolchain, environment
from homonym.targets.registry import TARGETS

_BARE = Path(__file__).with_name("bare.py")
_TARGET = TARGETS["numba"]
_ROUND = 10  # The two sides take turns, so that both meet the same noise.


class _RecordingLanes(Lanes):
    cases: list[Case]

    def submit(self, tag: object, task: Callable[..., object], *args: object) -> None:
        if isinstance(tag, Drawn):
            self.cases.append(tag.case)
        super().submit(tag, task, *args)


def overhead(cases: int = 200, seed: int = 1) -> None:
    """CPU outside triage, against bare warm forks. One case a round also runs cold."""
    lanes = _RecordingLanes(1, Toolchain(), Limits())
    bare = sampled = cold = 0.0
    with tempfile.TemporaryDirectory() as name, campaign_on(lanes, "numba", seed) as campaign:
        folder = Path(name)
        env = environment(_TARGET, folder) | _TARGET.environment(str(folder / "case/cache"), ())
        command = [sys.executable, str(_BARE), str(folder / "case")]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True) as server:
            assert server.stdin and server.stdout
            bare += float(server.stdout.readline())
            for done in range(_ROUND, cases + 1, _ROUND):
                lanes.cases = []
                campaign.run(Budget(cases=done), lambda: False, lambda: None)
                before = os.times()
                ran = list(filter(_is_defined, lanes.cases))
                for case in ran:
                    _write(case, folder / "case")
                    print(file=server.stdin, flush=True)
                    bare += (last := float(server.stdout.readline()))
                _write(ran[-1], folder / "case")
                subprocess.run([*command, "main"], env=env, check=True)
                after = os.times()
                sampled, cold = sampled + last, cold + sum(after[2:4]) - sum(before[2:4])
                # The campaign counts this process as its coordinator. This work was not its own.
                campaign.state.cpu_seconds -= sum(after[:2]) - sum(before[:2])
        ours = campaign.state.cpu_seconds - campaign.state.triage_cpu_seconds
    print(f"{cases} cases: campaign {ours:.1f} s, bare forks {bare:.1f} s, ratio {ours / bare:.2f}")
    print(f"cold interpreters: {cold / sampled:.1f} times bare forks, so")
    print(f"{cold / sampled * bare / ours:.1f} times the campaign")


def _is_defined(case: Case) -> bool:
    try:
        _TARGET.interpret(case)
    except BadInput:
        return False
    return True


def _write(case: Case, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    script = _TARGET.render(case, _TARGET.interpret(case), "full")
    main = script.main.partition("\n")[2]  # Less the import of the worker.
    for name, text in {**script.files, "repro.py": main}.items():
        (folder / name).write_text(text, encoding="utf-8")
