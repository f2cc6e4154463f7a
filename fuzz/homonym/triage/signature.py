"""What can be said of a failure with no further run. It knows no particular bug."""

import builtins
import collections
import itertools
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from homonym.case.edit import find
from homonym.case.model import Case, Process, Record
from homonym.programs.interface import Program
from homonym.programs.tree.program import LEAKS
from homonym.run.runner import Outcome
from homonym.targets.interface import FILL
from homonym_oracles.cache import differences, loads, stale_loads, with_outdated
from homonym_oracles.evidence import (
    Counted,
    Defined,
    Disturbed,
    Ended,
    Evidence,
    Loaded,
    Missed,
    Noted,
    Raised,
    Shown,
)
from homonym_oracles.symbols import clashes, misbindings
from homonym_oracles.verdict import Verdict

_WORDS_OF_A_CHECK = 4  # Later ones may be the program's names.
_WORDS_OF_AN_ERROR = 5
_PREAMBLES = ("Failed in", "- Resolution failure")
_NAMED_FUNCTION = re.compile(r"Function\(<.*?(?:function|ufunc|class) '?([\w.]+).*?>\)")
_SOURCE_FILE = re.compile(r"(\w+\.(?:cc|cpp|h)):\d+")
_FATAL_LINE = re.compile(r"^F\d{4} .*|.*Assertion .* failed.*|^LLVM ERROR", re.MULTILINE)
# As `faulthandler` prints them, innermost first. Those of Python and of Homonym are no place.
_FRAME = re.compile(r'^  File "(?:.*/)?(.*)", line \d+ in (.*)', re.MULTILINE)
_RAISING_FRAME = re.compile(r'^  File "(?:.*/)?(.*)", line \d+, in (.*)', re.MULTILINE)
# An exception with a sentence for its message, which no generated program has.
_NOT_THE_PROGRAMS = re.compile(r"""it raises (\w+)\(['"]([A-Za-z]{3,} [A-Za-z]{2,})""")
# What a worker's allocator leaves in memory, as the text of an int64 and of a float64.
_FILLED = [
    (name, repr(struct.unpack(code, bytes([byte]) * 8)[0]))
    for name, byte in {"freed memory": FILL, "unwritten memory": FILL ^ 0xFF}.items()
    for code in "qd"
]
_NAN, _ZERO = "a lost NaN", "the sign of a zero"
_OF_VALUES = {_NAN, _ZERO, *(name for name, _ in _FILLED)}
_NUMBER = re.compile(r"-?\d[\d.e+-]*|-?\binf\b|\bnan\b")
_OTHERS = re.compile(r"/homonym/(run|targets)/|/python3[.\d]*/(?!site-packages)")


@dataclass(frozen=True)
class Signature:
    """`signs` are words. Each says that something was so, up to the end of the failing step.

    | The verdict | Its kind and its aspect |
    | The case | Its features; `same-names` and `same-class-names` |
    | Symbols | `clash`, `clash-across-processes`, `misbound` |
    | The cache | `loaded`, `any-load`, `other-context`; `stale`, and `stale-PART` that differs |
    | The history | `after-edit`, `after-resume` and so on; `stale-with-a-writer-stopped` |
    | A probe | Its traits and tallies; `TRAIT-after-edit`; `stopped-in-PASS` |
    """

    place: str
    signs: frozenset[str]

    @classmethod
    def of(cls, verdict: Verdict, outcome: Outcome) -> "Signature":
        evidence = _until(verdict, outcome.evidence)
        signs = {
            verdict.kind,
            verdict.aspect,
            *_of_the_case(outcome.program),
            *_of_symbols(verdict, evidence),
            *_of_the_cache(verdict, evidence, outcome.case),
            *_of_probes(verdict, evidence),
        }
        return cls(place_of(verdict, outcome), frozenset(signs))

    @property
    def is_of_mistaken_code(self) -> bool:
        """Whether two functions were seen to share a name or a cache entry."""
        return bool(self.signs & {"clash", "stale"})

    def has(self, signs: str) -> bool:
        """All of them, and none of those that are written with `!`."""
        return all((sign.lstrip("!") in self.signs) != (sign[0] == "!") for sign in signs.split())


def place_of(verdict: Verdict, outcome: Outcome) -> str:
    """Where the compiler gave up. It has no line number, so that it outlives a release."""
    if verdict.kind == "rejected":
        raised = (e for e in outcome.evidence if isinstance(e, Raised) and e.step == verdict.step)
        event = next(raised)
        native = _SOURCE_FILE.search(event.message)
        if where := (native[1] if native else event.place):
            if outcome.case.has_trees:
                return f"{event.error}{_opening(event) or f' in {where}{_caller(event)}'}"
            return f"{event.error} in {where}"
        # A tool has no frames, but each of its checks has its own words.
        diagnostic = event.message.partition("\n")[0].rpartition("error: ")[2]
        words = [word for word in diagnostic.split() if word.isalpha()][:_WORDS_OF_A_CHECK]
        return " ".join([event.error, *words])
    if verdict.kind == "wrong-result" and outcome.case.has_trees:
        if foreign := _NOT_THE_PROGRAMS.match(verdict.actual):
            return f"{foreign[1]}: {foreign[2]}"
        if verdict.actual == "it raises nothing":
            return "a lost exception"
        if LEAKS in verdict.expected:
            return "leaked memory"
        filled = (name for name, text in _FILLED if text in verdict.actual)
        return next(filled, "") or _difference(verdict)
    if verdict.kind != "crash" or verdict.aspect == "memory":
        return verdict.aspect if verdict.aspect in ("memory", "serial") else ""
    if fatal := _FATAL_LINE.search(outcome.log):
        native = _SOURCE_FILE.search(fatal[0])
        return native[1] if native else "LLVM ERROR"
    for frame in _FRAME.finditer(outcome.log.partition("Current thread")[2]):
        if not _OTHERS.search(frame[0]):
            return "" if re.fullmatch(r"(repro|lib\w*)\.py", frame[1]) else f"{frame[1]}:{frame[2]}"
    return ""


