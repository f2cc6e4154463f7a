"""Processes that share a cache give different functions the same uid, and so one symbol.

    python repro.py [LIBRARY_FILE]

Exits 1 while the bug shows, 0 once it is gone, 2 if it cannot tell.
"""

import os, subprocess, sys, tempfile, traceback
from collections.abc import Mapping, Sequence
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path

LIBRARY = "@HERE@/library.py"
ENV = {"NUMBA_CACHE_DIR": "{cache}"}


def process_1(path):
    cases = load(path).CASES
    fork(cases["seven"])
    check(cases["both"])


def alone(path):
    cases = load(path).CASES
    check(cases["both"])


def main(path):
    expected = outcome(path, ENV, (alone, 0))
    steady = expected == outcome(path, ENV, (alone, 1)) and not expected.startswith("failure")
    got = expected and steady and outcome(path, ENV, (process_1, 0))
    if not got:
        print("cannot tell: the case fails or varies alone, or the history stops short of it")
        return 2
    print(f"expected {excerpt(expected, got)}\ngot      {excerpt(got, expected)}")
    return int(got != expected)


def load(path):
    sys.path.insert(0, os.path.dirname(path))
    loader = SourceFileLoader(Path(path).stem.replace(".", "_"), path)
    spec = spec_from_loader(loader.name, loader)
    library = sys.modules[loader.name] = module_from_spec(spec)
    loader.exec_module(library)
    if hasattr(library, "setup"):
        library.setup()
    return library


def answer(value):
    import numpy as np  # Here, so that where it is missing the script cannot tell.
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, Sequence) and not isinstance(value, (str, bytes)):
        return "\n".join(map(answer, value))
    array = np.asarray(value)
    return f"{array.dtype}{list(array.shape)} {array.ravel().tolist()}"


def excerpt(text, other):
    same = os.path.commonprefix([text, other])
    start = max(same.rfind("\n"), same.rfind(", ", 0, max(len(same) - 40, 0))) + 1
    line = text[start:].partition("\n")[0]
    return "..." * line.startswith(" ") + line[:110] + "..." * (len(line) > 110)


def fork(*cases):
    if (child := os.fork()) == 0:
        try:
            for case in cases:
                case()
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def check(case):
    Path("outcome").write_text("failure: the process did not get through it")
    try:
        text = answer(case())
    except Exception as error:
        text = f"failure: it raised {error!r}"
    Path("outcome").write_text(text)


def outcome(path, env, *processes):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        env = inherited | {k: v.replace("{cache}", cache) for k, v in env.items()}
        for process, seed in processes:
            command = [sys.executable, "-B", os.path.abspath(__file__), path, process.__name__]
            subprocess.call(command, cwd=folder, env=env | {"PYTHONHASHSEED": str(seed)})
        return Path(folder, "outcome").read_text() if Path(folder, "outcome").exists() else ""


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(main(os.path.abspath(sys.argv[1]) if sys.argv[1:] else LIBRARY))
    globals()[sys.argv[2]](sys.argv[1])
