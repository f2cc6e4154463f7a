"""Scores campaigns against the catalogue: what they find, how soon, and at what cost."""

import math
import multiprocessing
import statistics
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields
from pathlib import Path

import psutil
import typer

from homonym.campaign import store
from homonym.campaign.agenda import Guidance
from homonym.campaign.campaign import Budget, Campaign
from homonym.campaign.lanes import Lanes
from homonym.campaign.ledger import Record
from homonym.cli.fuzz import available
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS
from homonym_corpus.catalogue import catalogue

_OWN = "own-cpu-seconds"  # A file with a line for each invocation.


def score(
    out: Path,
    targets: list[str],
    seeds: int = 3,
    cpu_seconds: float = 120,
    without: str = "",
    python: str | None = None,
    preload: Path | None = None,
) -> None:
    """One campaign a target and seed, in OUT. Run it again to resume, or to raise the budget.

    `--without` switches off one kind of guidance: feedback, novelty or steering.
    """
    if without not in ("", *(field.name for field in fields(Guidance))):
        raise typer.BadParameter(f"there is no guidance {without!r}")
    guidance = Guidance(**{without: False} if without else {})
    toolchain = Toolchain.select(python, preload)
    for target in targets:
        variant = [f"without-{without}"] * bool(without) + ([preload.stem] if preload else [])
        folders = [out / "-".join([target, *variant, str(seed + 1)]) for seed in range(seeds)]
        for seed, folder in enumerate(folders, 1):
            # A new interpreter each time, so that start-up is part of every figure.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(_run, folder, target, seed, cpu_seconds, toolchain, guidance).result()
        _print(target, folders)


def _run(
    folder: Path, target: str, seed: int, budget: float, toolchain: Toolchain, guidance: Guidance
) -> None:
    with store.opened(folder) as opened, Lanes(1, toolchain, Limits()) as lanes:
        if (state := opened.state()) and state.cpu_seconds >= budget:
            return
        targets, cpu_seconds = available(lanes, [target], lambda: False)
        campaign = Campaign(opened, lanes, targets, seed, guidance)
        campaign.state.cpu_seconds += cpu_seconds
        try:
            campaign.run(Budget(), lambda: campaign.state.cpu_seconds >= budget, lambda: None)
        finally:
            of_lanes = sum(sum(lane.cpu_times()[:2]) for lane in psutil.Process().children())
            with (folder / _OWN).open("a") as file:
                print(time.process_time() + of_lanes, file=file)


def _print(target: str, folders: list[Path]) -> None:
    found: dict[str, list[Record]] = {}
    sums: Counter[str] = Counter()
    seconds = {"all": 0.0, "own": 0.0, "cases": 0.0}
    for folder in folders:
        with store.read_only(folder) as opened:
            state, records = opened.state(), opened.records()
        assert state
        totals = state.targets[target]
        for record in (record for record in records if record.finding):
            found.setdefault(record.id, []).append(record)
        sums.update(cases=totals.cases, marks=totals.marks, errors=totals.harness_errors)
        sums.update(invalid=totals.unsupported + totals.harness_errors)
        seconds["all"] += state.cpu_seconds
        seconds["cases"] += totals.cpu_seconds
        seconds["own"] += sum(map(float, (folder / _OWN).read_text().split()))
    print(f"\n{target} {totals.description.version}, {seconds['all']:.0f} CPU-s in all: ", end="")
    print(
        f"{sums['cases'] / seconds['cases']:.1f} cases a CPU-second, "
        f"{1 - sums['invalid'] / sums['cases']:.1%} valid, {sums['errors']} harness errors, "
        f"{1 - seconds['own'] / seconds['all']:.0%} of CPU in workers, {sums['marks']} marks, "
        f"{sum(map(len, found.values()))} findings\n"
    )
    print("| Cause | Seeds | First hit | Runs | Lines |\n|---|---|---|---|---|")
    known = [cause.id for cause in TARGETS[target].causes if cause.id in catalogue()]
    for id_ in dict.fromkeys([*known, *found]):
        records = found.get(id_, [])
        hits = [record.first_seen_cpu_seconds for record in records]
        small = [r.finding for r in records if r.finding and r.finding.minimized]
        cells = [
            f"{len(records)} of {len(folders)}",
            _median(hits + [math.inf] * (len(folders) - len(hits))),
            _median([finding.minimize_runs for finding in small]),
            _median([len(finding.reproducer.splitlines()) for finding in small]),
        ]
        print(f"| `{id_}` | {' | '.join(cells)} |")


def _median(values: list[float]) -> str:
    middle = statistics.median(values or [math.inf])
    return f"{middle:.0f}" if math.isfinite(middle) else ""
