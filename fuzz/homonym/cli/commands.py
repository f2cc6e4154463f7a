"""Every command and its flags. Each imports its own work, so that `--help` starts quickly."""

from pathlib import Path
from typing import Annotated

import typer

from homonym.cli.options import (
    MEMORY,
    TIMEOUT,
    AllowKnown,
    Baseline,
    ExitZero,
    Jobs,
    Json,
    Library,
    Memory,
    Opt,
    Preload,
    Python,
    Shard,
    Time,
    Timeout,
    With,
    WriteBaseline,
    expanded,
)
from homonym.errors import BadInput

app = typer.Typer(
    help="Finds naming collisions, stale caches and miscompiles in compilers.",
    epilog="Exit status: 0 clean, 1 findings, 2 bad usage or input, 3 could not check.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
corpus = typer.Typer(help="Keep cases to replay.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(corpus, name="corpus")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"homonym {version('homonym')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def fuzz(
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="[TARGET]...", help="Default: all installed.")
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The same as a TARGET. May repeat.")
    ] = None,
    time: Time = None,
    cases: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after N cases.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Default: random, or 0 with --shard.")
    ] = None,
    jobs: Jobs = None,
    shard: Shard = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of a Dask scheduler.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            parser=expanded,
            metavar="DIR",
            help="Resumes if it exists. Default: new, in homonym-out/.",
        ),
    ] = None,
    library: Library = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
    baseline: Baseline = None,
    write_baseline: WriteBaseline = None,
    allow_known: AllowKnown = False,
    exit_zero: ExitZero = False,
) -> None:
    """Generate and run cases, and minimize one finding for each cause."""
    from homonym.cli import fuzz as command
    from homonym.cli.conclusion import Conclusion
    from homonym.run.requirements import chosen
    from homonym.run.toolchain import Limits
    from homonym.targets.registry import targets_typed

    targets = targets_typed([*(targets or []), *(target or [])])
    toolchain, limits = chosen(python, with_, opt, preload, targets), Limits(timeout, memory)
    conclusion = Conclusion(
        toolchain, limits, json, baseline, write_baseline, allow_known, exit_zero
    )
    if library:
        from homonym.cli import library as own

        if shard or scheduler or opt or targets not in ([], ["numba"]):
            raise BadInput("--library takes no --shard, --scheduler or --opt, and only numba")
        summary = own.fuzz(library, toolchain, limits, time, cases, seed, jobs, out)
    else:
        summary = command.fuzz(
            targets, toolchain, limits, time, cases, seed, jobs, out, shard, scheduler
        )
    raise typer.Exit(conclusion.conclude(summary))


@app.command()
def replay(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            parser=expanded,
            metavar="[PATH]...",
            help="Case files, findings or corpora. Default: the shipped corpus.",
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Of a corpus, only this target's cases. Other cases run on it."
        ),
    ] = None,
    jobs: Jobs = None,
    shard: Shard = None,
    library: Library = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
    baseline: Baseline = None,
    write_baseline: WriteBaseline = None,
    allow_known: AllowKnown = False,
    exit_zero: ExitZero = False,
) -> None:
    """Run saved cases on the toolchain that this command line gives."""
    from homonym.cli import replay as command
    from homonym.cli.conclusion import Conclusion
    from homonym.run.requirements import chosen
    from homonym.run.toolchain import Limits
    from homonym.targets.registry import targets_typed

    target = targets_typed(target)
    toolchain, limits = chosen(python, with_, opt, preload), Limits(timeout, memory)
    conclusion = Conclusion(
        toolchain, limits, json, baseline, write_baseline, allow_known, exit_zero
    )
    if library:
        from homonym.cli import library as own

        if not paths or shard or target or opt:
            raise BadInput("--library needs a PATH, and takes no --shard, --target or --opt")
        summary = own.replay(paths, library, toolchain, limits)
    else:
        summary = command.replay(paths or [], target, toolchain, limits, jobs, shard)
    raise typer.Exit(conclusion.conclude(summary))


