"""Measures the figures in docs/benchmark.md. Times are CPU seconds, of every process."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import typer
from ablation import ablation
from endurance import kills, large_store, soak
from fuzzers import nnsmith
from overhead import overhead
from reducers import reducers
from scaling import scaling
from score import score

from audit import audit
from triage import identities, pair, reports, triage_share

if __name__ == "__main__":
    app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
    of_triage = (reports, identities, pair, triage_share)
    of_campaigns = (ablation, overhead, soak, kills, large_store, scaling)
    for command in (score, *of_triage, *of_campaigns, audit, nnsmith, reducers):
        app.command()(command)
    app()
