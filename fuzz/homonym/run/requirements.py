"""Toolchains from requirements: built with uv, once, in the user's cache folder."""

import fcntl
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from homonym.case.files import digest, write_whole
from homonym.errors import BadInput, CannotCheck
from homonym.run.toolchain import Built, Toolchain
from homonym.run.uv import uv
from homonym.targets.interface import Target
from homonym.targets.registry import TARGETS, target_named, targets_typed

_OLDEST_PYTHON = (3, 10)  # For the worker.


class _Overridden(Exception):
    """uv reported success, and installed something else."""


def chosen(
    python: str | None,
    requirements: list[str] | None,
    opt: str | None,
    preload: Path | None,
    targets: list[str] | None = None,
) -> Toolchain:
    """The toolchain that the command line gives."""
    shared, own = _split(requirements or [])
    if python and shared:
        raise BadInput("--python and --with exclude each other")
    toolchain = Toolchain.select(python, preload, opt)
    wanted = [target_named(name) for name in targets or TARGETS]
    for name in sorted(own.keys() - {target.name for target in wanted}):
        _say(f"--with {name}:{own[name][0]} is not used, since this does not run the target {name}")
    if shared:
        built = build(shared, [target for target in wanted if target.name not in own], _say)
        toolchain = replace(toolchain, python=built, requirements=tuple(shared))
    by_target = []
    for target in wanted:
        if target.name in own:
            both = (*shared, *own[target.name])
            by_target.append(Built(target.name, build(both, [target], _say), both))
    flags = [word for requirement in requirements or [] for word in ("--with", requirement)]
    return replace(toolchain, flags=(*flags, *toolchain.flags), by_target=tuple(by_target))


def _split(words: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The requirements of every target, and those that are written TARGET:REQUIREMENT."""
    shared: list[str] = []
    own: dict[str, list[str]] = {}
    for word in words:
        if match := re.fullmatch(r"\s*([\w-]+)\s*:(?!//)(.*)", word):
            (name,) = targets_typed([match[1]])
            own.setdefault(name, []).append(match[2].strip())
        else:
            shared.append(word)
    return shared, own


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def build(
    requirements: Sequence[str], targets: Sequence[Target], say: Callable[[str], None]
) -> str:
    """The interpreter of an environment with `requirements` and the targets' companions."""
    wanted = sorted({_parsed(requirement) for requirement in requirements})
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "homonym" / "toolchains" / digest(wanted)[:16]
    python, done = str(folder / "bin" / "python"), folder / "installed.json"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            versions = _recorded(done)
            if not (versions and Path(python).exists()) or _unmet(wanted, versions):
                say(f"building a toolchain with {' '.join(wanted)} in {folder}")
                _create(folder, wanted)
                versions = _versions(python)
                write_whole(done, json.dumps(versions))
            for extra in filter(None, (target.companions(versions) for target in targets)):
                marker = folder / f"with-{digest(extra)[:8]}"
                if not marker.exists():
                    say(f"adding {' '.join(extra)}")
                    failure = _install(python, [*extra, *wanted])
                    if failure:
                        say(f"could not add them: {failure}")
                    else:
                        marker.touch()
    except _Overridden as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise CannotCheck(f"cannot build a toolchain: {error}") from None
    except OSError as error:
        raise CannotCheck(f"cannot build a toolchain in {folder}: {error.strerror}") from None
    return python


def _parsed(text: str) -> str:
    try:
        return str(Requirement(text))
    except InvalidRequirement as error:
        reason = str(error).partition("\n")[0]
        raise BadInput(f"--with {text!r} is not a requirement: {reason}") from None


def _install(python: str, requirements: Sequence[str]) -> str:
    """Why it failed, if it did. Without bytecode, every cold start would compile the compiler."""
    result = uv("pip", "install", "--compile-bytecode", "--python", python, "--", *requirements)
    if result.returncode:
        return " ".join(result.stderr.split())[-400:] or "uv failed"
    if unmet := _unmet(requirements, _versions(python)):
        raise _Overridden(f"{unmet}. Look for override-dependencies in your uv.toml")
    return ""


def _unmet(requirements: Sequence[str], versions: Mapping[str, str]) -> str:
    """What is not as it was asked for. A marker is for the toolchain's interpreter to judge."""
    for requirement in map(Requirement, requirements):
        found = versions.get(canonicalize_name(requirement.name))
        met = found is not None and requirement.specifier.contains(found, prereleases=True)
        if not (met or requirement.marker):
            return f"asked for {requirement}, uv installed {found or 'no version of it'}"
    return ""


def _recorded(file: Path) -> dict[str, str]:
    try:
        return dict(json.loads(file.read_text()))
    except (FileNotFoundError, ValueError):  # Its build was cut short.
        return {}


def _versions(python: str) -> dict[str, str]:
    listed = json.loads(uv("pip", "list", "--format", "json", "--python", python).stdout)
    return {canonicalize_name(package["name"]): package["version"] for package in listed}


def _create(folder: Path, requirements: Sequence[str]) -> None:
    failures = []
    for version, interpreter in _interpreters():
        shutil.rmtree(folder, ignore_errors=True)
        created = uv("venv", "--no-project", "--python", interpreter, str(folder))
        failure = created.stderr if created.returncode else ""
        failure = failure or _install(str(folder / "bin" / "python"), requirements)
        if not failure:
            return
        failures.append((version, failure))
    shutil.rmtree(folder, ignore_errors=True)
    tried = ", ".join(version for version, _ in failures)
    raise CannotCheck(
        f"{' '.join(requirements)} does not install on Python {tried}. To try another, "
        f"install it first (uv python install 3.N). uv says: {failures[0][1]}"
    )


def _interpreters() -> list[tuple[str, str]]:
    """One for each minor version on this machine, the nearest to this one first."""
    found = {(sys.version_info.major, sys.version_info.minor): sys.executable}
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv", "versions")
    for path in sorted(pyenv.glob("3.*/bin/python")):
        minor = path.parents[1].name.split(".")[1]
        if minor.isdigit():
            found.setdefault((3, int(minor)), str(path))
    listing = uv("python", "list", "--only-installed", "--output-format", "json")
    for entry in json.loads(listing.stdout or "[]"):
        if entry["implementation"] == "cpython":
            parts = entry["version_parts"]
            found.setdefault((parts["major"], parts["minor"]), entry["path"])
    usable = [version for version in found if version >= _OLDEST_PYTHON]
    usable.sort(key=lambda version: (abs(version[1] - sys.version_info.minor), -version[1]))
    return [(f"{major}.{minor}", found[major, minor]) for major, minor in usable]
