"""What the reproducer of a user's own code is made of. A worker runs that code with it too."""

import hashlib
import importlib.util
import multiprocessing
import os
import re
import resource  # noqa: F401
import runpy
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

CASES: dict[str, Any] = {}
SCRUBBED: tuple[str, ...] = ()  # A reproducer has its target's, in place of this.


def library(path: str) -> Any:
    sys.path.insert(0, os.path.dirname(path))
    loader = SourceFileLoader(Path(path).stem.replace(".", "_"), path)
    spec: Any = importlib.util.spec_from_loader(loader.name, loader)
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    if hasattr(module, "setup"):
        module.setup()
    return module


def script(path: str, args: Sequence[str], source: str = "") -> dict[str, Any]:
    """A `source` stands in for the file's own, in a copy of its folder."""
    if source:
        original, path = Path(path), os.path.join(tempfile.gettempdir(), "script", Path(path).name)
        if not os.path.exists(path):
            os.mkdir(os.path.dirname(path))
            Path(path).write_text(source, "utf-8")
            for neighbour in set(original.parent.glob("*")) - {original}:
                Path(path).with_name(neighbour.name).symlink_to(neighbour)

    def run() -> str:
        sys.path.insert(0, os.path.dirname(path))
        sys.argv[:] = [path, *args]
        os.chdir(tempfile.mkdtemp())
        try:
            runpy.run_path(path, run_name="__main__")
        except SystemExit as end:
            if end.code:
                raise AssertionError(f"it exits with {end.code!r}") from None
        for child in multiprocessing.active_children():
            child.join(0 if child.daemon else None)
        return "passed"

    return {"script": run}


def suite(*args: str) -> dict[str, Any]:
    """Each test as a function. A file that cannot be collected is one that raises."""
    import pytest
    from _pytest.config import _prepareconfig

    tests: dict[str, Any] = {}
    reports: list[Any] = []
    errors: list[BaseException] = []

    class Listener:
        @pytest.hookimpl(tryfirst=True)
        def pytest_load_initial_conftests(self, early_config: Any) -> None:
            early_config.known_args_namespace.no_cov = True

        def pytest_runtest_logreport(self, report: Any) -> None:
            reports.append(report)

        def pytest_exception_interact(self, call: Any) -> None:
            errors.append(call.excinfo.value)

        def pytest_collectreport(self, report: Any) -> None:
            if report.failed:
                tests[report.nodeid] = lambda: errors.clear() or verdict([report])  # type: ignore[func-returns-value]

    def verdict(reports: list[Any]) -> str:
        for error in errors:
            if isinstance(error, Exception):
                raise error
        for report in reports:
            if report.failed:
                raise AssertionError(report.longreprtext.strip().splitlines()[-1])
        return "skipped" if any(report.skipped for report in reports) else "passed"

    def run(item: Any) -> str:
        del reports[:], errors[:]
        if factory := getattr(config, "_tmp_path_factory", None):
            factory._basetemp = None  # Each test has a session's fixtures to itself.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return verdict(reports)

    options = ["-s", "-o", f"cache_dir={tempfile.gettempdir()}/pytest-cache"]
    sys.path.insert(0, os.getcwd())
    config = _prepareconfig([*options, *args], [Listener()])
    config.option.randomly_seed = 0
    session = pytest.Session.from_config(config)
    config._do_configure()
    config.hook.pytest_sessionstart(session=session)
    config.hook.pytest_collection(session=session)
    if not session.items:
        for collect in tests.values():
            collect()
        raise LookupError("pytest finds no test there")
    return tests | {item.nodeid: lambda item=item: run(item) for item in session.items}


def answer(value: Any) -> str:
    """Text that tells any two values apart, except NaNs. It has a line for each array."""
    import numpy as np  # Here, so that where it is missing the script cannot tell.

    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, str):
        return ascii(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return "\n".join(map(answer, value))
    array = np.asarray(value)
    items = array.ravel().tolist()
    rest = f" and {hashlib.sha256(ascii(items).encode()).hexdigest()[:16]}" if items[2000:] else ""
    return f"{array.dtype}{list(array.shape)} {items[:2000]!a}{rest}"


def disagree(first: str, second: str) -> bool:
    """In shapes or in integers. Floats may round otherwise, and integers may be wider."""
    ours, theirs = first.splitlines(), second.splitlines()
    for pair in zip(ours, theirs, strict=False):
        a, b = (re.match(r"(\w+)(\[.*?\]) (.*)", line) for line in pair)
        integers = a and b and "int" in a[1] and "int" in b[1]
        if a and b and (a[2] != b[2] or ((integers or a[1] == b[1] == "bool") and a[3] != b[3])):
            return True
    return len(ours) != len(theirs) or first.startswith("failure") != second.startswith("failure")


def excerpt(text: str, other: str) -> str:
    """The part of one answer where it first departs from another."""
    same = os.path.commonprefix([text, other])  # noqa: RUF071
    start = max(same.rfind("\n"), same.rfind(", ", 0, max(len(same) - 40, 0))) + 1
    line = text[start:].partition("\n")[0]
    if len(line) > 110:
        line = f"{line[:110]}..."
    return f"...{line}" if line.startswith(" ") else line


def call(name: str) -> None:
    try:
        CASES[name]()
    except Exception:
        traceback.print_exc()


def check(case: Callable[[], object]) -> None:
    file = Path(os.environ["PRIVATE_CACHE"], "outcome")
    file.write_text("failure: the process did not get through it")
    try:
        text = answer(case())
    except Exception as error:
        text = "" if isinstance(error, ImportError) else f"failure: it raised {error!a}"
    file.write_text(text)


def outcome(history: str, env: dict[str, str], setup: str = "", read: str = "outcome") -> str:
    """What `check` saw, in a history on a new cache. Each interpreter first runs `setup`."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(SCRUBBED)}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        env = inherited | {k: v.replace("{cache}", cache) for k, v in env.items()}
        env.update(PRIVATE_CACHE=cache, TMPDIR=folder, PYTHONDONTWRITEBYTECODE="1")
        if setup:
            Path(folder, "sitecustomize.py").write_text(setup, "utf-8")
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, env.get("PYTHONPATH")]))
        subprocess.call([sys.executable, os.path.abspath(__file__), history], cwd=folder, env=env)
        if read != "outcome" and Path(cache, read).exists():
            return read
        return Path(cache, "outcome").read_text() if Path(cache, "outcome").exists() else ""
