"""The options that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

from homonym.durations import duration
from homonym.errors import BadInput


def _seconds(text: str) -> float:
    try:
        return duration(str(text))
    except BadInput as error:
        raise typer.BadParameter(str(error)) from None


Python = Annotated[
    str | None, typer.Option(metavar="EXE", help="The interpreter that has the compiler.")
]
With = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="REQUIREMENT", help="Build a toolchain with this. May repeat."),
]
Opt = Annotated[str | None, typer.Option(metavar="EXE", help="Your own build of an *-opt tool.")]
Preload = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A Python file that workers run before anything compiles."),
]
Timeout = Annotated[
    float,
    typer.Option(parser=_seconds, metavar="TIME", help="How long a case may make no progress."),
]
Memory = Annotated[
    int, typer.Option(min=256, metavar="MIB", help="The memory limit for each process of a case.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Baseline = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="List the causes in FILE, but do not count them."),
]
WriteBaseline = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the causes that were found to FILE.")
]
AllowKnown = Annotated[
    bool, typer.Option("--allow-known", help="Do not count causes that are in the catalogue.")
]
ExitZero = Annotated[bool, typer.Option("--exit-zero", help="Do not exit 1 for findings.")]
Library = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own library's cases, not generated ones.")
]
Time = Annotated[
    float | None,
    typer.Option(
        "--time", parser=_seconds, metavar="TIME", help="Wall time. Default: 60s, unless --cases."
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: one a core.")]
Shard = Annotated[
    str | None, typer.Option(metavar="I/N", help="Run part I of N, counted from 1, of the cases.")
]
TIMEOUT, MEMORY = 20, 4096
