import pytest

from support import runner_with


@pytest.fixture(scope="package")
def job():
    with runner_with(seconds=120) as runner:
        yield runner
