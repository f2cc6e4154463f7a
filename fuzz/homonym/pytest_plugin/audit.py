"""`pytest --homonym-audit`: audits the Numba cache folders that the run used, once it is over."""

import os
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import psutil
import pytest

from homonym.audit import verdict
from homonym.audit.journal import Journal
from homonym.scratch import Scratch

_JOURNALS = "homonym_audit_journals"


def start(config: pytest.Config) -> None:
    worker = getattr(config, "workerinput", None)
    if worker is None:
        started = _process_start()
        journals = Scratch([sys.executable, "-P", "-m", verdict.__name__, str(started)])
        config.add_cleanup(journals.close)
        plugin: _Witness = _Auditor(config, journals.folder / "main", started)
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

    def __init__(self, config: pytest.Config, path: Path, started: float) -> None:
        super().__init__(config, path)
        self._journals, self._started = path.parent, started
        self._conclusion = verdict.Advice([])

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_JOURNALS] = str(self._journals)
        self._journal.begin("")  # The controller runs no tests, so it is no suspect from here on.

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        super().pytest_sessionfinish(session)
        self._environment.undo()
        self._conclusion = found = verdict.concluded(self._journals, self._started)
        codes = pytest.ExitCode
        if found.failure and session.exitstatus in (codes.OK, codes.NO_TESTS_COLLECTED):
            session.exitstatus = codes.TESTS_FAILED if found.could_check else codes.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section(verdict.HEADING)
        for line in self._conclusion.lines:
            terminalreporter.line(line)
        if self._conclusion.failure:
            terminalreporter.line(self._conclusion.last_line, red=True, bold=True)


def _process_start() -> float:
    """A conftest.py is imported before this plugin starts, and may have written entries."""
    process = psutil.Process()
    if hasattr(time, "CLOCK_BOOTTIME"):  # The boot time, and so `create_time`, is a second off.
        since_boot = process.create_time() - psutil.boot_time()
        return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + since_boot
    return process.create_time()