def may_shrink_to(place: str | None, smaller: str) -> bool:
    """Later arithmetic hides what is wrong with a value, and a smaller case may show it."""
    return place in (None, smaller) or (place == "" and smaller in _OF_VALUES)


def _difference(verdict: Verdict) -> str:
    """What all the wrong numbers of an output share. The right ones end what was expected."""
    actual, expected = (_NUMBER.findall(text) for text in (verdict.actual, verdict.expected))
    pairs = zip(reversed(expected), reversed(actual), strict=False)
    wrong = {(right, got) for right, got in pairs if right != got and verdict.aspect == "value"}
    if wrong and all(right == "nan" for right, _ in wrong):
        return _NAN
    return _ZERO if wrong and wrong <= {("0.0", "-0.0"), ("-0.0", "0.0")} else ""


def _caller(event: Raised) -> str:
    """A special method, such as that of a checked dict, fails for many callers."""
    frames = [f"{file}:{name}" for file, name in _RAISING_FRAME.findall(event.trace)]
    callers = [frame for frame in frames if not frame.endswith("__")]
    return f" from {callers[-1]}" if callers and event.place.endswith("__") else ""


def _opening(event: Raised) -> str:
    """A compiler's own class of error is known by its words, since callers raise it anew."""
    lines = (line for line in event.message.splitlines() if not line.startswith(_PREAMBLES))
    line = _NAMED_FUNCTION.sub(r"\1", next(filter(None, lines), ""))
    line = re.sub(r"'([a-z_]{3,})'", r"\1", line)  # An attribute, and none of the program's names.
    words = list(itertools.takewhile(re.compile(r"[A-Za-z_.-]+:?").fullmatch, line.split()))
    is_own = not hasattr(builtins, event.error) or event.error == "NotImplementedError"
    return f": {' '.join(words[:_WORDS_OF_AN_ERROR])}" if is_own and words else ""


def _until(verdict: Verdict, evidence: Evidence) -> Evidence:
    """The events up to the end of a verdict's step. Where writers pause, steps overlap."""
    ends = (
        n
        for n, event in enumerate(evidence, 1)
        if event.step == verdict.step and not isinstance(event, Ended)
    )
    return evidence[: max(ends, default=len(evidence))]


def _of_the_case(program: Program) -> Iterator[str]:
    yield from program.features
    if program.names_may_meet:
        yield "same-names"
    records = set(find(program.case.history, Record))
    if len({record.name for record in records}) < len(records):
        yield "same-class-names"


def _of_symbols(verdict: Verdict, evidence: Evidence) -> Iterator[str]:
    """A clash in an earlier process counts too: it may have left a wrong cache entry."""
    for clash in clashes(evidence):
        if verdict.kind != "collision" or clash.met.step == verdict.step:
            yield "clash"
            if clash.crosses_processes:
                yield "clash-across-processes"
    if any(misbindings(evidence)):
        yield "misbound"


def _of_the_cache(verdict: Verdict, evidence: Evidence, case: Case) -> Iterator[str]:
    for load, stores in loads(evidence):
        yield "any-load"
        if load.subject.context != stores[-1].subject.context:
            yield "other-context"
    for load, store in stale_loads(evidence):
        if verdict.kind == "stale-hit" and load.step != verdict.step:
            continue
        yield "stale"
        yield from (f"stale-{part}" for part in differences(load.subject, store.subject))
        if load.subject.signature != store.subject.signature:
            yield "stale-signature"
        if _has_a_stopped_writer(evidence[evidence.index(store) : evidence.index(load)], case):
            yield "stale-with-a-writer-stopped"


def _has_a_stopped_writer(evidence: Evidence, case: Case) -> bool:
    """One that has begun to write, and has not gone on."""
    latest = {event.process: event.by for event in evidence if isinstance(event, Disturbed)}
    stopped = (case.steps[number] for number, by in latest.items() if by in ("pause", "kill"))
    halts = (halt for step in stopped if isinstance(step, Process) for halt in step.halts)
    return any(halt.point != "index" for halt in halts)


def _of_probes(verdict: Verdict, evidence: Evidence) -> Iterator[str]:
    subjects = [site.subject for site in verdict.sites]
    tallies = collections.Counter[str]()
    for event, outdated in with_outdated(evidence):
        if isinstance(event, Noted):
            yield event.trait
            if outdated:
                yield f"{event.trait}-after-edit"
        elif isinstance(event, Defined):
            yield from event.traits
        elif isinstance(event, Missed) and event.step == verdict.step:
            yield from event.traits if event.subject in subjects else ()
        elif isinstance(event, Loaded) and event.step == verdict.step:
            yield "loaded"
        elif isinstance(event, Disturbed):
            yield f"after-{event.by}"
        elif isinstance(event, Counted):
            tallies[event.name] += event.count
    yield from +tallies
    if tallies["fusions_requested"] > 1:
        yield "several-fusions"
    shown = [event for event in evidence if isinstance(event, Shown) and event.step == verdict.step]
    if shown and shown[-1].name.startswith("before "):
        yield f"stopped-in-{shown[-1].name.removeprefix('before ').partition(',')[0]}"
