"""A toolchain is an interpreter, the compilers installed in it, and a preload."""

import os
import shutil
import sys
import tokenize
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from homonym.errors import BadInput
from homonym.targets.interface import Target

# These would change what a case means, or make every cold start recompile the compiler.
_NEVER_INHERITED = (
    "HOMONYM_",
    "PYTHONHASHSEED",
    "PYTHONOPTIMIZE",
    "PYTHONWARNINGS",
    "PYTHONINSPECT",
    "PYTHONDONTWRITEBYTECODE",
)


@dataclass(frozen=True)
class Limits:
    seconds: float = 20  # Without any sign of progress.
    megabytes: int = 4096  # For each process.

    @property
    def flags(self) -> list[str]:
        """What selects these limits on a command line."""
        flags = []
        if self.seconds != Limits.seconds:
            flags += ["--timeout", f"{self.seconds:g}s"]
        if self.megabytes != Limits.megabytes:
            flags += ["--memory", str(self.megabytes)]
        return flags


class Built(NamedTuple):
    target: str
    python: str
    requirements: tuple[str, ...]


@dataclass(frozen=True)
class Toolchain:
    python: str = sys.executable
    preload: str | None = None  # The source, read once, so that a later edit changes nothing.
    opt: str | None = None  # The user's own `*-opt` tool. Workers get it as HOMONYM_OPT.
    requirements: tuple[str, ...] = ()  # What `python` was built from, if Homonym built it.
    flags: tuple[str, ...] = ()  # What selects this toolchain on a command line.
    # For targets with compilers of their own, since no one Python has the newest of each.
    by_target: tuple[Built, ...] = ()

    def of(self, target: str) -> "Toolchain":
        for built in self.by_target:
            if built.target == target:
                return replace(self, python=built.python, requirements=built.requirements)
        return self

    def flags_for(self, target: str) -> list[str]:
        """Those of `flags` that a command on this one target needs."""
        own = self.of(target).requirements
        kept = [word for requirement in own for word in ("--with", requirement)]
        for flag, value in zip(self.flags[::2], self.flags[1::2], strict=True):
            if flag != "--with" and not (own and flag == "--python"):
                kept += [flag, value]
        return kept

    @classmethod
    def select(
        cls,
        python: str | os.PathLike[str] | None = None,
        preload: str | os.PathLike[str] | None = None,
        opt: str | None = None,
    ) -> "Toolchain":
        flags: list[str] = []
        executable, source = sys.executable, None
        if python is not None:
            python = os.path.expanduser(python)
            executable = _interpreter(python)
            flags += ["--python", python]
        if preload is not None:
            preload = os.path.expanduser(preload)
            source = _read_preload(Path(preload))
            flags += ["--preload", preload]
        if opt is not None:
            opt = os.path.expanduser(opt)
            flags += ["--opt", opt]
        return cls(executable, source, opt and _executable("--opt", opt), (), tuple(flags))


class Description(msgspec.Struct, frozen=True):
    """What a toolchain can do for one target."""

    version: str
    depth: str
    python: str
    fingerprint: str
    can_send: bool
    # How many may run the target at once.
    most_jobs: int | None = msgspec.field(default=None, name="most_lanes")
    deeper: str = ""  # Why the depth is not greater, and the command that raises it.
    unit: Literal["lines", "passes", "patterns"] = "lines"  # Of its reach.
    # The lines with code in each file of the compiler. A pass or a pattern counts as one.
    lines: dict[str, int] = {}


def environment(target: Target, temporary: Path, kept: tuple[str, ...] = ()) -> dict[str, str]:
    """The user's environment, less their settings for the compiler, but for `kept` prefixes."""
    dropped = (*(prefix for prefix in target.scrubbed if prefix not in kept), *_NEVER_INHERITED)
    env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    if env.get("PYTHONPATH"):  # Workers run in another folder.
        entries = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, entries))
    return env | {"TMPDIR": str(temporary), "OPENBLAS_NUM_THREADS": "1"}


def _interpreter(name: str) -> str:
    if shutil.which(name) or not os.path.isdir(name):
        return _executable("--python", name)
    inside = os.path.join(name, "bin", "python")
    if not shutil.which(inside):
        raise BadInput(f"--python {name}: is no virtual environment: it has no bin/python")
    return os.path.abspath(inside)


def _executable(flag: str, name: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise BadInput(f"{flag} {name}: there is no such executable")
    return os.path.abspath(found)  # Resolving a link would leave a virtual environment.


def _read_preload(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            source = file.read()
        compile(source, str(path), "exec", dont_inherit=True)
    except OSError as error:
        raise BadInput(f"--preload {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"--preload {path}: not valid Python: {error}") from None
    return source
