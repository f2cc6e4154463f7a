"""What a case does alone on an empty cache: its right answer, and the names that it makes."""

import re
from dataclasses import dataclass
from typing import Literal

import msgspec

from homonym.case.files import digest
from homonym.library.execute import Library, Run, execute
from homonym.library.helpers import excerpt
from homonym.library.history import Process
from homonym.run.runner import TOO_SLOW, Runner
from homonym_oracles.evidence import Defined, Stored
from homonym_oracles.outcome import failures

_CALLS = 4  # In each process that tests whether a case is deterministic.
_UID_AND_FLAGS = re.compile(r"B\d+v\d+B(\d+)")  # The flags follow, with that length.


class Entry(msgspec.Struct, frozen=True):
    body: str  # Of the function that the entry is for.
    symbols: tuple[str, ...]


class Alone(msgspec.Struct, frozen=True):
    answer: str
    bodies: dict[str, str] = {}  # By a digest of the symbol.
    entries: dict[str, Entry] = {}  # Those that it stores.
    forbids_forks: bool = False  # After it, no fork is valid.
    no_forks_at_all: bool = False  # Nor is one after the library is loaded.
    flags: dict[str, set[str]] = {}  # Those with which it compiles each function.

    @property
    def compiles(self) -> bool:
        return bool(self.bodies or self.entries)


class Unusable(msgspec.Struct, frozen=True):
    """A case that has no right answer."""

    sort: Literal["broken", "nondeterministic"]
    why: str


@dataclass(frozen=True)
class Surveyed:
    result: Alone | Unusable
    sources: list[str]


def survey(runner: Runner, library: Library, case: str, remedy: str | None = None) -> Surveyed:
    run = execute(runner, library, (Process((case,)),), remedy, epilogue="list_sources()")
    answer = run.answer(2)
    if answer is None:
        return Surveyed(Unusable("broken", _why_not(run)), [])
    bodies: dict[str, str] = {}
    flags: dict[str, set[str]] = {}
    entries, latest = {}, ""
    for event in run.evidence:
        if isinstance(event, Defined):
            latest = bodies[digest(event.symbol)] = event.body
            function, compiled_with = function_and_flags(event.symbol)
            flags.setdefault(function, set()).add(compiled_with)
        elif isinstance(event, Stored):  # A function is lowered after all that it calls.
            symbols = (symbol for symbol in map(digest, event.symbols) if symbol in bodies)
            entries[event.entry] = Entry(latest, tuple(symbols))
    after = {event.step for event in run.shown("forbids forks")}
    alone = Alone(answer, bodies, entries, bool(after), 1 in after, flags)
    return Surveyed(alone, run.left.get("sources", []))


def function_and_flags(symbol: str) -> tuple[str, str]:
    """Digests of the two parts of a symbol that do not depend on the uid."""
    match = _UID_AND_FLAGS.search(symbol)
    if match is None:
        return digest(symbol), ""
    end = match.end() + int(match[1])
    return digest(symbol[: match.start()] + symbol[end:]), digest(symbol[match.end() : end])


def unsteady(
    runner: Runner, library: Library, case: str, answer: str, processes: int = 2
) -> Unusable | None:
    """Whether the case changes its answer with no other case, and no cache, to change it."""
    for number in range(1, processes + 1):
        history = (Process((case,) * _CALLS, hash_seed=number % 2),)
        run = execute(runner, library, history)
        first, *later = _answers(run)
        if first != answer:
            return _differs("alone", answer, first or _why_not(run))
        if any(other != answer for other in later):  # Those may have come from the cache.
            run = execute(runner, library, history, "cache-off")
            first, *later = _answers(run)
            for other in later:
                if first and other != first and not run.too_slow:
                    return _differs("in one process", first, other or _why_not(run))
    return None


def _answers(run: Run) -> list[str | None]:
    return [run.answer(2 + call) for call in range(_CALLS)]


def _differs(where: str, first: str, second: str) -> Unusable:
    why = f"{where} it gives {excerpt(first, second)}, and then {excerpt(second, first)}"
    return Unusable("nondeterministic", why)


def _why_not(run: Run) -> str:
    for verdict in failures(run.evidence):
        limit = " (see --timeout)" * (verdict.kind == "hang")
        return verdict.actual[:300] + limit + " (see --memory)" * (verdict.aspect == "memory")
    return TOO_SLOW