@app.command()
def minimize(
    path: Annotated[
        Path,
        typer.Argument(parser=expanded, metavar="PATH", help="A case file or a finding's folder."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            parser=expanded,
            metavar="DIR",
            help="The finding's folder. Default: new, in homonym-out/.",
        ),
    ] = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
    exit_zero: ExitZero = False,
) -> None:
    """Shrink a failing case, and write it as a finding."""
    from homonym.cli import minimize as command
    from homonym.cli.conclusion import Conclusion
    from homonym.run.requirements import chosen
    from homonym.run.toolchain import Limits

    toolchain, limits = chosen(python, with_, opt, preload), Limits(timeout, memory)
    summary = command.minimize(path, out, toolchain, limits)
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
    jobs: Jobs = None,
    out: Annotated[
        Path | None,
        typer.Option(parser=expanded, metavar="DIR", help="Default: new, in homonym-out/."),
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="EXE", help="The interpreter beside a tool or a preload.")
    ] = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
) -> None:
    """Run the same cases on two toolchains, and list what was fixed and what broke."""
    from homonym.cli.compare import compare as command
    from homonym.run.toolchain import Limits
    from homonym.targets.registry import targets_typed

    names, limits = targets_typed(target), Limits(timeout, memory)
    raise typer.Exit(
        command({"old": old, "new": new}, names, python, limits, cases, seed, jobs, out, json)
    )


@app.command()
def bisect(
    path: Annotated[
        Path,
        typer.Argument(parser=expanded, metavar="PATH", help="A finding's folder or a case file."),
    ],
    oldest: Annotated[
        str | None, typer.Option("--from", metavar="VERSION", help="Default: 12 releases back.")
    ] = None,
    newest: Annotated[
        str | None, typer.Option("--to", metavar="VERSION", help="Default: the newest release.")
    ] = None,
    preload: Preload = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
) -> None:
    """Name the releases of the compiler that introduced and fixed a finding."""
    from homonym.cli.bisect import bisect as command
    from homonym.run.toolchain import Limits, Toolchain

    toolchain, limits = Toolchain.select(preload=preload), Limits(timeout, memory)
    raise typer.Exit(command(path, oldest, newest, toolchain, limits, json))


@app.command()
def report(
    folders: Annotated[
        list[Path], typer.Argument(parser=expanded, metavar="DIR...", help="Campaigns or shards.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            parser=expanded,
            metavar="FILE",
            help="Default: DIR/report.html, or for several, ./report.html.",
        ),
    ] = None,
) -> None:
    """Write campaigns, running or not, as one HTML file with one entry for each cause."""
    from homonym.report.page import write
    from homonym.text import printable

    print(printable(str(write(folders, out)), 4096))


@corpus.command("add")
def corpus_add(
    paths: Annotated[
        list[Path],
        typer.Argument(
            parser=expanded, metavar="PATH...", help="Findings, campaigns or case files."
        ),
    ],
    folder: Annotated[
        Path,
        typer.Option(
            "--corpus", parser=expanded, metavar="DIR", help="It is started if it does not exist."
        ),
    ],
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
) -> None:
    """Add findings to a corpus. A bare case file is run first, to see whether it fails."""
    from homonym.cli import corpus as command
    from homonym.run.requirements import chosen

    raise typer.Exit(command.add(paths, folder, chosen(python, with_, opt, preload)))


@corpus.command("list")
def corpus_list(
    folder: Annotated[
        Path | None,
        typer.Option(
            "--corpus", parser=expanded, metavar="DIR", help="Default: the shipped corpus."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """List the cases of a corpus."""
    from homonym.cli import corpus as command

    command.list_(folder, json)


@app.command()
def audit(
    folders: Annotated[
        list[Path],
        typer.Argument(
            parser=expanded, metavar="DIR...", help="Folders that hold Numba cache files."
        ),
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
    from homonym.run.requirements import chosen

    raise typer.Exit(command.doctor(chosen(python, with_, opt, preload), json))
