"""NNSmith on TensorFlow's XLA against `fuzz jax`, with the same CPU."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from endurance import HOMONYM
from metered import interrupt, metered

from homonym.run.requirements import build
from homonym.targets.jax.reach import dumping, passes_in
from homonym.targets.registry import target_named

_NNSMITH = (
    "nnsmith==0.1.0",
    "tensorflow-cpu==2.22.1",
    "keras==3.16.0",
    "numpy==2.4.6",
    "z3-solver==5.5.0.0",
    "hydra-core==1.3.8",
)
_WARM_UPS = 4  # NNSmith now and then fails an assertion of its own as it builds its cache.
_DAY = 86400  # Both take only wall time, so the meter stops them.


@dataclass
class _Side:
    cpu_seconds: float
    tried: int
    valid: int
    passes: set[str]  # Those that changed a module.
    offered: int  # How many passes run in a compile, or changed a module.
    reports: Counter[str]


def nnsmith(
    out: Path,
    cpu_seconds: float = 240,
    seed: int = 1,
    jax: str = "0.12.2",
    max_nodes: int = 5,
) -> None:
    """NNSmith's fuzz loop on XLA, then `fuzz jax`. OUT keeps the reports of both, to be read.

    `--max-nodes` is NNSmith's size of a program. Both sides pay for XLA's dumps.
    """
    out = out.absolute()
    out.mkdir(parents=True)
    python = build(_NNSMITH, [], print)
    own_python = build([f"jax=={jax}"], [target_named("jax")], print)
    theirs = _nnsmith(python, out / "nnsmith", cpu_seconds, seed, max_nodes)
    ours = _homonym(own_python, out / "homonym", cpu_seconds, seed)
    print("| | CPU-s | Programs | Valid | Valid a CPU-s | Passes that changed a module | Reports |")
    print("|---|---|---|---|---|---|---|")
    for name, side in (("NNSmith", theirs), ("Homonym", ours)):
        rate = f"{side.valid / side.cpu_seconds:.2f}"
        passes = f"{len(side.passes)} of {side.offered}"
        cells = name, round(side.cpu_seconds), side.tried, side.valid, rate, passes
        print(f"| {' | '.join(map(str, cells))} | {side.reports.total()} |")
    for name, side, other in (("NNSmith", theirs, ours), ("Homonym", ours, theirs)):
        print(f"\nPasses of {name} alone: {', '.join(sorted(side.passes - other.passes))}")
        for report, count in side.reports.most_common():
            print(f"  {count} times: {report}")


def _nnsmith(python: str, out: Path, cpu_seconds: float, seed: int, max_nodes: int) -> _Side:
    out.mkdir()
    command = [python, "-m", "nnsmith.cli.fuzz", "model.type=tensorflow", "backend.type=xla"]
    command.append(f"mgen.max_nodes={max_nodes}")
    offered = _warm_up(command, out)
    env = _environment(out / "dumps", ".*")
    (out / "dumps").mkdir()
    statuses = []
    with metered() as meter, (out / "log").open("w") as log:
        # A crash ends its loop, and so does saving a report with a Keras layer in it.
        for start in itertools.count():
            options = [f"fuzz.time={_DAY}", f"fuzz.seed={1000 * seed + start}"]
            run = [*command, *options, f"fuzz.root=reports-{start}"]
            process = subprocess.Popen(run, cwd=out, env=env, stdout=log, stderr=log)
            if not meter.ends_within(process, cpu_seconds):
                break
            statuses.append(process.returncode)
    spent, text = meter.cpu_seconds(), (out / "log").read_text(errors="replace")
    valid, passes = text.count("Timing: ") + len(statuses), set(passes_in(str(out / "dumps")))
    shutil.rmtree(out / "dumps")
    reports = Counter(folder.name.rpartition("-")[0] for folder in out.glob("reports-*/bug-*"))
    reports.update(f"killed by signal {-status}" for status in statuses if status < 0)
    tried = valid + text.count("`make_testcase` failed")
    return _Side(spent, tried, valid, passes, len(offered | passes), reports)


def _warm_up(command: list[str], out: Path) -> set[str]:
    """Builds its cache of the ops that XLA supports, and gives the passes that run in a compile."""

    def run(seconds: int, env: dict[str, str]) -> None:
        with (out / "warm-up.log").open("a") as log:
            for seed in range(1, _WARM_UPS + 1):
                options = [f"fuzz.time={seconds}", f"fuzz.seed={seed}"]
                words = [*command, *options, f"fuzz.root=warm-up-{seconds}-{seed}"]
                if subprocess.call(words, cwd=out, env=env, stdout=log, stderr=log) == 0:
                    return
        sys.exit(f"NNSmith did not start: see {log.name}")

    run(0, _environment(None))
    with tempfile.TemporaryDirectory() as folder:
        run(1, _environment(Path(folder), ".+"))
        return set(passes_in(folder))


def _environment(dumps: Path | None, pattern: str = "") -> dict[str, str]:
    flags = dumping(str(dumps), pattern) if dumps else {}
    words = " ".join(f"--{name}={value}" for name, value in flags.items())
    return os.environ | {"XLA_FLAGS": words, "CUDA_VISIBLE_DEVICES": "-1"}


def _homonym(python: str, out: Path, cpu_seconds: float, seed: int) -> _Side:
    command = [*HOMONYM, "fuzz", "jax", "--python", python, "--jobs", "1", "--seed", str(seed)]
    command += ["--time", f"{_DAY}s", "--out", str(out), "--json"]
    file = out.with_suffix(".json")
    with metered() as meter, file.open("w") as output, out.with_suffix(".log").open("w") as log:
        process = subprocess.Popen(command, stdout=output, stderr=log)
        if not meter.ends_within(process, cpu_seconds):
            interrupt(process)
    summary = json.loads(file.read_text())
    reach = summary["targets"]["jax"]["reach"]
    tried = summary["cases"] + summary["skipped"] + summary["harness_errors"]
    valid = summary["cases"] - summary["unsupported"]
    reports = Counter(finding["id"] for finding in summary["findings"])
    reports += Counter({"not confirmed": summary["unconfirmed"] + summary["waiting"]})
    return _Side(meter.cpu_seconds(), tried, valid, set(reach["names"]), reach["total"], reports)
