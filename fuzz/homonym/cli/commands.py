"""Every command and its flags. Each imports its own work, so that `--help` starts quickly."""

from pathlib import Path
from typing import Annotated

import typer

from homonym.cli.options import (
    MEMORY,
    TIMEOUT,
    AllowKnown,
    Arg,
    Baseline,
    Beside,
    Env,
    ExitZero,
    JobCount,
    Json,
    Library,
    Memory,
    Opt,
    Preload,
    PytestArg,
    Python,
    Script,
    ScriptArg,
    Shard,
    Tests,
    Time,
    Timeout,
    With,
    WriteBaseline,
    expanded,
    seconds,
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
        list[str] | None,
        typer.Argument(
            metavar="[TARGET]...", help="Default: all installed, or numba for your own code."
        ),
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
    jobs: JobCount = None,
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
    seeds: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="HLO or MLIR to run and mutate: a file or a folder."),
    ] = None,
    library: Library = None,
    tests: Tests = None,
    pytest_arg: PytestArg = None,
    script: Script = None,
    script_arg: ScriptArg = None,
    env: Env = None,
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
    fail_on_broken: Annotated[
        bool,
        typer.Option("--fail-on-broken", help="Exit 3 if a test or a case had to be left out."),
    ] = False,
) -> None:
    """Generate and run cases, and minimize one finding for each cause."""
    from homonym.cli import fuzz as command
    from homonym.cli.conclusion import Conclusion
    from homonym.programs.user.places import chosen_workload
    from homonym.run.requirements import chosen
    from homonym.run.toolchain import Limits
    from homonym.targets.registry import host_among, targets_typed

    targets = targets_typed([*(targets or []), *(target or [])])
    workload = chosen_workload(library, tests, script, pytest_arg, script_arg, env)
    if workload and (shard or scheduler or opt):
        raise BadInput(f"--{workload.kind} takes no --shard, --scheduler or --opt")
    host = host_among(targets) if workload else ""
    toolchain, limits = chosen(python, with_, opt, preload, targets), Limits(timeout, memory)
    conclusion = Conclusion(
        toolchain, limits, json, baseline, write_baseline, allow_known, exit_zero
    )
    if seeds:
        from homonym.cli.check import fuzz_seeds

        if workload or shard or scheduler:
            raise BadInput("--seeds takes no --library, --tests, --script, --shard or --scheduler")
        summary = fuzz_seeds(seeds, targets, toolchain, limits, time, cases, seed, jobs, out)
    elif workload:
        summary = command.fuzz_own(host, workload, toolchain, limits, time, cases, seed, jobs, out)
    else:
        summary = command.fuzz(
            targets, toolchain, limits, time, cases, seed, jobs, out, shard, scheduler
        )
    if fail_on_broken and summary.left_out:
        summary.unchecked.append(f"the {len(summary.left_out)} that were left out")
    raise typer.Exit(conclusion.conclude(summary))


