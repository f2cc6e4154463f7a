"""Judging a run of a user's own code. Pure: what a call does alone is passed in.

An entry point that has no right answer is left out. That is noted in the evidence, as a `Shown`
whose name is one of `LeftOut`.
"""

import math
import re
from typing import Literal, Protocol

from msgspec.structs import replace

from homonym.case.model import Call, Case, Workload
from homonym.programs.user import entries
from homonym.programs.user.endings import PASSED, SKIPPED, Ending, endings, stops
from homonym.programs.user.helpers import disagree, excerpt
from homonym.targets.host_profile import HostProfile
from homonym.targets.switches import NO_CACHE, NO_JIT, STALE_ENTRY
from homonym_oracles import symbols
from homonym_oracles.evidence import Defined, Event, Evidence, Noted, Raised, Returned, Shown, Threw
from homonym_oracles.verdict import Verdict, rank

LeftOut = Literal["broken", "nondeterministic", "order-dependent", "skipped"]
FLOATS_DIFFER, COMPARED_WITH_PYTHON = "floats differ", "compared with Python"
_OWN_FLAGS = "own-flags"
# These may change the right answer, so under one of them a call is held against itself under it.
_CHANGE_ANSWERS = (NO_JIT.name, _OWN_FLAGS)
# So do these, where one process may meet an entry that it wrote for another module.
_CACHE_OFF = (STALE_ENTRY.name, NO_CACHE.name)
_FLOAT = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)")


class References(Protocol):
    def alone(self, name: str, patch: str = "") -> Ending:
        """How an entry point ends in a process of its own, on an empty cache."""

    def varies(self, name: str) -> str:
        """How it changes with no other entry point and no cache to change it, if it does."""


def judge(
    case: Case, workload: Workload, host: HostProfile, evidence: Evidence, references: References
) -> tuple[list[Event], list[Verdict]]:
    """The evidence, less the ends of calls that could not be judged, and the verdicts."""
    steps, stopped = case.steps, stops(evidence)
    judging = _Judging(case, workload, host, evidence, references)
    verdicts = [verdict for step, verdict in stopped.items() if not isinstance(steps[step], Call)]
    for step, got in endings(evidence).items():
        if isinstance(call := steps[step], Call) and judging.fails(step, call.callee, got):
            verdicts.append(judging.verdict(step, call.callee, got, stopped.get(step)))
    if host.has_whole_keys:
        verdicts += [*entries.of_another_module(evidence), *entries.second_keys(evidence)]
    elif workload.kind != "library":  # A library is there to show what comes of these.
        verdicts += symbols.collisions(evidence)
        verdicts += entries.under_another_key(evidence)
    order = sorted(verdicts, key=lambda verdict: (rank(verdict.kind), verdict.step))
    return judging.evidence(), order


