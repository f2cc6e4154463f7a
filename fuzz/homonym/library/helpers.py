"""What a library's reproducer is made of. Workers load the file and write answers with it too."""

import os
import resource  # noqa: F401
import signal  # noqa: F401
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any


def load(path: str) -> Any:
    sys.path.insert(0, os.path.dirname(path))
    loader = SourceFileLoader(Path(path).stem.replace(".", "_"), path)
    spec: Any = spec_from_loader(loader.name, loader)
    library = sys.modules[loader.name] = module_from_spec(spec)
    loader.exec_module(library)
    if hasattr(library, "setup"):
        library.setup()
    return library


def answer(value: Any) -> str:
    """Text that tells any two values apart, except NaNs. It has a line for each array."""
    import numpy as np  # Here, so that where it is missing the script cannot tell.

    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, Sequence) and not isinstance(value, (str, bytes)):
        return "\n".join(map(answer, value))
    array = np.asarray(value)
    return f"{array.dtype}{list(array.shape)} {array.ravel().tolist()}"


def excerpt(text: str, other: str) -> str:
    """The part of one answer where it first departs from another."""
    same = os.path.commonprefix([text, other])  # noqa: RUF071
    start = max(same.rfind("\n"), same.rfind(", ", 0, max(len(same) - 40, 0))) + 1
    line = text[start:].partition("\n")[0]
    return "..." * line.startswith(" ") + line[:110] + "..." * (len(line) > 110)


def fork(*cases: Callable[[], object]) -> None:
    if (child := os.fork()) == 0:
        try:
            for case in cases:
                case()
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def check(case: Callable[[], object]) -> None:
    Path("outcome").write_text("failure: the process did not get through it")
    try:
        text = answer(case())
    except Exception as error:
        text = f"failure: it raised {error!r}"
    Path("outcome").write_text(text)


def outcome(path: str, env: dict[str, str], *processes: tuple[Callable[..., None], int]) -> str:
    """What `check` saw, once each process has run under its hash seed, on one new cache."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        env = inherited | {k: v.replace("{cache}", cache) for k, v in env.items()}
        for process, seed in processes:
            command = [sys.executable, "-B", os.path.abspath(__file__), path, process.__name__]
            subprocess.call(command, cwd=folder, env=env | {"PYTHONHASHSEED": str(seed)})
        return Path(folder, "outcome").read_text() if Path(folder, "outcome").exists() else ""
