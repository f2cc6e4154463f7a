import gc
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

from support import runner_with

gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def runner():
    with runner_with(seconds=120) as stock:
        yield stock
