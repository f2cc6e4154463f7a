"""How well triage explains a failure that it does not know, and what it costs."""

import contextlib
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from campaigns import campaign_on
from trials import Trial, run_all

from homonym.campaign.coordinator import Budget
from homonym.campaign.jobs import LocalPool
from homonym.case.model import Process
from homonym.errors import CannotCheck
from homonym.programs.files import load
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.triage import writeup
from homonym.triage.confirm import confirm, described
from homonym.triage.examine import examine
from homonym.triage.finding import Finding
from homonym.triage.guilt import guilt_of
from homonym_corpus.catalogue import case_file, catalogue

_PLANTS = Path(__file__).parents[1] / "plants" / "numba"
_PAIR = ("subtraction_in_rewrites", "product_in_inlining")
_CPU_SECONDS = {"numba": 150, "jax-cudnn": 60, "enzyme": 60, "mlir-gpu": 60}


def reports(
    python: Annotated[list[str] | None, typer.Option()] = None, out: Path | None = None
) -> None:
    """The corpus's failing cases: their identities with the catalogue off, and their reports.

    A case that passes here is tried with each `--python` in turn. `--out` keeps the folders.
    """
    identities: dict[str, str] = {}
    findings: dict[str, Finding] = {}
    for interpreter in (None, *(python or ())):
        with Runner(Toolchain.select(interpreter), Limits()) as runner:
            for cause in sorted(catalogue().keys() - findings.keys()):
                with contextlib.suppress(CannotCheck):
                    if found := _explained(runner, cause):
                        identities[cause], findings[cause] = found
    lines = {cause: len(writeup.report(f).splitlines()) for cause, f in findings.items()}
    print("| Cause | With the catalogue off | Guilty | Report | Script |\n|---|---|---|---|---|")
    for cause, finding in findings.items():
        cells = identities[cause], ", ".join(finding.guilty), lines[cause], _length(finding)
        print(f"| {' | '.join(map(str, (cause, *cells)))} |")
        if out:
            finding.write(out / cause)
    shared = Counter(identities.values())
    in_passes = [f for f in findings.values() if f.target != "numba"]
    alone = [f for f in findings.values() if f.target == "numba" and _is_one_process(f)]
    print(f"\nNot failing here: {', '.join(sorted(catalogue().keys() - findings.keys()))}")
    print(f"An identity of their own: {list(shared.values()).count(1)} of {len(findings)}")
    print(f"A guilty pass, outside Numba: {sum(bool(f.guilty) for f in in_passes)}", end=" ")
    print(f"of {len(in_passes)}")
    print(f"Reports: median {statistics.median(lines.values())}, longest {max(lines.values())}")
    print(f"{len(alone)} one-process Numba scripts: median", statistics.median(map(_length, alone)))


def _explained(runner: Runner, cause: str) -> tuple[str, Finding] | None:
    """The pass is found with the catalogue off, so that no hint of it can help."""
    case = load(case_file(cause))
    labelled = [s for s in examine(runner, case, None).suspects if s.cause == cause]
    if not labelled:
        return None
    with _catalogue_off():
        suspect = examine(runner, case, None).suspects[0]
        guilt = guilt_of(runner, suspect)
        identity = described(runner, suspect, guilt).id
    finding = confirm(runner, labelled[0], thorough=True, guilt=guilt)
    assert isinstance(finding, Finding), finding
    return identity, msgspec.structs.replace(finding, minimized=True)


@contextlib.contextmanager
def _catalogue_off() -> Iterator[None]:
    entries = dict(catalogue())
    catalogue().clear()
    try:
        yield
    finally:
        catalogue().update(entries)


def _length(finding: Finding) -> int:
    return len(finding.reproducer.splitlines())


def _is_one_process(finding: Finding) -> bool:
    return sum(isinstance(step, Process) for step in finding.case.steps) == 1


def identities(out: Path, seeds: int = 3, scale: float = 1, jobs: int = 1) -> None:
    """Campaigns with the catalogue off: does a cause get one identity on every seed?

    A finding's cause is the label that its case gets with the catalogue on. Resumes in OUT.
    """
    trials = [
        Trial(out / f"{name}-{seed}", (name,), seed, scale * seconds, Toolchain())
        for seed in range(1, seeds + 1)
        for name, seconds in _CPU_SECONDS.items()
    ]
    run_all([replace(t, minimizes="unnamed", has_catalogue=False) for t in trials], jobs)
    found: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    with Runner(Toolchain(), Limits()) as runner:
        for trial in trials:
            for record in trial.result()[1]:
                finding = record.finding
                assert finding
                suspects = examine(runner, finding.case, None).suspects
                at = finding.step, finding.kind
                own = (s.cause for s in suspects if (s.verdict.step, s.verdict.kind) == at)
                cause = next(filter(None, own), "not in the catalogue")
                found[finding.target, cause].append((trial.seed, record.id))
    print("| Target | Cause | Seeds | Identities |\n|---|---|---|---|")
    counts = []
    for (target, cause), sightings in sorted(found.items()):
        met, ids = ({sighting[n] for sighting in sightings} for n in (0, 1))
        print(f"| {target} | {cause} | {len(met)} | {', '.join(sorted(map(str, ids)))} |")
        if len(met) == seeds:
            counts.append(len(ids))
    print(f"\nOne identity: {counts.count(1)} of the {len(counts)} causes met on every seed")


def pair(seeds: int = 3, cases: int = 40) -> None:
    """Two faults at once, in different passes of Numba, that both give wrong results."""
    sources = ((_PLANTS / f"{name}.py").read_text() for name in _PAIR)
    toolchain = Toolchain(preload="\n".join(f"exec({source!r}, {{}})" for source in sources))
    for seed in range(1, seeds + 1):
        with campaign_on(LocalPool(1, toolchain, Limits()), "numba", seed) as campaign:
            campaign.run(Budget(cases=cases), lambda: False, lambda: None)
            listed = [item for item in campaign.summary().findings if not item.finding.entry]
        print(f"Seed {seed}: {len(listed)} findings outside the catalogue")
        for item in listed:
            assert isinstance(item.finding, Finding)
            print(f"  {item.finding.guilty}, seen {item.occurrences} times: {item.finding.title}")


def triage_share(seeds: int = 3, cases: int = 100) -> None:
    """The share of triage in the CPU of `homonym fuzz numba --cases 100 --jobs 1`."""
    for seed in range(1, seeds + 1):
        with campaign_on(LocalPool(1, Toolchain(), Limits()), "numba", seed) as campaign:
            campaign.run(Budget(cases=cases), lambda: False, lambda: None)
            findings, state = campaign.summary().findings, campaign.state
        share = state.triage_cpu_seconds / state.cpu_seconds
        print(f"Seed {seed}: {share:.0%} of {state.cpu_seconds:.0f} CPU-s, {len(findings)} causes")
