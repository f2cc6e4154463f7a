"""What a run made the compiler do, as short texts. A new mark makes a case worth keeping."""

import itertools
import re
from collections.abc import Iterator

from homonym.case.model import Case
from homonym_oracles.evidence import (
    Counted,
    Defined,
    Evidence,
    Loaded,
    Missed,
    Raised,
    Shown,
    Stored,
)
from homonym_oracles.symbols import clashes

_SERIAL = re.compile(r"(0x)?[0-9a-f]{8,}|\d+")
# Words that only a dense encoding makes, such as that of a function's flags.
_ENCODED = re.compile(r"[A-Za-z0-9_]*(?:[a-z][A-Z][A-Za-z0-9]*){4,}\w*")
_OPERATION = re.compile(r"(?<![\w@%.])[a-z_]+\.[a-z_]+\b")
_LONGEST = 120


def marks(case: Case, evidence: Evidence) -> set[str]:
    found = itertools.chain(
        _name_shapes(case, evidence),
        _transitions(evidence),
        _tallies(evidence),
        _rewrites(evidence),
    )
    return {mark[:_LONGEST] for mark in found}


def _name_shapes(case: Case, evidence: Evidence) -> Iterator[str]:
    """Symbols, less what the user chose and what merely counts."""
    functions = case.functions.values()
    own = {name for f in functions for name in (f.name, f.scope, *(x.name for x in f.factories))}
    spelled = "|".join(map(re.escape, sorted(own - {""}, key=len, reverse=True)))
    chosen = re.compile(rf"(?<![A-Za-z])(?:{spelled})(?![a-z])")
    for symbol in {event.symbol for event in evidence if isinstance(event, Defined)}:
        yield "name " + _SERIAL.sub("#", _ENCODED.sub("~", chosen.sub("*", symbol)))
    for clash in clashes(evidence):
        yield f"clash {clash.crosses_processes} {clash.is_between_subjects}"


def _transitions(evidence: Evidence) -> Iterator[str]:
    """The last three things that the cache did for one function, and where."""
    trails: dict[str, list[Stored | Loaded | Missed]] = {}
    for event in evidence:
        if isinstance(event, Stored | Loaded | Missed):
            trail = trails.setdefault(event.subject.construction, [])
            trail.append(event)
            yield "cache " + " ".join(
                type(e).__name__
                + "-elsewhere" * (e.process != event.process)
                + "-retyped" * (e.subject.signature != event.subject.signature)
                for e in trail[-3:]
            )


def _tallies(evidence: Evidence) -> Iterator[str]:
    """Fusions and the like: roughly how many, and which sorts together."""
    steps: dict[int, set[str]] = {}
    for event in evidence:
        if isinstance(event, Counted) and event.count:
            steps.setdefault(event.step, set()).add(event.name)
            yield f"count {event.name} {event.count.bit_length()}"
        elif isinstance(event, Raised):
            yield f"raised {event.error}"
    for names in steps.values():
        yield from (f"with {a} {b}" for a, b in itertools.combinations(sorted(names), 2))


def _rewrites(evidence: Evidence) -> Iterator[str]:
    """The operations that a pass took out of a module, and those that it put in."""
    shown = [event for event in evidence if isinstance(event, Shown)]
    operations = [set(_OPERATION.findall(event.text)) for event in shown]
    for (a, before), (b, after) in itertools.pairwise(zip(shown, operations, strict=True)):
        if a.step == b.step:
            yield from (f"rewrite -{name}" for name in before - after)
            yield from (f"rewrite +{name}" for name in after - before)
