"""The steps of a history over a library. What they learn goes into files beside the script."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from homonym.library import helpers
from homonym.run.worker.channel import emit, state

_ANSWER_CHARACTERS = 20_000  # Of a longer answer, the rest is compared by its digest.
_FOLDER = Path.cwd()  # The library may go elsewhere.
_IMPORTED = frozenset(sys.modules)
_INSTALLED = re.compile(r"/(site|dist)-packages/")
_in_library = False
_answering: list[type[Exception]] = []  # Exceptions that count as an answer.


def load(path: str, lenient: bool = False) -> Any:
    """If `lenient`, dividing by zero is an answer, and the process goes on."""
    _answering.extend([ZeroDivisionError] * lenient)
    _keep_bytecode_of_packages()
    # A process that the library spawns would otherwise import the script, and so Homonym.
    del sys.modules["__main__"].__file__
    os.register_at_fork(after_in_child=_mute)
    state.probe.restore_folders()
    return _theirs(lambda: helpers.load(path))


def call(library: Any, name: str) -> None:
    try:
        text = _theirs(lambda: helpers.answer(library.CASES[name]()))
    except tuple(_answering) as error:
        text = repr(error)
    values = [line for line in text.splitlines() if line != "object[] [None]"]
    if not values or any(re.match(r"object\[.* at 0x", line) for line in values):
        returned = text.removeprefix("object[] [").removesuffix("]")[:80] or "nothing"
        raise TypeError(f"it must return arrays or scalars, and returned {returned}")
    if len(text) > _ANSWER_CHARACTERS:
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        text = f"{text[:_ANSWER_CHARACTERS]}\nlater values with the digest {digest}"
    _leave(f"answer-{state.step}", text)


def list_sources() -> None:
    """The files of the modules that the library brought in, by which a resume notices a change."""
    modules = [module for name, module in list(sys.modules.items()) if name not in _IMPORTED]
    files = {getattr(module, "__dict__", {}).get("__file__") for module in modules}
    standard = sysconfig.get_path("stdlib") + os.sep
    found = [file for file in files if isinstance(file, str)]
    _leave("sources", [f for f in found if _INSTALLED.search(f) or not f.startswith(standard)])


def inspect(path: str, home: bool) -> None:
    """With `home`, ENV is not yet known, and the library must not fall back on the user's files."""
    if home:
        os.environ.update(HOME=str(_FOLDER), XDG_CACHE_HOME=str(_FOLDER))
    try:
        library = load(path)
    except BaseException as error:
        _leave("problem", _explained(error, path))
        return
    cases, env = getattr(library, "CASES", None), getattr(library, "ENV", {})
    if problem := _problem(cases, env):
        _leave("problem", problem)
        return
    _leave("cases", list(library.CASES))
    _leave("env", dict(env))
    list_sources()


def _problem(cases: Any, env: Any) -> str | None:
    if not isinstance(cases, Mapping) or not cases:
        return 'it needs CASES, a dict with at least one entry: CASES = {"name": lambda: ...}'
    for name, case in cases.items():
        if not _is_text(name):
            return f"a name in CASES must be text, and {name!a:.60} is not"
        if not callable(case):
            return f"CASES[{name!r:.60}] must be a function that takes no arguments"
    if not isinstance(env, Mapping) or not all(map(_is_text, [*env, *env.values()])):
        return "ENV must be a dict from strings to strings"
    return None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\ud800-\udfff]", value)


def _explained(error: BaseException, path: str) -> str:
    if isinstance(error, SyntaxError) and error.filename in (path, None):
        return f"not valid Python: {error}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame[0] == path]
    place = f"line {frames[-1].lineno}" if frames else "loading it"
    hint = "; --python chooses the interpreter" * isinstance(error, ModuleNotFoundError)
    return f"{place} raised {type(error).__name__}: {error!s:.300}{hint}"


def _theirs(action: Callable[[], Any]) -> Any:
    global _in_library
    _in_library = True
    try:
        result = action()
    finally:
        _in_library = False
    if state.probe.forbids_forks():
        emit("Shown", name="forbids forks", text="")
    return result


def _keep_bytecode_of_packages() -> None:
    """Every fresh process imports them anew. Nothing is written among the user's own files."""
    loader: Any = SourceFileLoader
    write = loader.set_data

    def write_if_installed(self: Any, path: str, *args: Any, **kwargs: Any) -> None:
        if _INSTALLED.search(path):
            write(self, path, *args, **kwargs)

    loader.set_data, sys.dont_write_bytecode = write_if_installed, False


def _mute() -> None:
    """The library's own children may run at once, and would talk over each other."""
    if _in_library:
        state.connection = None


def _leave(name: str, value: object) -> None:
    (_FOLDER / f"{name}.homonym").write_text(json.dumps(value))
