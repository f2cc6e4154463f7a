"""C-Vise and Shrink Ray against the minimizer, on findings as the generator made them."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Annotated
from unittest import mock

import msgspec
import typer
from interesting import SCRIPT, prepare
from metered import metered

from homonym.programs.files import load
from homonym.run.requirements import build
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits, Toolchain
from homonym.triage.confirm import confirm
from homonym.triage.examine import examine
from homonym.triage.finding import Finding
from homonym.triage.shrink import shrink

_HERE = Path(__file__).absolute().parent
_SHRINK_RAY = (
    "shrinkray==26.9.13.0",
    "libcst==1.10.0",
    "black==26.12.0",
    "tree-sitter==0.27.0",
    "tree-sitter-language-pack==1.29.0",
    "tree-sitter-python==0.25.0",
)
_FOR_ITS_MODEL = ("llama-cpp-python", "huggingface-hub")
_JAX = "import os; os.environ.update(JAX_PLATFORMS='cpu', JAX_ENABLE_X64='1'); import jax.numpy"


@dataclass(frozen=True)
class _Failure:
    """What holds a peer to a finding's failure. `interesting.py` takes these, in this order."""

    warm_up: str
    complaint: str
    pattern: str  # The cure replaces this in the script.
    replacement: str


_FAILURES = {
    "mlir-gpu-c-wrapper": _Failure(
        "import subprocess",
        "redefinition of symbol named '_mlir_ciface_",
        "_mlir_ciface_",
        "other_",
    ),
    "mlir-gpu-callee-named-like-kernel": _Failure(
        "import subprocess",
        "does not reference a valid function",
        r"function\s*\(\s*@",
        r"\g<0>other_",
    ),
    "enzyme-strided-slice-of-dot": _Failure(
        f"{_JAX}, enzyme_ad.jax",
        "match function result type|incompatible with return type",
        r"(?<![\w-])enzyme-hlo-opt\b",
        "cse",
    ),
    "xla-slice-of-dynamic-slice": _Failure(
        _JAX,
        "",
        r"\A",
        "__import__('os').environ['XLA_FLAGS'] = '--xla_disable_hlo_passes=algsimp'\n",
    ),
    "numba-reduce-of-list": _Failure(
        "import numba; numba.njit(lambda x: x + 1)(1)",
        r"assert isinstance\(args\[1\], types\.Array\)\s[\s^]*AssertionError",
        r"\A",
        "__import__('numba').config.DISABLE_JIT = 1\n",
    ),
}


class _Size(msgspec.Struct, order=True):
    lines: int
    characters: int  # Other than white space, since lines can be joined inside a string.

    def __str__(self) -> str:
        return f"{self.lines} | {self.characters:,}"


class _Result(msgspec.Struct):
    calls: int  # Of the test.
    runs: int
    cpu_seconds: float
    steps: list[tuple[int, _Size]]  # Each interesting script, and the runs until then.
    is_capped: bool = False

    @property
    def size(self) -> _Size:
        return min(size for _, size in self.steps)


def reducers(
    out: Path,
    finding: Annotated[list[str] | None, typer.Option()] = None,
    cpu_seconds: float = 100,
) -> None:
    """Our minimizer, C-Vise and Shrink Ray on the cases in unreduced/. Resumes in OUT.

    `--cpu-seconds` caps each peer on each finding. C-Vise must be installed: apt install cvise.
    """
    if unknown := set(finding or ()) - _FAILURES.keys():
        raise typer.BadParameter(f"{', '.join(unknown)} is none of {', '.join(_FAILURES)}")
    peers = _peers()
    print("| Finding | Reducer | Calls | Runs | CPU-s | Lines | Characters | Runs to our lines |")
    print("|---|---|---|---|---|---|---|---|")
    for name in finding or _FAILURES:
        folder = out.absolute() / name
        results: dict[str, _Result] = {}
        for reducer in ("Homonym", *peers):
            own = folder / reducer.lower().replace(" ", "-")
            record = own / "result.json"
            if not record.exists():
                shutil.rmtree(own, ignore_errors=True)
                own.mkdir(parents=True)
                if reducer in peers:
                    result = _peer(peers[reducer], _FAILURES[name], own, cpu_seconds)
                else:
                    result = _homonym(name, own)
                record.write_bytes(msgspec.json.encode(result))
            results[reducer] = msgspec.json.decode(record.read_bytes(), type=_Result)
        _print_rows(name, _sizes([folder / "unreduced.py"])[0], results)