@app.command()
def check(
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="FILE.hlo, FILE.mlir or FILE.py:FUNCTION."),
    ],
    target: Annotated[
        str, typer.Option(metavar="NAME", help="jax, jax-cudnn, enzyme or mlir-gpu.")
    ],
    arg: Arg = None,
    jobs: JobCount = None,
    out: Annotated[
        Path | None,
        typer.Option(parser=expanded, metavar="DIR", help="Default: new, in homonym-out/."),
    ] = None,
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
    """Check that your own module or JAX function is compiled correctly."""
    from homonym.cli import check as command
    from homonym.cli.conclusion import Conclusion
    from homonym.run.requirements import chosen
    from homonym.run.toolchain import Limits
    from homonym.targets.registry import targets_typed

    targets = targets_typed([target])
    toolchain, limits = chosen(python, with_, opt, preload, targets), Limits(timeout, memory)
    conclusion = Conclusion(
        toolchain, limits, json, baseline, write_baseline, allow_known, exit_zero
    )
    summary = command.check(inputs, targets, arg or [], toolchain, limits, jobs, out)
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
    jobs: JobCount = None,
    shard: Shard = None,
    library: Library = None,
    tests: Tests = None,
    pytest_arg: PytestArg = None,
    script: Script = None,
    script_arg: ScriptArg = None,
    env: Env = None,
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
    from homonym.programs.user.places import chosen_workload
    from homonym.run.requirements import chosen
    from homonym.run.toolchain import Limits
    from homonym.targets.registry import targets_typed

    target = targets_typed(target)
    toolchain, limits = chosen(python, with_, opt, preload), Limits(timeout, memory)
    conclusion = Conclusion(
        toolchain, limits, json, baseline, write_baseline, allow_known, exit_zero
    )
    workload = chosen_workload(library, tests, script, pytest_arg, script_arg, env)
    if workload and not paths:
        raise BadInput(f"--{workload.kind} needs a PATH to replay")
    summary = command.replay(paths or [], target, toolchain, limits, jobs, shard, workload)
    raise typer.Exit(conclusion.conclude(summary))


@app.command()
def minimize(
    path: Annotated[
        Path,
        typer.Argument(
            parser=expanded, metavar="PATH", help="A case file, a finding, a script, HLO or MLIR."
        ),
    ],
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: each that takes such a file.")
    ] = None,
    arg: Arg = None,
    out: Annotated[
        Path | None,
        typer.Option(
            parser=expanded,
            metavar="DIR",
            help="The finding's folder. Default: new, in homonym-out/.",
        ),
    ] = None,
    library: Library = None,
    tests: Tests = None,
    pytest_arg: PytestArg = None,
    script: Script = None,
    script_arg: ScriptArg = None,
    env: Env = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
    exit_zero: ExitZero = False,
) -> None:
    """Shrink a failing case, script or module, and write it as a finding."""
    from homonym.cli import minimize as command
    from homonym.cli.conclusion import Conclusion
    from homonym.programs.user.places import chosen_workload
    from homonym.run.requirements import chosen
    from homonym.run.toolchain import Limits
    from homonym.targets.registry import targets_typed

    targets = targets_typed([target] if target else [])
    toolchain, limits = chosen(python, with_, opt, preload), Limits(timeout, memory)
    if path.suffix.lower() == ".py":
        script = path
    workload = chosen_workload(library, tests, script, pytest_arg, script_arg, env)
    summary = command.minimize(path, out, toolchain, limits, workload, targets, arg or [])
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
    cases: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="For each target. Default: 100, or 10 of your own code."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Default: random.")] = None,
    jobs: JobCount = None,
    out: Annotated[
        Path | None,
        typer.Option(parser=expanded, metavar="DIR", help="Default: new, in homonym-out/."),
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="EXE", help="The interpreter beside a tool or a preload.")
    ] = None,
    with_: Beside = None,
    library: Library = None,
    tests: Tests = None,
    pytest_arg: PytestArg = None,
    script: Script = None,
    script_arg: ScriptArg = None,
    env: Env = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
) -> None:
    """Run the same cases on two toolchains, and list what was fixed and what broke."""
    from homonym.cli.compare import Sides
    from homonym.cli.compare import compare as command
    from homonym.programs.user.places import chosen_workload
    from homonym.run.toolchain import Limits
    from homonym.targets.registry import targets_typed

    names, limits = targets_typed(target), Limits(timeout, memory)
    workload = chosen_workload(library, tests, script, pytest_arg, script_arg, env)
    sides = Sides({"old": old, "new": new}, python, with_ or [], workload)
    cases = cases or (10 if workload else 100)
    raise typer.Exit(command(sides, names, limits, cases, seed, jobs, out, json))


