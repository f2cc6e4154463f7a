"""From what a user has to cases, on a toolchain."""

import importlib.util
import json
import math
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from homonym.errors import BadInput, CannotCheck, HarnessError
from homonym.importing import arguments, graphs, launches
from homonym.importing.graphs import ReadFunction
from homonym.importing.imported import Imported
from homonym.importing.sources import Piece
from homonym.run.runner import Runner
from homonym.run.toolchain import environment
from homonym.targets.interface import Target

READER = "homonym.targets.jax.reader"
_SLOWER = 6  # Than a case may be without progress. A model's imports can take a while.


class _Answer(msgspec.Struct):
    entries: list[ReadFunction] = []
    invalid: str = ""
    fault: str = ""


def read(runner: Runner, target: Target, sources: Sequence[Piece]) -> list[Imported | BadInput]:
    """Each function of each source, or why a source is not valid."""
    found: list[Imported | BadInput] = []
    if target.reads == "launches":
        for source in sources:
            try:
                if source.form != "mlir":
                    raise BadInput(f"{source.label}: {target.name} takes only MLIR")
                found.append(launches.imported(runner, source.label, source.text))
            except BadInput as error:
                found.append(error)
        return found
    for source, answer in zip(sources, _answers(runner, target, sources), strict=True):
        if answer.fault:
            raise HarnessError(f"reading {source.label} failed:\n{answer.fault}")
        if answer.invalid:
            found.append(BadInput(f"{source.label}: {answer.invalid}"))
        for entry in answer.entries:
            label = f"{source.label} @{entry.name}" if answer.entries[1:] else source.label
            found.append(graphs.imported(target, label, entry))
    return found


def traced(target: Target, function: Callable[..., object], args: Sequence[object]) -> Imported:
    """Of a function of this process, which has therefore imported JAX already."""
    reader = importlib.import_module(READER)
    (entry,) = msgspec.convert(
        reader.from_function(function, args, target.platform), list[ReadFunction]
    )
    example = arguments.example(reader.leaves(args))
    return graphs.imported(target, getattr(function, "__name__", "function"), entry, example)


def _answers(runner: Runner, target: Target, sources: Sequence[Piece]) -> list[_Answer]:
    folder, spec = runner.emptied("reading"), importlib.util.find_spec(READER)
    assert spec and spec.origin
    more = {"platform": target.platform, "seconds": math.ceil(_SLOWER * runner.limits.seconds)}
    requests = folder / "requests"
    requests.write_text(json.dumps([vars(source) | more for source in sources]), encoding="utf-8")
    # A function is traced as it would be at home, but opens no GPU.
    env = environment(target, folder, kept=("JAX_",)) | {"JAX_PLATFORMS": "cpu"}
    python = runner.toolchain.of(target.name).python
    command = [python, "-P", spec.origin, str(requests), str(folder)]
    run = subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if run.returncode:
        raise CannotCheck(f"{python} cannot read modules: {run.stderr[-300:]}")
    files: list[Path] = [folder / str(number) for number in range(len(sources))]
    return [msgspec.json.decode(file.read_bytes(), type=_Answer) for file in files]
