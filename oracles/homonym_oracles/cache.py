"""The cache oracle: an entry serves the construction that wrote it, and no other."""

from collections.abc import Iterator

from homonym_oracles.evidence import Evidence, Loaded, Missed, Stored, Subject
from homonym_oracles.verdict import Site, Verdict


def _key(subject: Subject) -> tuple[str, str]:
    return subject.construction, subject.signature


def stale_hits(evidence: Evidence) -> Iterator[Verdict]:
    # Two constructions may compile to the same bytes, so an entry can have several writers.
    writers: dict[str, list[Subject]] = {}
    for event in evidence:
        if isinstance(event, Stored):
            writers.setdefault(event.entry, []).append(event.subject)
        elif isinstance(event, Loaded) and event.entry in writers:
            wanted, wrote = event.subject, writers[event.entry]
            if _key(wanted) not in map(_key, wrote):
                yield Verdict(
                    "stale-hit",
                    event.process,
                    event.step,
                    expected=f"{wanted.label} is compiled for {wanted.signature}",
                    actual=f"it got the cache entry of {wrote[0].label} for {wrote[0].signature}",
                    sites=(Site.of(event),),
                )


def missed_hits(evidence: Evidence) -> Iterator[Verdict]:
    written: dict[tuple[str, str], Stored] = {}
    for event in evidence:
        if isinstance(event, Stored):
            written.setdefault(_key(event.subject), event)
        elif isinstance(event, Missed) and event.repeatable and _key(event.subject) in written:
            yield Verdict(
                "missed-hit",
                event.process,
                event.step,
                expected=f"{event.subject.label} is loaded from the cache, which already has it",
                actual="it was compiled again",
                sites=(Site.of(event),),
            )
