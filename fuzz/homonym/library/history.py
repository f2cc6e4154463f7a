"""A history over a library's cases: fresh processes, one after another, on one cache."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from homonym.case import limits
from homonym.case.files import read_document, write_document
from homonym.errors import BadInput

FORMAT = 1


class Fork(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A child that runs these cases to their end while its parent waits."""

    fork: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class Process(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A fresh process. It loads the library file, then runs cases and forks."""

    steps: tuple[str | Fork, ...]
    hash_seed: Annotated[int, msgspec.Meta(ge=0, lt=limits.HASH_SEEDS)] = 0


History = tuple[Process, ...]


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    library_history: Annotated[History, msgspec.Meta(min_length=1, max_length=limits.PROCESSES)]


def load(path: Path) -> History:
    if "library_history" not in read_document(path, dict[str, object], FORMAT):
        raise BadInput(f"{path}: is no history of a library's cases; replay it without --library")
    history = read_document(path, _Document, FORMAT).library_history
    if len(steps(history)) > limits.STEPS:
        raise BadInput(f"{path}: has more than the limit of {limits.STEPS} steps")
    return history


def save(history: History, path: Path) -> None:
    write_document(path, _Document(history), FORMAT)


def cases(history: History) -> list[str]:
    """Each once, in the order in which they first run."""
    return list(dict.fromkeys(case for case in steps(history).values() if case is not None))


def steps(history: History) -> dict[int, str | None]:
    """The case of each step, by number. Starting a process or a fork is a step with no case."""
    return dict(enumerate((case for case, *_ in _walk(history)), 1))


def up_to(history: History, step: int) -> History:
    """The history that ends with this step. The start of a fork stands for its first case."""
    _, process, taken, forked = list(_walk(history))[step - 1]
    kept = list(history[process].steps[:taken])
    if kept and isinstance(kept[-1], Fork):
        kept[-1] = Fork(kept[-1].fork[: forked or 1])
    return (*history[:process], Process(tuple(kept), history[process].hash_seed))


def last_case(history: History) -> str | None:
    """None if the history ends as a process loads the library."""
    return list(steps(history).values())[-1]


def in_words(history: History) -> str:
    sentences = []
    for number, process in enumerate(history, 1):
        parts = [
            f"forks to run {listed(step.fork)}" if isinstance(step, Fork) else f"runs {step!r}"
            for step in process.steps
        ]
        name = f"process {number}" if history[1:] else "a process"
        seed = f" (hash seed {process.hash_seed})" * bool(process.hash_seed)
        sentences.append(f"{name}{seed} {', then '.join(parts) or 'loads the library'}")
    return "; ".join(sentences)


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(map(repr, names[:most])) + more


def _walk(history: History) -> Iterator[tuple[str | None, int, int, int]]:
    """Each step's case, its process, and how far into that process and its fork it lies."""
    for index, process in enumerate(history):
        yield None, index, 0, 0
        for taken, step in enumerate(process.steps, 1):
            for forked, case in enumerate((None, *step.fork) if isinstance(step, Fork) else [step]):
                yield case, index, taken, forked
