"""What each kind of guidance gains: the same short campaigns, with one switched off at a time."""

import statistics
from dataclasses import fields
from pathlib import Path

from trials import Trial, run_all

from homonym.campaign.agenda import Guidance
from homonym.run.toolchain import Toolchain

_KINDS = [field.name for field in fields(Guidance)]


def ablation(
    out: Path,
    targets: list[str],
    without: list[str] = _KINDS,
    seeds: int = 3,
    cpu_seconds: float = 60,
    jobs: int = 1,
) -> None:
    """Causes found, with no minimizing. `a,b` is one campaign on two targets. Resumes in OUT."""
    variants = {"all on": Guidance()} | {f"no {k}": Guidance(**{k: False}) for k in without}
    table = {
        (names, variant): [
            Trial(
                out / f"{names}-{variant.replace(' ', '-')}-{seed}",
                tuple(names.split(",")),
                seed,
                cpu_seconds,
                Toolchain(),
                guidance,
                minimizes="none",
            )
            for seed in range(1, seeds + 1)
        ]
        for names in targets
        for variant, guidance in variants.items()
    }
    run_all([trials[seed] for seed in range(seeds) for trials in table.values()], jobs)
    print("| Target | Guidance | Causes, by seed | Mean over the run | Cases |")
    print("|---|---|---|---|---|")
    for (names, variant), trials in table.items():
        results = [trial.result() for trial in trials]
        hits = [
            [t for r in records if (t := r.first_seen_cpu_seconds) <= cpu_seconds]
            for _, records in results
        ]
        # The area under the curve of causes against time, which also rewards finding them early.
        mean = statistics.mean(sum(1 - t / cpu_seconds for t in times) for times in hits)
        cases = statistics.mean(sum(t.cases for t in s.targets.values()) for s, _ in results)
        counts = ", ".join(str(len(times)) for times in hits)
        print(f"| `{names}` | {variant} | {counts} | {mean:.1f} | {cases:.0f} |")
