"""The pytest plugin. Every pytest run imports this file, so it holds the options and no more."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("homonym")
    group.addoption(
        "--homonym-audit",
        action="store_true",
        help="Audit the Numba cache entries that this run writes, and name the tests behind them.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("homonym_audit"):
        from homonym.pytest_plugin import audit

        audit.start(config)
