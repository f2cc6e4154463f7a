"""The options that several commands have."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from homonym.durations import duration
from homonym.errors import BadInput

_MEBIBYTES = {"k": 2**-10, "m": 1, "g": 2**10, "t": 2**20}
_LEAST_MEMORY = 256


def seconds(text: str) -> float:
    try:
        return duration(str(text))
    except BadInput as error:
        raise typer.BadParameter(str(error)) from None


def _mebibytes(text: str) -> int:
    """As for Docker and SLURM, G and GB mean GiB."""
    pattern = r"([0-9]{1,12}(?:\.[0-9]*)?)\s*(?:([kmgt])(?:i?b?))?"
    match = re.fullmatch(pattern, str(text).strip().lower())
    if not match:
        raise typer.BadParameter(f"{text!r} is not a size such as 512M or 4G")
    size = round(float(match[1]) * _MEBIBYTES[match[2] or "m"])
    if size < _LEAST_MEMORY:
        raise typer.BadParameter(f"{text!r} is {size} MiB, and the least is {_LEAST_MEMORY}")
    return size


def expanded(text: str) -> Path:
    """A shell leaves the tilde of `--out=~/x` alone."""
    return Path(os.path.expanduser(text))


Python = Annotated[
    str | None,
    typer.Option(metavar="EXE", help="The interpreter, or virtual environment, with the compiler."),
]
With = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="REQUIREMENT",
        help="Install this with uv, and test it. TARGET:REQUIREMENT is for one target. May repeat.",
    ),
]
Beside = Annotated[
    list[str] | None,
    typer.Option("--with", metavar="REQUIREMENT", help="Install this beside it. May repeat."),
]
Opt = Annotated[str | None, typer.Option(metavar="EXE", help="Your own build of an *-opt tool.")]
Preload = Annotated[
    Path | None,
    typer.Option(
        parser=expanded,
        metavar="FILE",
        help="A Python file that workers run before anything compiles.",
    ),
]
Timeout = Annotated[
    float,
    typer.Option(parser=seconds, metavar="TIME", help="How long a case may make no progress."),
]
Memory = Annotated[
    int,
    typer.Option(
        parser=_mebibytes, metavar="SIZE", help="For each process of a case: MiB, or such as 4G."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Baseline = Annotated[
    Path | None,
    typer.Option(
        parser=expanded, metavar="FILE", help="List the causes in FILE, but do not count them."
    ),
]
WriteBaseline = Annotated[
    Path | None,
    typer.Option(parser=expanded, metavar="FILE", help="Write the causes that were found to FILE."),
]
AllowKnown = Annotated[
    bool, typer.Option("--allow-known", help="Do not count causes that are in the catalogue.")
]
ExitZero = Annotated[bool, typer.Option("--exit-zero", help="Do not exit 1 for findings.")]
Library = Annotated[
    Path | None,
    typer.Option(
        parser=expanded,
        metavar="FILE",
        help="Your own library's entry points, not generated cases.",
    ),
]
Tests = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Your own pytest file, folder or test. May repeat."),
]
PytestArg = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="An argument for pytest. May repeat.")
]
Script = Annotated[
    Path | None, typer.Option(parser=expanded, metavar="FILE", help="Your own script.")
]
ScriptArg = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="An argument for the script. May repeat.")
]
Env = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="For your own code. {cache} is the private folder."),
]
Arg = Annotated[
    list[str] | None,
    typer.Option(metavar="TYPE", help="A function's next argument, such as 'f32[16,64]'."),
]
Time = Annotated[
    float | None,
    typer.Option(
        "--time", parser=seconds, metavar="TIME", help="Wall time. Default: 60s, unless --cases."
    ),
]
JobCount = Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: one a core.")]
Shard = Annotated[
    str | None, typer.Option(metavar="I/N", help="Run part I of N, counted from 1, of the cases.")
]
TIMEOUT, MEMORY = 20, 4096
