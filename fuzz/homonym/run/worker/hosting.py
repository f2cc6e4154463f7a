"""The steps of a history over a user's own code. A process that the code starts is a guest."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import re
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator, Mapping
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np

from homonym.channel import emit, state
from homonym.programs.user import helpers
from homonym.run.worker.guest import sitecustomize
from homonym.run.worker.serve import import_file
from homonym.run.worker.steps import report, report_raised

_INSTALLED = re.compile(r"/(site|dist)-packages/")
_PASSING = os.path.dirname(os.environ["PRIVATE_CACHE"]) + os.sep  # Files that last for one run.
_CHANGES = ("os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod", "shutil.rmtree")
_FIRST_GUEST = 1 << 20  # No step has such a number.


class _Hosted:
    cases: Any = None
    library: Any = None
    is_running = False  # Whether the user's code is, so that a fork is its own.
    guest = 0  # The number of the one that is being forked.


_hosted = _Hosted()
_invitation: dict[str, Any] = {}  # All that a new interpreter needs in order to report.
_modules: set[str] = set()  # Those whose files are known.
_folders: list[Path] = []


def prepare(preload: str) -> None:
    """In a fork server, which may also be asked to load the code for its children."""
    _folders.extend(path for path in Path(os.environ["PRIVATE_CACHE"]).rglob("*") if path.is_dir())
    _invitation.update(
        package=sys.modules["homonym"].__file__,
        compiler=state.probe.PACKAGES[0],
        probe=state.probe.__name__,
        preload=preload,
    )
    paths = [os.path.dirname(sitecustomize.__file__), os.environ.get("PYTHONPATH")]
    os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, paths)), PYTHONDONTWRITEBYTECODE="1")
    os.register_at_fork(before=_announce_guest, after_in_child=_become_guest)
    state.probe.watch_children()
    sys.modules["homonym"].__doc__ = "PYTEST_DONT_REWRITE"  # Or pytest warns that it cannot.
    _keep_bytecode_of_packages()
    _modules.update(sys.modules)
    if "HOMONYM_LOAD" in os.environ:
        load(**json.loads(os.environ["HOMONYM_LOAD"]))
        if threading.active_count() > 1 or not state.probe.may_fork():
            raise RuntimeError("loading it starts threads")


def join(invitation: dict[str, Any]) -> None:
    """In a new interpreter that the user's code has started."""
    state.process, state.step, _hosted.is_running = _new_number(), invitation["step"], True
    if invitation["preload"]:
        import_file("preload", invitation["preload"])
    state.probe = importlib.import_module(invitation["probe"])
    state.probe.warm()
    state.probe.watch_children()
    _patch(invitation["patches"])
    if invitation["is_cut"]:
        sys.addaudithook(_refuse_changes)
    os.register_at_fork(before=_announce_guest, after_in_child=_become_guest)
    emit("Started", pid=os.getpid())


def load(
    kind: str, paths: list[str], args: list[str], folder: str, patches: list[str], source: str = ""
) -> None:
    """A process of a server that has loaded the code has only to settle in."""
    # A process that the code spawns would otherwise import the history, and so Homonym.
    vars(sys.modules["__main__"]).pop("__file__", None)
    work = Path(folder or Path(os.environ["TMPDIR"], "work"))
    for needed in (work, *_folders):
        needed.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    if _hosted.cases is not None:
        state.probe.forked()
        return
    if state.connection and kind != "script":
        emit("Counted", name="imports", count=1)
    _invitation.update(patches=patches, is_cut=bool(source))
    _patch(patches)
    with _theirs():
        if kind == "library":
            _hosted.library = helpers.library(paths[0])
            _hosted.cases = getattr(_hosted.library, "CASES", ())
        elif kind == "tests":
            _hosted.cases = helpers.suite(*args, *paths)
        else:
            _hosted.cases = helpers.script(paths[0], args, source)
    if source:
        sys.addaudithook(_refuse_changes)


