from pathlib import Path

import pytest

from homonym.library.file import open_library
from support import runner_with


@pytest.fixture(scope="package")
def lane():
    """Its servers suit any library file that has no ENV."""
    with runner_with(seconds=120) as runner:
        yield runner


@pytest.fixture(scope="package")
def libraries():
    return Path(__file__).parent / "libraries"


@pytest.fixture(scope="package")
def opened(lane, libraries):
    return lambda name: open_library(lane, libraries / name).library
