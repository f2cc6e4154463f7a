"""Saved and generated cases as pytest items, the same ones in every xdist worker."""

import os
import time
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from homonym.campaign.shards import Shard
from homonym.corpus import folders
from homonym.corpus.baseline import Excuses
from homonym.durations import duration
from homonym.errors import BadInput, CannotCheck
from homonym.programs.user.places import chosen_workload
from homonym.pytest_plugin.checks import Checks
from homonym.run.requirements import chosen
from homonym.run.toolchain import Limits
from homonym.targets.registry import target_named, targets_typed

_NAME = "homonym"


def start(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_NAME}: a case that Homonym replays or generates")
    try:
        config.pluginmanager.register(_Plugin(config))
    except (BadInput, CannotCheck) as error:
        raise pytest.UsageError(f"homonym: {error}") from None


class _Plugin:
    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        self._is_worker = hasattr(config, "workerinput")
        named = targets_typed(option.homonym_target)
        stamp = time.strftime(f"pytest-%Y%m%d-%H%M%S-{os.getpid()}")
        self._out = (_path(option.homonym_out or "homonym-out") / stamp).absolute()
        self._out = Path(getattr(config, "workerinput", {}).get("homonym_out", self._out))
        preload = _path(option.homonym_preload) if option.homonym_preload else None
        baseline = _path(option.homonym_baseline) if option.homonym_baseline else None
        toolchain = chosen(
            option.homonym_python, option.homonym_with, option.homonym_opt, preload, named
        )
        limits = Limits(duration(option.homonym_timeout)) if option.homonym_timeout else Limits()
        excuses = Excuses(baseline, option.homonym_allow_known)
        self._checks = checks = Checks(toolchain, limits, excuses, self._out, named)
        shard = Shard.parse(option.homonym_shard) if option.homonym_shard else Shard()
        self._tests: dict[str, Callable[[], None]] = {}
        paths = [folders.SHIPPED] if option.homonym_corpus else []
        paths += map(_path, option.homonym_replay or [])
        library, script = (
            text and _path(text) for text in (option.homonym_library, option.homonym_script)
        )
        own = chosen_workload(library, option.homonym_tests, script)
        saved = [saved for path in paths for saved in folders.under(path.absolute(), named, own)]
        if paths and not saved:
            which = " for that target" if named else ""
            raise BadInput(f"there is no saved case to replay{which}")
        for n, each in enumerate(saved):
            name = f"replay[{each.case.target}-{each.name.removeprefix(f'{each.case.target}-')}]"
            if name in self._tests:
                name += f"-{n}"
            if shard.has(n):
                self._tests[name] = partial(checks.saved, each)
        if option.homonym_fuzz is not None:
            if option.homonym_fuzz < 1:
                raise BadInput("--homonym-fuzz needs a number of cases, 1 or more")
            seed = option.homonym_seed or 0
            for name, indices in shard.indices(named or ["numba"], option.homonym_fuzz).items():
                for index in indices:
                    test = partial(checks.generated, target_named(name), seed, index)
                    self._tests[f"fuzz[{name}-seed{seed}-{index}]"] = test
        self._skipped = self._checked = 0

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["homonym_out"] = str(self._out)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session) and report.passed:
            cases = _Cases.from_parent(collector, name=_NAME, nodeid=_NAME)
            cases.tests = self._tests
            report.result.append(cases)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.nodeid.startswith(f"{_NAME}::"):
            if report.skipped and not hasattr(report, "wasxfail"):
                self._skipped += 1
            else:
                self._checked += 1

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._checks.close()
        if self._checked_nothing and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._checked_nothing:
            terminalreporter.line("homonym: every case was skipped, so none passed", red=True)

    @property
    def _checked_nothing(self) -> bool:
        return bool(self._skipped) and not (self._checked or self._is_worker)


def _path(text: str) -> Path:
    """A shell leaves the tilde of `--homonym-out=~/x` alone, and so does an ini file."""
    return Path(os.path.expanduser(text))


class _Cases(pytest.Collector):
    tests: dict[str, Callable[[], None]]

    def collect(self) -> Iterator[pytest.Item]:
        for name, test in self.tests.items():
            item = _Case.from_parent(self, name=name)
            item.test = test
            item.add_marker(_NAME)
            yield item


class _Case(pytest.Item):
    test: Callable[[], None]

    def runtest(self) -> None:
        self.test()

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.config.rootpath / _NAME, 0, self.name