def call(name: str) -> None:
    if name not in _hosted.cases:
        emit("Shown", name="unknown", text=name)
        return
    try:
        with _theirs():
            text = helpers.answer(_hosted.cases[name]())
    except BaseException as error:
        report_raised(error)
    else:
        report((text,))


def inspect(**workload: Any) -> None:
    """Say what the entry points are, or why there are none."""
    try:
        load(**workload)
        cases, env = _hosted.cases, getattr(_hosted.library, "ENV", {})
        problem = _problem(cases, env)
    except BaseException as error:
        problem = _explained(error, workload["paths"][0])
    found = {"problem": problem} if problem else {"entries": list(cases), "env": dict(env)}
    emit("Shown", name="inspected", text=json.dumps(found))


def _patch(names: list[str]) -> None:
    for name in names:
        state.probe.patch(name)
    if "jit-off" in names:  # Where NumPy complains, Numba may rightly compute something else.
        np.seterrcall(_note_complaint)
        np.seterr(all="call", under="ignore")


def _refuse_changes(event: str, arguments: tuple[Any, ...]) -> None:
    """A script that has lost some statements may write where its author never meant it to."""
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    count = 2 if event == "os.rename" else int(bool(writes) or event in _CHANGES)
    for path in arguments[:count]:
        real = "/dev/" if isinstance(path, int) else os.path.realpath(os.fsdecode(path))
        if not real.startswith((_PASSING, "/dev/")):
            raise PermissionError(f"a shortened script may not change {real}")


def _note_complaint(*_: object) -> None:
    np.seterr(all="warn", under="ignore")
    emit("Noted", trait="unlike-python")


@contextlib.contextmanager
def _theirs() -> Iterator[None]:
    os.environ[sitecustomize.VARIABLE] = json.dumps({**_invitation, "step": state.step})
    process, _hosted.is_running = state.process, True
    try:
        yield
    finally:
        if state.process != process:  # A fork of theirs, which would have ended here.
            os._exit(_status(sys.exc_info()[1]))
        _hosted.is_running = False
        state.probe.called()
        _list_sources()


def _status(error: BaseException | None) -> int:
    code = error.code if isinstance(error, SystemExit) else error
    return code if isinstance(code, int) else int(code is not None)


def _new_number() -> int:
    return _FIRST_GUEST + int.from_bytes(os.urandom(5), "big")


def _announce_guest() -> None:
    """The parent does, since the child inherits just what has been compiled until now."""
    if _hosted.is_running:
        _hosted.guest = _new_number()
        emit("Started", process=_hosted.guest, pid=0, forked_from=state.process)


def _become_guest() -> None:
    if _hosted.is_running:
        state.process, state.connection = _hosted.guest, None


def _list_sources() -> None:
    """The files of the modules that the code has brought in, by which a resume notices a change."""
    new = {name: module for name, module in list(sys.modules.items()) if name not in _modules}
    _modules.update(new)
    standard = os.path.realpath(sysconfig.get_path("stdlib")) + os.sep
    files = (getattr(module, "__dict__", {}).get("__file__") for module in new.values())
    paths = (os.path.realpath(file) for file in files if isinstance(file, str))
    found = [path for path in paths if not path.startswith(_PASSING)]
    if own := [file for file in found if _INSTALLED.search(file) or not file.startswith(standard)]:
        emit("Shown", name="sources", text=json.dumps(own))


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
    hint = "; --python chooses the interpreter" if "ModuleNotFoundError" in repr(error) else ""
    return f"{place} raised {type(error).__name__}: {error!s:.300}{hint}"


def _keep_bytecode_of_packages() -> None:
    """Every fresh process imports them anew. Nothing is written among the user's own files."""
    loader: Any = SourceFileLoader
    get_code, sys.dont_write_bytecode = loader.get_code, True

    def get_and_keep(self: Any, name: str) -> Any:
        sys.dont_write_bytecode = not _INSTALLED.search(self.path)
        try:
            return get_code(self, name)
        finally:
            sys.dont_write_bytecode = True

    loader.get_code = get_and_keep
