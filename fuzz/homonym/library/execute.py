"""Running a history over a library in a runner's warm servers, on an empty cache."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from homonym.case import model
from homonym.errors import BadInput
from homonym.library.history import Fork, History, Process
from homonym.run.runner import HarnessError, Runner, despite_kills
from homonym.run.toolchain import Limits
from homonym.targets.numba.dialect import NumbaDialect
from homonym.targets.numba.target import Numba
from homonym.targets.script.history import process_name
from homonym.targets.script.values import block
from homonym_oracles.evidence import Evidence, Fault, Shown
from homonym_oracles.outcome import failures

# It changes a function's error model and its rounding, and so may change a case's right answer.
FLAGS_REMEDY = "own-flags"
_IMPORTS = [
    "from homonym.library.worker.steps import call, inspect, list_sources, load",
    "from homonym.run.worker.steps import fork, fresh, step",
]


class Library(Numba):
    """The `numba` target, as one library file sets it up."""

    probe = "homonym.library.worker.probe"

    def __init__(self, path: Path, env: dict[str, str], cases: tuple[str, ...] = ()) -> None:
        self.path, self.cases = path, cases
        self.env = {"NUMBA_CACHE_DIR": "{cache}", **env}

    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        own = {name: value.replace("{cache}", cache) for name, value in self.env.items()}
        return own | {"HOMONYM_CACHE": cache}


@dataclass(frozen=True)
class Run:
    evidence: Evidence
    too_slow: bool  # Its last steps never ran.
    left: dict[str, Any]  # What the worker's steps left, by name.

    def answer(self, step: int) -> str | None:
        return self.left.get(f"answer-{step}")

    def shown(self, name: str) -> list[Shown]:
        return [e for e in self.evidence if isinstance(e, Shown) and e.name == name]


def execute(
    runner: Runner,
    library: Library,
    history: History,
    remedy: str | None = None,
    limits: Limits | None = None,
    epilogue: str = "",
) -> Run:
    """Steps have the numbers of `history.steps`. `epilogue` ends each fresh process."""
    numbers, seeds, processes = count(1), {}, []
    for process in history:
        number = next(numbers)
        seeds[number] = process.hash_seed
        load = f"library = load({str(library.path)!a}, lenient={remedy == FLAGS_REMEDY})"
        body = [load, *_body(process, numbers), epilogue]
        processes += block(f"def {process_name(number)}()", body)
    starts = [f"with step({number}): fresh({process_name(number)})" for number in seeds]
    source = [*_remedy(remedy), *processes, *block("def main()", starts)]
    run = despite_kills(
        lambda: run_script(runner, library, source, seeds, limits), lambda run: run.evidence
    )
    for verdict in failures(run.evidence):
        if verdict.step == 0:
            raise HarnessError(f"the process that starts the others failed: {verdict.actual}")
    return run


def run_script(
    runner: Runner,
    library: Library,
    source: list[str],
    seeds: dict[int, int],
    limits: Limits | None = None,
) -> Run:
    """`seeds` has the hash seed of each fresh process that `main` starts, by its number."""
    runner.emptied("cache")
    servers = {
        number: runner.server(library, model.Process((), hash_seed=seed))
        for number, seed in {0: min(seeds.values(), default=0), **seeds}.items()
    }
    script = runner.emptied("case") / "history.py"
    script.write_text("\n".join([*_IMPORTS, *source, ""]), encoding="utf-8")
    evidence, too_slow = runner.run_script(script, servers, limits)
    files = script.parent.glob("*.homonym")
    run = Run(evidence, too_slow, {file.stem: json.loads(file.read_bytes()) for file in files})
    _require_sound(run, library)
    return run


def _body(process: Process, numbers: Iterator[int]) -> list[str]:
    lines = []
    for step in process.steps:
        number = next(numbers)
        if isinstance(step, Fork):
            lines += block(f"def {process_name(number)}()", _body(Process(step.fork), numbers))
            lines.append(f"with step({number}): fork({process_name(number)})")
        else:
            lines.append(f"with step({number}): call(library, {step!a})")
    return lines


def _remedy(name: str | None) -> list[str]:
    if name is None:
        return []
    call = f"{name.replace('-', '_')}()"
    needs = NumbaDialect.excerpts.needed_by(call)
    return [*needs.standard_imports, *needs.other_imports, *needs.definitions, call]


def _require_sound(run: Run, library: Library) -> None:
    for event in run.evidence:
        if isinstance(event, Fault):
            raise HarnessError(f"the worker's own code failed:\n{event.message}")
    for event in run.shown("foreign cache"):
        raise BadInput(
            f"--library {library.path}: the library keeps its Numba cache in {event.text}, which "
            "Homonym will not read or write. Move it with ENV, where {cache} stands for a private "
            'folder: ENV = {"THE_LIBRARYS_SETTING": "{cache}"}'
        )