@app.command()
def bisect(
    path: Annotated[
        Path | None,
        typer.Argument(
            parser=expanded, metavar="[PATH]", help="A finding's folder or a case file."
        ),
    ] = None,
    oldest: Annotated[
        str | None, typer.Option("--from", metavar="VERSION", help="Default: 12 releases back.")
    ] = None,
    newest: Annotated[
        str | None, typer.Option("--to", metavar="VERSION", help="Default: the newest release.")
    ] = None,
    with_: Beside = None,
    library: Library = None,
    tests: Tests = None,
    pytest_arg: PytestArg = None,
    script: Script = None,
    script_arg: ScriptArg = None,
    env: Env = None,
    preload: Preload = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
) -> None:
    """Name the releases of the compiler that introduced and fixed a finding."""
    from homonym.cli.bisect import bisect as command
    from homonym.programs.user.places import chosen_workload
    from homonym.run.toolchain import Limits, Toolchain

    toolchain, limits = Toolchain.select(preload=preload), Limits(timeout, memory)
    workload = chosen_workload(library, tests, script, pytest_arg, script_arg, env)
    raise typer.Exit(command(path, workload, oldest, newest, with_ or [], toolchain, limits, json))


@app.command()
def mitigate(
    paths: Annotated[
        list[Path],
        typer.Argument(parser=expanded, metavar="FINDING...", help="Findings or campaigns."),
    ],
    out: Annotated[
        Path, typer.Option(parser=expanded, metavar="FILE.py", help="The module to write.")
    ],
    time: Annotated[
        float | None,
        typer.Option(
            "--time", parser=seconds, metavar="TIME", help="Of each search. Default: 60s."
        ),
    ] = None,
    cases: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="End each search after N cases.")
    ] = None,
    jobs: JobCount = None,
    library: Library = None,
    tests: Tests = None,
    pytest_arg: PytestArg = None,
    script: Script = None,
    script_arg: ScriptArg = None,
    env: Env = None,
    python: Python = None,
    with_: With = None,
    preload: Preload = None,
    timeout: Timeout = TIMEOUT,
    memory: Memory = MEMORY,
    json: Json = False,
    exit_zero: ExitZero = False,
) -> None:
    """Write a module that cures findings in Numba, and check it by replaying and searching."""
    from homonym.cli.conclusion import Conclusion
    from homonym.cli.mitigate import Mitigation
    from homonym.programs.user.places import chosen_workload
    from homonym.run.requirements import chosen
    from homonym.run.toolchain import Limits

    workload = chosen_workload(library, tests, script, pytest_arg, script_arg, env)
    toolchain, limits = chosen(python, with_, None, preload, ["numba"]), Limits(timeout, memory)
    mitigation = Mitigation(paths, workload, out, toolchain, limits, jobs)
    summary = mitigation.run(time, cases)
    conclusion = Conclusion(mitigation.toolchain, limits, json, exit_zero=exit_zero)
    raise typer.Exit(conclusion.conclude(summary))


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
    library: Library = None,
    tests: Tests = None,
    pytest_arg: PytestArg = None,
    script: Script = None,
    script_arg: ScriptArg = None,
    env: Env = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
) -> None:
    """Add findings to a corpus. A bare case file is run first, to see whether it fails."""
    from homonym.cli import corpus as command
    from homonym.programs.user.places import chosen_workload
    from homonym.run.requirements import chosen

    workload = chosen_workload(library, tests, script, pytest_arg, script_arg, env)
    raise typer.Exit(command.add(paths, folder, chosen(python, with_, opt, preload), workload))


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
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="[TARGET]...", help="Default: all.")
    ] = None,
    python: Python = None,
    with_: With = None,
    opt: Opt = None,
    preload: Preload = None,
    json: Json = False,
) -> None:
    """Show which compilers can be tested here, how far down, and how to enable the rest."""
    from homonym.cli import doctor as command
    from homonym.run.requirements import chosen
    from homonym.targets.registry import targets_typed

    names = targets_typed(targets or [])
    raise typer.Exit(command.doctor(names, chosen(python, with_, opt, preload, names), json))