def _print_rows(name: str, start: _Size, results: dict[str, _Result]) -> None:
    print(f"| `{name}` | unreduced | | | | {start} | |")
    goal = results["Homonym"].size.lines
    for reducer, result in results.items():
        level = next((f"{runs:,}" for runs, size in result.steps if size.lines <= goal), "never")
        label = f"{reducer}, at the cap" if result.is_capped else reducer
        counts = f"{result.calls:,} | {result.runs:,} | {result.cpu_seconds:.0f}"
        print(f"| | {label} | {counts} | {result.size} | {level} |", flush=True)


def _peers() -> dict[str, list[str]]:
    """Commands that take the test and the script."""
    if not shutil.which("cvise"):
        sys.exit("C-Vise is not installed. On Debian or Ubuntu: apt install cvise")
    with tempfile.NamedTemporaryFile("w") as excluded:
        print(*_FOR_ITS_MODEL, sep="\n", file=excluded, flush=True)
        with mock.patch.dict(os.environ, UV_EXCLUDE=excluded.name, UV_NO_BUILD="1"):
            python = build(_SHRINK_RAY, [], print)
    options = ["--no-llm", "--parallelism=1", "--assume-deterministic", "--no-history"]
    options += ["--ui=basic", "--input-type=basename"]
    return {
        "C-Vise": ["cvise", "--not-c", "--n=1", "--skip-key-off", "--tidy"],
        "Shrink Ray": [python, "-P", str(_HERE / "shrink_ray.py"), *options],
    }


def _homonym(name: str, folder: Path) -> _Result:
    """As `homonym minimize`, which never takes the catalogue's case. It writes the peers' input.

    Its calls are the minimizer's own runs. Its runs and CPU are those of the whole of triage.
    """
    case = load(_HERE / "unreduced" / f"{name}.json")
    before = sum(os.times()[:2])
    with metered() as meter, Runner(Toolchain(), Limits()) as runner:
        suspect = examine(runner, case).suspects[0]
        large = confirm(runner, suspect, thorough=False)
        small = shrink(runner, suspect).result
    cpu_seconds = meter.cpu_seconds() + sum(os.times()[:2]) - before
    if not (isinstance(large, Finding) and isinstance(small, Finding) and small.id == name):
        sys.exit(f"{name} does not show on this toolchain")
    (folder.parent / "unreduced.py").write_text(large.reproducer, encoding="utf-8")
    (folder / SCRIPT).write_text(small.reproducer, encoding="utf-8")
    with metered(), _test(_FAILURES[name], folder) as test:
        if subprocess.call([test], cwd=folder):
            sys.exit(f"{folder / SCRIPT} does not pass the test that the peers are held to")
    steps = [(runner.runs, _sizes([folder / SCRIPT])[0])]
    return _Result(small.minimize_runs, runner.runs, cpu_seconds, steps)


def _peer(command: list[str], failure: _Failure, folder: Path, cpu_seconds: float) -> _Result:
    shutil.copy(folder.parent / "unreduced.py", folder / SCRIPT)
    with (
        tempfile.TemporaryDirectory() as scratch,
        metered() as meter,
        _test(failure, folder) as test,
        (folder / "log").open("w") as log,
    ):
        process = subprocess.Popen(
            [*command, test, SCRIPT],
            cwd=folder,
            env=os.environ | {"TMPDIR": scratch},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        is_capped = not meter.ends_within(process, cpu_seconds)
    files = sorted((folder / "interesting").iterdir(), key=lambda file: int(file.stem))
    if not files or (process.returncode and not is_capped):
        sys.exit(f"the reducer failed: see {folder / 'log'}")
    calls, runs = map(int, (folder / "counts").read_text().split()[-2:])
    steps = [(int(file.stem), size) for file, size in zip(files, _sizes(files), strict=True)]
    return _Result(calls, runs, meter.cpu_seconds(), steps, is_capped)


@contextlib.contextmanager
def _test(failure: _Failure, folder: Path) -> Iterator[Path]:
    test = prepare(folder)
    command = [sys.executable, "-P", str(_HERE / "interesting.py"), str(folder)]
    server = subprocess.Popen([*command, *astuple(failure)], stdin=subprocess.DEVNULL)
    try:
        yield test
    finally:
        server.kill()
        server.wait()


def _sizes(files: list[Path]) -> list[_Size]:
    """After one formatter, which also parts statements that were joined."""
    with tempfile.TemporaryDirectory() as folder:
        copies = [Path(shutil.copy(f, Path(folder, f"{n}.py"))) for n, f in enumerate(files)]
        options = ["--isolated", "--no-cache", "--quiet", "--line-length=100"]
        options.append("--config=format.skip-magic-trailing-comma=true")
        subprocess.run([sys.executable, "-m", "ruff", "format", *options, folder], check=True)
        texts = [copy.read_text(encoding="utf-8") for copy in copies]
    return [
        _Size(sum(bool(line.strip()) for line in text.splitlines()), len("".join(text.split())))
        for text in texts
    ]
