"""`pytest --homonym-audit`: audits the Numba cache folders that the run used, once it is over."""

import os
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import psutil
import pytest

from homonym.audit import report, run
from homonym.audit.journal import Journal, Use
from homonym.errors import CannotCheck
from homonym.scratch import Scratch
from homonym.text import printable

_JOURNALS = "homonym_audit_journals"


def start(config: pytest.Config) -> None:
    worker = getattr(config, "workerinput", None)
    if worker is None:
        journals = Scratch()
        config.add_cleanup(journals.close)
        plugin: _Witness = _Auditor(config, journals.folder / "main")
    elif os.path.isdir(worker[_JOURNALS]):
        plugin = _Witness(config, Path(worker[_JOURNALS], worker["workerid"]))
    else:
        raise pytest.UsageError("--homonym-audit needs every xdist worker on this machine")
    config.pluginmanager.register(plugin, "homonym-audit")


class _Witness:
    """Writes down what this process is doing."""

    def __init__(self, config: pytest.Config, path: Path) -> None:
        self._journal = Journal(path)
        self._environment = pytest.MonkeyPatch()
        config.add_cleanup(self._environment.undo)
        for name, value in self._journal.watch().items():
            self._environment.setenv(name, value)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._journal.begin(f"the collection of {collector.nodeid or 'the suite'}")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._journal.begin(item.nodeid)
        try:
            return (yield)
        finally:
            self._journal.begin(f"something that outlasted {item.nodeid}")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._journal.note_usual_folders()


class _Auditor(_Witness):
    """The only process, or xdist's controller."""

    def __init__(self, config: pytest.Config, path: Path) -> None:
        super().__init__(config, path)
        self._journals = path.parent
        self._started = _process_start()
        self._lines: list[str] = []
        self._failure = ""

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_JOURNALS] = str(self._journals)
        self._journal.begin("")  # The controller runs no tests, so it is no suspect from here on.

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        super().pytest_sessionfinish(session)
        self._environment.undo()
        try:
            status = self._audit(Use.read(sorted(self._journals.iterdir()), self._started))
        except CannotCheck as error:
            self._failure, status = printable(str(error)), pytest.ExitCode.INTERNAL_ERROR
        if status and session.exitstatus in (
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        ):
            session.exitstatus = status

    def _audit(self, use: Use) -> pytest.ExitCode:
        folders = sorted(filter(os.path.isdir, use.folders))
        if gone := len(use.folders) - len(folders):
            self._lines.append(f"Cache folders that were gone by the end of the run: {gone}.")
        outcome = run.audit(folders, descend=False)
        if not outcome.folders and not outcome.unreadable:
            self._lines.append("Nothing was checked: this run left no Numba cache that it used.")
            return pytest.ExitCode.OK
        self._lines += [printable(f"Audited {folder}") for folder in folders]
        self._lines += [""] * bool(outcome.findings)
        self._lines += report.as_text(outcome, use.writer)
        if outcome.findings:
            self._failure = "the Numba cache that this run used is not safe to load"
            return pytest.ExitCode.TESTS_FAILED
        if outcome.unreadable and not outcome.checked_something:
            raise CannotCheck("no entry of the Numba cache could be checked")
        return pytest.ExitCode.OK

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("Homonym's audit of the Numba cache")
        for line in self._lines:
            terminalreporter.line(line)
        if self._failure:
            terminalreporter.line(f"FAILED --homonym-audit: {self._failure}", red=True, bold=True)


def _process_start() -> float:
    """A conftest.py is imported before this plugin starts, and may have written entries."""
    process = psutil.Process()
    if hasattr(time, "CLOCK_BOOTTIME"):  # The boot time, and so `create_time`, is a second off.
        since_boot = process.create_time() - psutil.boot_time()
        return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + since_boot
    return process.create_time()
