"""Scores campaigns against ground truth: the catalogue's causes, and the planted faults."""

import math
import statistics
from pathlib import Path
from typing import Annotated

import typer
from trials import Trial, run_all

from homonym.campaign.ledger import CauseRecord
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS, target_named
from homonym_corpus.catalogue import catalogue

_PLANTS = Path(__file__).parents[1] / "plants"
# A mitigation, and faults whose cost is set by --timeout or --memory, and not by the search.
_UNSCORED = ("random_uids", "hang", "spin", "memory")
_CPU_SECONDS = {"numba": 360, "jax": 60, "jax-cudnn": 180, "enzyme": 180, "mlir-gpu": 120}
_MOST_CPU_SECONDS_FOR_A_FAULT = 120
_COLUMNS = "Seeds | First hit | Findings | Runs | Lines | Guilty |\n|---|---|---|---|---|---|---|"


def score(
    out: Path,
    targets: Annotated[list[str] | None, typer.Argument()] = None,
    seeds: int = 3,
    scale: float = 1,
    bugs: bool = True,
    faults: bool = True,
    python: str | None = None,
    jobs: int = 1,
) -> None:
    """One campaign a target and seed, and one a planted fault and seed, in OUT.

    Run it again to resume. `--scale` multiplies every budget.
    """
    names = [target_named(name).name for name in targets or TARGETS]

    def trials(name: str, target: str, budget: float, plant: Path | None = None) -> list[Trial]:
        is_tool = plant and not plant.suffix
        toolchain = Toolchain.select(python, *((None, str(plant)) if is_tool else (plant, None)))
        return [
            Trial(
                out / f"{name}-{seed}",
                (target,),
                seed,
                budget * scale,
                toolchain,
                minimizes="new" if plant else "all",
            )
            for seed in range(1, seeds + 1)
        ]

    real = {name: trials(name, name, _CPU_SECONDS[name]) for name in names if bugs}
    planted = {
        f"{name} {plant.stem}": trials(
            f"{name}-{plant.stem}", name, _MOST_CPU_SECONDS_FOR_A_FAULT, plant
        )
        for name in names
        for plant in _plants(name)
        if faults
    }
    groups = [*real.values(), *planted.values()]
    run_all([group[seed] for seed in range(seeds) for group in groups], jobs)
    if real:
        _print_targets(real)
        _print_causes(real)
    if planted:
        print(f"\n| Planted fault | {_COLUMNS}")
        with Runner(Toolchain.select(python), Limits()) as sound:
            for name, group in planted.items():
                found = [[r for r in t.result()[1] if _is_planted(r, sound)] for t in group]
                print(_row(name, found))


def _plants(target: str) -> list[Path]:
    folder = _PLANTS / target.replace("-", "_")
    return sorted(p for p in folder.glob("[a-z]*") if p.stem not in _UNSCORED)


def _is_planted(record: CauseRecord, sound: Runner) -> bool:
    """The catalogue does not have it, and without the fault its case does not fail that way."""
    assert record.finding
    if record.id in catalogue():
        return False
    verdicts = sound.run(record.finding.case).verdicts
    return all(v.kind != record.finding.kind or v.aspect == "serial" for v in verdicts)


def _print_targets(real: dict[str, list[Trial]]) -> None:
    print("| Target | Version | CPU-s a seed | Cases a CPU-s | Valid | In the compiler | Errors |")
    print("|---|---|---|---|---|---|---|")
    for name, trials in real.items():
        states = [trial.result()[0] for trial in trials]
        totals = [state.targets[name] for state in states]
        cases, seconds = sum(t.cases for t in totals), sum(state.cpu_seconds for state in states)
        fuzzing = seconds - sum(state.triage_cpu_seconds for state in states)
        valid = (cases - sum(t.unsupported for t in totals)) / (
            cases + sum(t.discarded + t.harness_errors for t in totals)
        )
        inside = 1 - sum(trial.harness_cpu_seconds() for trial in trials) / seconds
        print(
            f"| `{name}` | {totals[0].description.version} | {seconds / len(trials):.0f} | "
            f"{cases / fuzzing:.1f} | {valid:.0%} | {inside:.0%} | "
            f"{sum(t.harness_errors for t in totals)} |"
        )


def _print_causes(real: dict[str, list[Trial]]) -> None:
    """A second finding for one cause has no id of the catalogue, and so gets a row of its own."""
    runs = []
    for name, trials in real.items():
        print(f"\n| Cause on `{name}` | {_COLUMNS}")
        records = [trial.result()[1] for trial in trials]
        known = [id_ for id_, entry in catalogue().items() if name in entry.targets]
        for id_ in dict.fromkeys([*known, *(r.id for found in records for r in found)]):
            print(_row(id_, [[r for r in found if r.id == id_] for found in records]))
        findings = (r.finding for found in records for r in found)
        runs += [f.minimize_runs for f in findings if f and f.minimized and not f.found]
    print(f"\nThe median of {len(runs)} minimizations is {_median(runs)} runs.")


def _row(name: str, by_seed: list[list[CauseRecord]]) -> str:
    """Medians over the seeds. A seed that missed counts as an endless wait."""
    small = [r.finding for found in by_seed for r in found if r.finding and r.finding.minimized]
    cells = [
        f"{sum(map(bool, by_seed))} of {len(by_seed)}",
        _median([min((r.first_seen_cpu_seconds for r in f), default=math.inf) for f in by_seed]),
        _median([len(found) for found in by_seed if found]),
        _median([finding.minimize_runs for finding in small if not finding.found]),
        _median([len(finding.reproducer.splitlines()) for finding in small]),
        ", ".join(sorted({name for finding in small for name in finding.guilty})),
    ]
    return f"| `{name}` | {' | '.join(cells)} |"


def _median(values: list[float] | list[int]) -> str:
    middle = statistics.median(values or [math.inf])
    return f"{middle:.0f}" if math.isfinite(middle) else ""
