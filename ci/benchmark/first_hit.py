"""How soon a campaign finds a cause, and how good its reproducer is."""

import math
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from campaigns import campaign_on

from homonym.campaign.campaign import Budget
from homonym.campaign.lanes import Lanes
from homonym.campaign.ledger import Record, is_bulky
from homonym.run.cold import run_cold
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS
from homonym_corpus.catalogue import catalogue


def first_hit(
    target: str,
    cause: str = "",
    kind: str = "",
    seeds: int = 5,
    first_seed: int = 1,
    give_up: float = 300,
    reruns: int = 10,
    python: str | None = None,
    preload: Path | None = None,
    out: Path | None = None,
) -> None:
    """Time to the first hit of a cause (by default, any that is not in the catalogue).

    Each seed's finding is written under `out`.
    """
    toolchain, times = Toolchain.select(python, preload), []
    for seed in range(first_seed, first_seed + seeds):
        # A new interpreter each time, so that start-up is part of every figure.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            record = pool.submit(_search, toolchain, target, cause, kind, seed, give_up).result()
        if record is None or record.finding is None:
            print(f"seed {seed}: not found in {give_up:g} s")
            times.append(math.inf)
            continue
        finding = record.finding
        if out:
            finding.write(out / f"seed-{seed}")
        ops = " ".join(node.op for f in finding.case.functions.values() for node in f.body)
        times.append(record.kind_seen_cpu_seconds if kind else record.first_seen_cpu_seconds)
        with Runner(toolchain, Limits()) as runner:
            runs = [
                run_cold(runner, TARGETS[target], finding.reproducer, 120) for _ in range(reruns)
            ]
        print(
            f"seed {seed}: {record.id} ({finding.kind}) after {times[-1]:.1f} s; "
            f"{finding.minimize_runs} runs to {len(finding.reproducer.splitlines())} lines, "
            f"which fail {sum(run.status == 1 for run in runs)} of {reruns}; "
            f"{finding.history}: {ops}"
        )
    print(f"median {statistics.median(times):.1f} s")


def _search(
    toolchain: Toolchain, target: str, cause: str, kind: str, seed: int, give_up: float
) -> Record | None:
    with campaign_on(Lanes(1, toolchain, Limits()), target, seed) as campaign:

        def hit() -> Record | None:
            for record in campaign.ledger.records:
                wanted = record.id == cause if cause else record.id not in catalogue()
                if wanted and record.finding and kind in ("", record.finding.kind):
                    return record
            return None

        def done() -> bool:
            record = hit()
            if record and record.suspect:
                return False
            # A campaign tries another case where a reproducer came out long.
            settled = (
                record and record.finding and (toolchain.preload or not is_bulky(record.finding))
            )
            return bool(settled) or campaign.state.cpu_seconds > give_up

        campaign.run(Budget(), done, lambda: None)
        return hit()
