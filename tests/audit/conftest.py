import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from homonym.audit import run

SCALERS = """
    def scaler(k):
        @njit(cache=True)
        def scale(x):
            return x * k
        return scale
"""


@dataclass
class Project:
    """A folder of modules, whose cache the real Numba writes."""

    folder: Path
    server: subprocess.Popen
    cache: str = ""  # NUMBA_CACHE_DIR. Without one, Numba uses __pycache__.

    def write(self, source=SCALERS, name="lib"):
        header = "from numba import guvectorize, njit\n"
        (self.folder / f"{name}.py").write_text(header + textwrap.dedent(source))

    def status(self, code):
        request = [str(self.folder), self.cache, "import lib\n" + textwrap.dedent(code)]
        print(json.dumps(request), file=self.server.stdin, flush=True)
        return int(self.server.stdout.readline())

    def run(self, *processes):
        for code in processes:
            assert self.status(code) == 0, code

    def files(self, pattern):
        return sorted(self.folder.rglob(pattern))

    def audit(self):
        return run.audit([self.folder])


@pytest.fixture(scope="session")
def forks():
    command = [sys.executable, str(Path(__file__).with_name("forks.py"))]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
        yield server


@pytest.fixture
def project(forks, tmp_path):
    project = Project(tmp_path, forks)
    project.write()
    return project


@pytest.fixture
def poisoned(project):
    project.run("lib.scaler(3)(1)", "lib.scaler(7)(1)")
    return project
