"""The symbols oracle: one name has one body, references reach it, and names are stable."""

from collections.abc import Iterator
from dataclasses import dataclass

from homonym_oracles.evidence import (
    Bound,
    Defined,
    Disturbed,
    Event,
    Evidence,
    Loaded,
    Raised,
    Started,
    Stored,
)
from homonym_oracles.verdict import Site, Verdict

# The definitions that a process holds, by scope and symbol.
Table = dict[tuple[str, str], tuple[Defined, ...]]


@dataclass(frozen=True)
class Clash:
    """Two bodies with one name, and the event that brought them into one process."""

    first: Defined
    second: Defined
    met: Event

    @property
    def crosses_processes(self) -> bool:
        return self.first.process != self.second.process

    @property
    def is_between_subjects(self) -> bool:
        """Whether these are two different functions of the program.

        Fingerprints alone can differ for harmless reasons, so a verdict needs this too.
        """
        a, b = self.first.subject, self.second.subject
        if a is None or b is None:
            return False
        return (a.construction, a.signature) != (b.construction, b.signature)


def clashes(evidence: Evidence) -> list[Clash]:
    found = []
    for event, table, arriving in _linking(evidence):
        for new in arriving:
            for old in table.get((new.scope, new.symbol), ()):
                if old.body != new.body:
                    first, second = sorted((old, new), key=evidence.index)
                    found.append(Clash(first, second, event))
    return found


def collisions(evidence: Evidence) -> Iterator[Verdict]:
    for clash in clashes(evidence):
        if clash.is_between_subjects:
            yield Verdict(
                "collision",
                clash.met.process,
                clash.met.step,
                expected="one body for each name",
                actual=f"two bodies named {clash.first.symbol}",
                sites=(Site.of(clash.first), Site.of(clash.second)),
            )


def misbindings(evidence: Evidence) -> Iterator[Verdict]:
    for event, table, _ in _linking(evidence, as_loaded=True):
        if isinstance(event, Bound):
            reached = [d.subject for d in table.get((event.scope, event.symbol), ()) if d.subject]
            if reached and not any(subject.construction in event.meant for subject in reached):
                yield Verdict(
                    "misbound",
                    event.process,
                    event.step,
                    expected=f"{event.subject.label} refers only to its own callees",
                    actual=f"it refers to {reached[0].label}",
                    sites=(Site.of(event),),
                )


def unstable_names(evidence: Evidence) -> Iterator[Verdict]:
    firsts: dict[tuple[str, str, str], Defined] = {}
    # A reproducer reads a name when its step has ended, which a halt puts off or prevents.
    halted = {event.step for event in evidence if isinstance(event, Disturbed)}
    failed = {event.step for event in evidence if isinstance(event, Raised)}  # It leaves no name.
    for event in evidence:
        if not (isinstance(event, Defined) and event.subject and event.stem is not None):
            continue
        if event.step in failed:
            continue
        key = event.subject.construction, event.subject.signature, event.subject.context
        first = firsts.get(key, event) if event.step in halted else firsts.setdefault(key, event)
        drifted = first.symbol != event.symbol and first.process != event.process
        if first.stem != event.stem or drifted:
            serial = first.stem == event.stem
            yield Verdict(
                "unstable-name",
                event.process,
                event.step,
                expected=f"{event.subject.label} is named {first.symbol if serial else first.stem}",
                actual=f"it is named {event.symbol if serial else event.stem}",
                aspect="serial" if serial else "",
                sites=(Site.of(first), Site.of(event)),
            )


def _linking(
    evidence: Evidence, as_loaded: bool = False
) -> Iterator[tuple[Event, Table, list[Defined]]]:
    """Each event, with what its process held before it and the definitions that it brings.

    Two constructions may write the same bytes. That is one body, the latest writer's, unless
    `as_loaded` asks whose it is to the one that loads it.
    """
    tables: dict[int, Table] = {}
    entries: dict[str, dict[str, list[Defined]]] = {}  # By entry and writer, the latest last.
    for event in evidence:
        if isinstance(event, Started) and event.forked_from is not None:
            tables[event.process] = dict(tables[event.forked_from])
        table = tables.setdefault(event.process, {})
        arriving = []
        if isinstance(event, Defined):
            arriving = [event]
        elif isinstance(event, Loaded):
            writers = entries.get(event.entry, {"": []})
            latest = [*writers.values()][-1]
            arriving = writers.get(event.subject.construction, latest) if as_loaded else latest
        elif isinstance(event, Stored):
            held = (table.get(("", symbol)) for symbol in event.symbols)
            writers = entries.setdefault(event.entry, {})
            writers.pop(event.subject.construction, None)
            writers[event.subject.construction] = [found[-1] for found in held if found]
        yield event, table, arriving
        for new in arriving:
            key = (new.scope, new.symbol)
            table[key] = (*(old for old in table.get(key, ()) if old is not new), new)
