"""Finding the cause of a verdict by experiment."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from homonym.case.model import Case
from homonym.run.runner import Outcome, Runner
from homonym.targets.interface import Cause
from homonym.targets.registry import target_named
from homonym_oracles.evidence import Attached, Returned, Threw
from homonym_oracles.symbols import clashes
from homonym_oracles.verdict import Verdict


class Suspect(msgspec.Struct, frozen=True):
    """A verdict from a warm run, with the case that shows it. Not yet confirmed."""

    case: Case
    verdict: Verdict
    cause: str | None
    shared_name: str  # The two functions that share a name, if any do.
    attachments: dict[str, str] = {}

    @classmethod
    def of(cls, outcome: Outcome, verdict: Verdict, cause: str | None) -> "Suspect":
        shared = ""
        for clash in clashes(outcome.evidence):
            a, b = clash.first.subject, clash.second.subject
            if a and b and clash.is_between_subjects and clash.met.step <= verdict.step:
                shared = f"{a.label} and {b.label} are both {clash.first.symbol}"
        attached = (
            e for e in outcome.evidence if isinstance(e, Attached) and e.step == verdict.step
        )
        return cls(outcome.case, verdict, cause, shared, {e.name: e.text for e in attached})


def likely_cause(verdict: Verdict, outcome: Outcome) -> Cause | None:
    """The first cause that fits the evidence and whose remedy is not already on."""
    case = outcome.case
    for cause in target_named(case.target).causes:
        if cause.remedy not in case.remedies and cause.explains(verdict, case, outcome.evidence):
            return cause
    return None


def remedied(runner: Runner, case: Case, remedy: str) -> Outcome:
    return runner.run(replace(case, remedies=(*case.remedies, remedy)))


def is_cured(verdict: Verdict, after: Outcome) -> bool:
    """A step that was never reached has not been cured, nor a wrong result that is now none."""
    ends = (event for event in after.evidence if isinstance(event, Returned | Threw))
    returned = any(event.step == verdict.step for event in ends)
    checked = returned if verdict.kind == "wrong-result" else after.reached(verdict.step)
    return checked and _same(verdict, after) is None


def blame(runner: Runner, outcome: Outcome) -> Iterator[Suspect]:
    """One suspect for each cause in a run, the worst first.

    Remedies add up. One that fails stays on, since a verdict may have two causes at once. One that
    works stays on, to show what lay behind. An unexplained verdict ends the search, because the
    lesser verdicts may well be its echoes.
    """
    done: set[str] = set()
    while pending := [
        (verdict, cause)
        for verdict in outcome.verdicts
        if (cause := likely_cause(verdict, outcome)) is None or cause.id not in done
    ]:
        verdict, cause = pending[0]
        if cause is None:
            yield Suspect.of(outcome, verdict, None)
            return
        if cause.remedy is None:
            done.add(cause.id)
            yield Suspect.of(outcome, verdict, cause.id)
            continue
        after = remedied(runner, outcome.case, cause.remedy)
        cured = [v for v, likely in pending if likely is cause and is_cured(v, after)]
        if cured:
            yield Suspect.of(outcome, cured[0], cause.id)
        if verdict not in cured and _same(verdict, after) is None:
            # The remedy broke something else first, so the experiment says nothing.
            yield Suspect.of(outcome, verdict, None)
            return
        outcome = after


def _same(verdict: Verdict, outcome: Outcome) -> Verdict | None:
    def key(v: Verdict) -> object:
        subject = v.sites[-1].subject if v.sites else None
        # An expression that counts compiles changes with a remedy that saves one.
        which = subject and (
            subject.label if subject.expression[-1:] == "]" else subject.expression
        )
        return v.kind, v.step, v.aspect == "serial", which

    return next((other for other in outcome.verdicts if key(other) == key(verdict)), None)
