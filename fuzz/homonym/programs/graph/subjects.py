"""Saying whose module an event is about, for a compiler whose probe sees only the module."""

from msgspec.structs import replace

from homonym.case.files import digest
from homonym.case.model import Call, Case, Ref
from homonym.programs.graph.meaning.describe import label
from homonym.programs.graph.meaning.reference import Instance, Meaning
from homonym_oracles.evidence import Defined, Event, Evidence, Loaded, Missed, Stored


def attributed(evidence: Evidence, case: Case, meaning: Meaning) -> Evidence:
    """A call lowers its own function last. Any other module keeps the subject that it has."""
    steps = case.steps
    own = {e.step: e for e in evidence if isinstance(e, Defined) and e.subject}

    def named(event: Event) -> Event:
        call = steps[event.step]
        if not (isinstance(call, Call) and isinstance(event, Defined | Loaded | Missed | Stored)):
            return event
        if not event.subject or (isinstance(event, Defined) and event is not own[event.step]):
            return event
        subject = replace(
            event.subject,
            construction=_construction(meaning.instances[call.callee]),
            signature=f"({', '.join(f'{arg.dtype}{list(arg.shape)}' for arg in call.args)})",
            label=label(Ref(call.callee), meaning),
        )
        return replace(event, subject=subject)

    return list(map(named, evidence))


def _construction(instance: Instance) -> str:
    """Equal for the same definitions with the same captures, which share callees alike."""
    reached = list(instance.reachable())
    return digest(
        [
            (
                each.function.id,
                [capture for capture in each.captures.values() if not isinstance(capture, Ref)],
                [reached.index(callee) for callee in each.callees.values()],
            )
            for each in reached
        ]
    )
