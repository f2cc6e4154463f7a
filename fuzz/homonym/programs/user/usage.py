"""What a run has shown of each entry point. A campaign aims its histories by that."""

from typing import get_args

import msgspec

from homonym.case.files import digest
from homonym.case.model import Call, Case
from homonym.programs.user import endings
from homonym.programs.user.entries import key_of
from homonym.programs.user.judge import COMPARED_WITH_PYTHON, FLOATS_DIFFER, LeftOut
from homonym_oracles.evidence import Defined, Evidence, Loaded, Missed, Returned, Shown, Stored

LOADING = "<loading the code>"  # Among the names of entry points.


class EntryUse(msgspec.Struct, frozen=True):
    body: str = ""  # Of the function that it is for. Empty if it was only seen being loaded.
    symbols: tuple[str, ...] = ()


class Usage(msgspec.Struct):
    bodies: dict[str, str] = {}  # By a digest of the symbol.
    entries: dict[str, EntryUse] = {}  # By a digest of the index and the key.
    functions: dict[str, set[str]] = {}  # Each cached one, with those entries of it.
    shuns_forks: bool = False  # OpenMP has ended it in one.
    unraced: set[str] = set()  # Functions at which the code itself cannot bear a worker's halt.
    answer: endings.Ending | None = None  # Alone, for a library's entry point.

    @property
    def compiles(self) -> bool:
        return bool(self.bodies or self.entries)

    def add(self, other: "Usage") -> None:
        """Symbols depend on what ran before, so the first that were seen stay: a survey's."""
        if not self.compiles:
            self.bodies, self.entries = other.bodies, other.entries
        for function, entries in other.functions.items():
            self.functions.setdefault(function, set()).update(entries)
        self.shuns_forks |= other.shuns_forks
        self.unraced |= other.unraced
        self.answer = self.answer or other.answer


class Aside(msgspec.Struct, frozen=True):
    """An entry point that has no right answer."""

    sort: LeftOut
    why: str


class Observed(msgspec.Struct):
    usage: dict[str, Usage] = {}
    checked: set[str] = set()
    aside: dict[str, Aside] = {}
    against_python: set[str] = set()
    floats: dict[str, str] = {}  # How they differ.
    cached: set[str] = set()  # The functions that were defined with a cache.
    sources: list[str] = []


def observed(case: Case, evidence: Evidence) -> Observed:
    names = [step.callee if isinstance(step, Call) else LOADING for step in case.steps]
    found, latest = Observed(sources=endings.sources(evidence)), ""
    killed, last_steps = endings.ended_by_openmp(evidence), {}
    for event in evidence:
        name = names[event.step]
        usage = found.usage.setdefault(name, Usage())
        if name != LOADING:
            last_steps[event.process] = name
        if isinstance(event, Defined) and not event.scope:
            latest = usage.bodies[digest(event.symbol)] = event.body
        elif isinstance(event, Missed | Loaded | Stored):
            entry = key_of(event.subject)
            usage.functions.setdefault(event.subject.label, set()).add(entry)
            usage.entries.setdefault(entry, EntryUse())
            if isinstance(event, Stored):  # A function is lowered after all that it calls.
                symbols = (s for s in map(digest, event.symbols) if s in usage.bodies)
                usage.entries[entry] = EntryUse(latest, tuple(symbols))
        elif isinstance(event, Returned):
            found.checked.add(name)
        elif isinstance(event, Shown):
            _note(found, name, event)
    for process in killed & last_steps.keys():
        found.usage[last_steps[process]].shuns_forks = True
    if case.workload and case.workload.kind == "library" and endings.is_alone(case):
        found.usage.setdefault(names[-1], Usage()).answer = endings.endings(evidence).get(2)
    return found


def _note(found: Observed, name: str, event: Shown) -> None:
    if event.name in get_args(LeftOut):
        found.aside[name] = msgspec.convert({"sort": event.name, "why": event.text}, Aside)
    elif event.name == FLOATS_DIFFER:
        found.floats[name] = event.text
    elif event.name == COMPARED_WITH_PYTHON:
        found.against_python.add(name)
    elif event.name == "cached function":
        found.cached.add(event.text)
