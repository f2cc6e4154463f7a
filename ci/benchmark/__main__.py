"""Measures the figures in docs/benchmark.md. Times are CPU seconds, of every process."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import typer
from first_hit import first_hit
from overhead import overhead
from tensors import tensors

if __name__ == "__main__":
    app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
    app.command()(first_hit)
    app.command()(overhead)
    app.command()(tensors)
    app()
