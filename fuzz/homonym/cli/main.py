"""The `homonym` command. Each command imports its own work, so that `--help` starts quickly."""

import os
import re
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from homonym.errors import BadInput, CannotCheck

app = typer.Typer(
    help="Finds naming collisions, stale caches and miscompiles in compilers.",
    epilog="Exit status: 0 clean, 1 findings, 2 bad usage or input, 3 could not check.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*)\s*([smh]?)", str(text).strip().lower())
    if not match or not float(match[1]):
        raise typer.BadParameter(f"{text!r} is not a duration such as 90s, 10m or 8h")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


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
_TIMEOUT, _MEMORY = 20, 4096


@app.command()
def fuzz(
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="[TARGET]...", help="Default: all installed.")
    ] = None,
    time: Annotated[
        float | None,
        typer.Option(
            "--time",
            parser=_seconds,
            metavar="TIME",
            help="Wall time. Default: 60s, unless --cases.",
        ),
    ] = None,
    cases: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after N cases.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Default: random.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: one a core.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Resumes if it exists. Default: new, in homonym-out/."),
    ] = None,
    library: Library = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    timeout: Timeout = _TIMEOUT,
    memory: Memory = _MEMORY,
    json: Json = False,
    baseline: Baseline = None,
    write_baseline: WriteBaseline = None,
    allow_known: AllowKnown = False,
    exit_zero: ExitZero = False,
) -> None:
    """Generate and run cases, and minimize one finding for each cause."""
    from homonym.cli import fuzz as command
    from homonym.cli.conclusion import Conclusion
    from homonym.cli.shared import chosen
    from homonym.run.toolchain import Limits

    toolchain, limits = chosen(python, with_, opt, preload, targets), Limits(timeout, memory)
    conclusion = Conclusion(
        toolchain, limits, json, baseline, write_baseline, allow_known, exit_zero
    )
    if library:
        from homonym.cli import library as own

        summary = own.fuzz(library, toolchain, limits, time, cases, seed, jobs, out)
    else:
        summary = command.fuzz(targets or [], toolchain, limits, time, cases, seed, jobs, out)
    raise typer.Exit(conclusion.conclude(summary))


@app.command()
def replay(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Case files, or folders that hold some.")
    ],
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run on this target, not the case's own. May repeat."),
    ] = None,
    library: Library = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    timeout: Timeout = _TIMEOUT,
    memory: Memory = _MEMORY,
    json: Json = False,
    baseline: Baseline = None,
    write_baseline: WriteBaseline = None,
    allow_known: AllowKnown = False,
    exit_zero: ExitZero = False,
) -> None:
    """Run saved cases on the toolchain that this command line gives."""
    from homonym.cli import saved
    from homonym.cli.conclusion import Conclusion
    from homonym.cli.shared import chosen
    from homonym.run.toolchain import Limits

    toolchain, limits = chosen(python, with_, opt, preload), Limits(timeout, memory)
    conclusion = Conclusion(
        toolchain, limits, json, baseline, write_baseline, allow_known, exit_zero
    )
    if library:
        from homonym.cli import library as own

        summary = own.replay(paths, library, toolchain, limits)
    else:
        summary = saved.replay(paths, target or [], toolchain, limits)
    raise typer.Exit(conclusion.conclude(summary))


@app.command()
def minimize(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A case file or a finding's folder.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The finding's folder. Default: new, in homonym-out/."),
    ] = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    timeout: Timeout = _TIMEOUT,
    memory: Memory = _MEMORY,
    json: Json = False,
    exit_zero: ExitZero = False,
) -> None:
    """Shrink a failing case, and write it as a finding."""
    from homonym.cli import saved
    from homonym.cli.conclusion import Conclusion
    from homonym.cli.shared import chosen
    from homonym.run.toolchain import Limits

    toolchain, limits = chosen(python, with_, opt, preload), Limits(timeout, memory)
    summary = saved.minimize(path, out, toolchain, limits)
    raise typer.Exit(Conclusion(toolchain, limits, json, exit_zero=exit_zero).conclude(summary))


@app.command()
def compare(
    old: Annotated[
        str,
        typer.Argument(
            metavar="OLD", help="An interpreter, an *-opt tool, a requirement or a preload file."
        ),
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Likewise.")],
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="May repeat. Default: all that differ between the two."),
    ] = None,
    cases: Annotated[int, typer.Option(min=1, metavar="N", help="For each target.")] = 100,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Default: random.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: new, in homonym-out/.")
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="EXE", help="The interpreter beside a tool or a preload.")
    ] = None,
    timeout: Timeout = _TIMEOUT,
    memory: Memory = _MEMORY,
    json: Json = False,
) -> None:
    """Run the same cases on two toolchains, and list what was fixed and what broke."""
    from homonym.cli.compare import compare as command
    from homonym.run.toolchain import Limits

    limits = Limits(timeout, memory)
    raise typer.Exit(
        command({"old": old, "new": new}, target or [], python, limits, cases, seed, out, json)
    )


@app.command()
def audit(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Folders that hold Numba cache files.")
    ],
    json: Json = False,
    exit_zero: ExitZero = False,
) -> None:
    """Read an existing Numba cache, and report what in it can crash or give a wrong result."""
    from homonym.cli import audit as command

    raise typer.Exit(command.audit(folders, json, exit_zero))


@app.command()
def doctor(
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    json: Json = False,
) -> None:
    """Show what can run here, to what depth, and the command that enables the rest."""
    from homonym.cli import doctor as command
    from homonym.cli.shared import chosen

    raise typer.Exit(command.doctor(chosen(python, with_, opt, preload), json))


def main() -> None:
    # The reference's matrices are small, and lanes are forked: BLAS threads would only cost.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="homonym")
    except (BadInput, CannotCheck) as error:
        text = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(error))
        print(f"homonym: {text}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 3)
    except Exception:  # Python's own status for this is 1, which would read as a finding.
        traceback.print_exc()
        print("homonym: this is a fault of Homonym's own; nothing was concluded", file=sys.stderr)
        sys.exit(3)
