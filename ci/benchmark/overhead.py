"""What a campaign costs beside bare warm forks that run the same cases."""

import contextlib
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from campaigns import campaign_on

import homonym
from homonym.campaign.agenda import Drawn
from homonym.campaign.coordinator import Budget
from homonym.campaign.jobs import LocalPool
from homonym.case.model import Case
from homonym.errors import BadInput
from homonym.programs.kinds import program_of
from homonym.run.toolchain import Limits, Toolchain, environment
from homonym.targets.interface import Script, Target
from homonym.targets.registry import target_named

_BARE = Path(__file__).with_name("bare.py")
_ROUND = 10  # The two sides take turns, so that both meet the same noise.


class _RecordingPool(LocalPool):
    cases: list[Case]

    def submit(self, tag: object, task: Callable[..., object], *args: object) -> None:
        if isinstance(tag, Drawn):
            self.cases.append(tag.case)
        super().submit(tag, task, *args)


def overhead(target: str, cases: int = 200, seed: int = 1, python: str | None = None) -> None:
    """CPU outside triage, against bare warm forks. Both sides include their start-up."""
    toolchain, subject = Toolchain.select(python), target_named(target)
    pool = _RecordingPool(1, toolchain, Limits())
    with campaign_on(pool, target, seed) as campaign, _bare_server(toolchain, subject) as run_bare:
        state, bare = campaign.state, run_bare(None)
        for done in range(_ROUND, cases + 1, _ROUND):
            pool.cases = []
            campaign.run(Budget(cases=done), lambda: False, lambda: None)
            ours, before = state.cpu_seconds - state.triage_cpu_seconds, time.process_time()
            for case in pool.cases:
                with contextlib.suppress(BadInput):  # The campaign discarded it too.
                    depth = campaign.targets[target].depth
                    bare += run_bare(program_of(case).render(depth))
            # The campaign counts this process as its coordinator. This work was not its own.
            state.cpu_seconds -= time.process_time() - before
            print(f"{done} cases: {ours:.1f} s, bare forks {bare:.1f} s, ratio {ours / bare:.2f}")


@contextlib.contextmanager
def _bare_server(
    toolchain: Toolchain, target: Target
) -> Iterator[Callable[[Script | None], float]]:
    """Gives the CPU time of a script, or with None that of starting up."""
    with tempfile.TemporaryDirectory() as name:
        folder, pipe = Path(name, "case"), subprocess.PIPE
        env = environment(target, Path(name)) | target.environment(str(folder / "cache"), ())
        env["PYTHONPATH"] = str(Path(homonym.__file__).parents[1])
        command = [toolchain.python, str(_BARE), str(folder), target.probe]
        with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True) as server:

            def run(script: Script | None) -> float:
                assert server.stdin and server.stdout
                if script:
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir()
                    main = script.main.partition("\n")[2]  # Less the import of the worker.
                    for file, text in {**script.files, "repro.py": main}.items():
                        (folder / file).write_text(text, encoding="utf-8")
                    print(file=server.stdin, flush=True)
                return float(server.stdout.readline())

            yield run
