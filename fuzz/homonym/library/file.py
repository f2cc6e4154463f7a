"""Opening a library file. Only a worker ever runs it."""

import ast
import os
from dataclasses import dataclass
from pathlib import Path

from homonym.errors import BadInput
from homonym.library.execute import Library, Run, run_script
from homonym.run.runner import Runner
from homonym.run.toolchain import Description
from homonym_oracles.outcome import failures


@dataclass(frozen=True)
class Opened:
    library: Library
    description: Description
    sources: list[str]  # The files that loading it imports.


def open_library(runner: Runner, given: Path) -> Opened:
    """Raises BadInput if it is no library file, and CannotCheck if the toolchain has no Numba."""
    path = Path(os.path.abspath(given))
    try:
        env = _literal_env(given.read_bytes())
        if env is None:
            env = _inspect(runner, Library(path, {}), home=True).left["env"]
            runner.close_servers()  # They started without it.
        run = _inspect(runner, Library(path, _usable(env)), home=False)
    except OSError as error:
        raise BadInput(f"--library {given}: {error.strerror}") from None
    except _Problem as problem:
        raise BadInput(f"--library {given}: {problem}") from None
    library = Library(path, env, tuple(run.left["cases"]))
    return Opened(library, runner.describe(library), run.left["sources"])


class _Problem(Exception):
    pass


def _literal_env(source: bytes) -> dict[str, str] | None:
    """ENV has to be set before the file's own imports run. None if only running it can tell."""
    try:
        tree = ast.parse(source)
        uses = [n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == "ENV"]
        imported = {n.asname or n.name for n in ast.walk(tree) if isinstance(n, ast.alias)}
        if not uses and not imported & {"ENV", "*"}:
            return {}
        for statement in tree.body:
            match statement:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    if [target] == uses:
                        env = dict(ast.literal_eval(value))
                        return env if all(type(s) is str for s in [*env, *env.values()]) else None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass  # The toolchain's Python may be newer than this one, so it has the last word.
    return None


def _usable(env: dict[str, str]) -> dict[str, str]:
    for name, value in env.items():
        if not name or "=" in name or "\0" in name + value:
            raise _Problem(f"ENV[{name!r:.60}] cannot be an environment variable")
    return env


def _inspect(runner: Runner, library: Library, home: bool) -> Run:
    source = [f"def main(): inspect({str(library.path)!a}, {home})"]
    run = run_script(runner, library, source, {})
    if "problem" in run.left:
        raise _Problem(run.left["problem"])
    if "sources" not in run.left:
        ends = (verdict.actual for verdict in failures(run.evidence))
        raise _Problem(f"loading it failed: {next(ends, 'it is slower than --timeout allows')}")
    return run