class _Judging:
    def __init__(
        self,
        case: Case,
        workload: Workload,
        host: HostProfile,
        evidence: Evidence,
        references: References,
    ) -> None:
        self._workload, self._evidence, self._references = workload, evidence, references
        self._runs_as_python = host.runs_as_python
        changing = _CACHE_OFF if host.has_whole_keys else _CHANGE_ANSWERS
        self._patch = next((name for name in changing if name in case.patches), "")
        self._rights: dict[int, Ending] = {}
        self._notes: list[Event] = []
        self._unjudged: set[int] = set()
        self._raise_rightly: set[int] = set()

    def fails(self, step: int, name: str, got: Ending) -> bool:
        workload, references = self._workload, self._references
        if workload.kind != "library" and got.returned:
            return got.text == SKIPPED and self._leave_out(step, "skipped", "pytest skips it")
        if workload.kind == "script":
            is_refused = step == 2 and any(_is_refusal(event, step) for event in self._evidence)
            self._rights[step] = Ending("returned", PASSED)
            return self._leave_out(step, "broken", got.text) if is_refused else True
        if workload.right is not None:
            differs = self._differs(step, Ending("returned", workload.right), got)
        elif workload.against_python:
            differs = self._differs_from_python(step, name, got)
        else:
            right = self._rights[step] = references.alone(name, self._patch)
            if right.sort == "raised" and self._patch == _OWN_FLAGS and right.is_like(got):
                self._raise_rightly.add(step)
                return False
            if not right.returned:
                return self._leave_out(step, "broken", self._hint(name, right) + right.text)
            differs = not right.is_like(got)
            if differs and right.inherits_flags:  # In a history, it may be that nothing does.
                self._notes.append(Noted("inherited-flags", process=0, step=step))
        if differs and (how := references.varies(name)):
            return self._leave_out(step, "nondeterministic", how)
        return differs

    def _hint(self, name: str, right: Ending) -> str:
        is_assertion = right.text.startswith("AssertionError") and not self._patch
        may_tell = is_assertion and self._runs_as_python
        if may_tell and self._references.alone(name, NO_JIT.name).text == PASSED:
            return "it passes with the JIT off, and otherwise gives "
        return ""

    def _differs(self, step: int, right: Ending, got: Ending) -> bool:
        self._rights[step] = right
        if not got.returned or disagree(right.text, got.text):
            return True
        if size := float_difference(right.text, got.text):
            self._note(step, FLOATS_DIFFER, size)
        return False

    def _differs_from_python(self, step: int, name: str, got: Ending) -> bool:
        """Many an entry point cannot run with the JIT off, and that says nothing about it."""
        python = self._references.alone(name, NO_JIT.name)
        is_exact = not (python.is_loose or got.is_loose)
        if python.returned and got.sort != "stopped" and is_exact:
            self._note(step, COMPARED_WITH_PYTHON, "")
            return self._differs(step, python, got)
        if not got.returned:
            return self._leave_out(step, "broken", got.text)
        if python.returned and (size := float_difference(python.text, got.text)):
            self._note(step, FLOATS_DIFFER, size)
        held = (e.subject for e in self._evidence if isinstance(e, Defined))
        self._rights[step] = python
        return is_exact and any(s and s.expression == python.raised_in for s in held)

    def verdict(self, step: int, name: str, got: Ending, stop: Verdict | None) -> Verdict:
        right, workload = self._rights[step], self._workload
        process = next(e.process for e in self._evidence if e.step == step)
        is_assertion = got.text.startswith("AssertionError") and workload.kind != "library"
        if stop and not (is_assertion or workload.against_python):
            return stop
        if workload.kind != "library":
            return Verdict("wrong-result", process, step, f"{name} passes", got.text)
        expected, actual = excerpt(right.text, got.text), excerpt(got.text, right.text)
        if workload.against_python:
            expected += ", as with the JIT off"
        return Verdict("wrong-result", process, step, expected, actual)

    def evidence(self) -> list[Event]:
        kept: list[Event] = []
        for event in self._evidence:
            if isinstance(event, Returned | Raised) and event.step in self._unjudged:
                continue
            if isinstance(event, Raised) and event.step in self._raise_rightly:
                kept.append(Threw(event.error, process=event.process, step=event.step))
            elif isinstance(event, Raised):
                kept.append(replace(event, refusal=False))
            else:
                kept.append(event)
        return [*self._notes, *kept]

    def _leave_out(self, step: int, sort: LeftOut, why: str) -> bool:
        """A patch may break an entry point, which is then not the user's fault."""
        self._unjudged.add(step)
        if not self._patch:
            self._note(step, sort, why[:300])
        return False

    def _note(self, step: int, name: str, text: str) -> None:
        self._notes.append(Shown(name, text, process=0, step=step))


def _is_refusal(event: Event, step: int) -> bool:
    return isinstance(event, Raised) and event.step == step and event.refusal


def float_difference(first: str, second: str) -> str:
    """In words. Empty for answers with the same numbers."""
    ours, theirs = ([float(n) for n in _FLOAT.findall(_values(text))] for text in (first, second))
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=False) if repr(a + 0.0) != repr(b + 0.0)]
    if not pairs:
        return ""
    sizes = (abs(a - b) / max(abs(a), abs(b)) for a, b in pairs)
    size = max(size if math.isfinite(size) else math.inf for size in sizes)
    return f"{len(pairs)} of {len(ours)} numbers differ, by up to {size:.2g} of their size"


def _values(answer: str) -> str:
    return " ".join(re.findall(r"\] \[(.*)\]", answer))
