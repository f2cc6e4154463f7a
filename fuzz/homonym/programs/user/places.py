"""Where a user's code is. A bare case file never says, since replaying it would run that code."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from homonym.case.model import Case, Workload
from homonym.disk import require_utf8
from homonym.errors import BadInput
from homonym.programs.user import cuts
from homonym.programs.user.program import FLAGS


def unplaced(case: Case) -> Case:
    if case.workload is None:
        return case
    args = case.workload.args if case.workload.kind == "script" else ()
    return replace(case, workload=replace(case.workload, paths=(), args=args, folder="", env=()))


def placed(case: Case, place: Workload | None) -> Case:
    """A script that has been edited since it was cut is run whole."""
    own = case.workload
    if own is None or place is None:
        return case
    if own.kind != place.kind:
        raise BadInput(f"it needs {FLAGS[own.kind]}, and not {FLAGS[place.kind]}")
    own = replace(
        own, paths=place.paths, args=place.args or own.args, folder=place.folder, env=place.env
    )
    if own.cuts and own.paths and own.digest != cuts.digest_of(own.paths[0]):
        own = replace(own, cuts=(), digest="")
    return replace(case, workload=own)


def place_of(workload: Workload) -> Workload:
    return Workload(workload.kind, workload.paths, workload.args, workload.folder, workload.env)


def relative(workload: Workload, file: Path) -> Workload:
    """For a file that moves together with the code, as in a repository."""
    return _moved(workload, lambda path: os.path.relpath(path, file.parent))


def absolute(workload: Workload, file: Path) -> Workload:
    return _moved(workload, lambda path: os.path.abspath(file.parent / path))


def _moved(workload: Workload, move: Callable[[str], str]) -> Workload:
    parts = (path.partition("::") for path in workload.paths)
    paths = tuple(move(file) + mark + test for file, mark, test in parts)
    return replace(workload, paths=paths, folder=workload.folder and move(workload.folder))


def flags(workload: Workload) -> list[str]:
    """What selects it on a command line."""
    flag = FLAGS[workload.kind].split()[0]
    words = [word for path in workload.paths for word in (flag, _short(path))]
    words += [f"--{'pytest' if flag == '--tests' else 'script'}-arg={arg}" for arg in workload.args]
    return words + [f"--env={name}={value}" for name, value in workload.env]


def _short(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)


def chosen_workload(
    library: Path | None,
    tests: Sequence[str] | None,
    script: Path | None,
    pytest_args: Sequence[str] | None = None,
    script_args: Sequence[str] | None = None,
    env: Sequence[str] | None = None,
) -> Workload | None:
    if sum(map(bool, (library, tests, script))) > 1:
        raise BadInput("--library, --tests and --script exclude each other")
    if (pytest_args and not tests) or (script_args and not script):
        raise BadInput("--pytest-arg needs --tests, and --script-arg needs --script")
    variables = tuple(map(_variable, env or ()))
    if library:
        return Workload("library", (_path(str(library)),), env=variables)
    if tests:
        parts = [test.partition("::") for test in dict.fromkeys(tests)]
        for file, _, _ in parts:
            if not os.path.exists(_path(file)):
                raise BadInput(f"--tests {file}: No such file or directory")
        paths = tuple(_path(file) + mark + test for file, mark, test in parts)
        return Workload("tests", paths, tuple(pytest_args or ()), os.getcwd(), variables)
    if script:
        paths = (_path(str(script)),)
        workload = Workload("script", paths, tuple(script_args or ()), env=variables)
        cuts.parts(workload)
        return workload
    if variables:
        raise BadInput("--env needs --library, --tests or --script")
    return None


def _path(text: str) -> str:
    path = os.path.abspath(os.path.expanduser(text))
    require_utf8(path)
    return path


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise BadInput(f"--env {text!r} is not NAME=VALUE")
    return name, value
