"""What a history makes use of, by name."""

from collections.abc import Iterator

from homonym.case.model import Call, Case, Edit, Forget, Lose, Process, Step, halts_of


def history_features(case: Case) -> set[str]:
    return {feature for step in case.steps for feature in _step_features(step)}


def _step_features(step: Step) -> Iterator[str]:
    if isinstance(step, Process):
        yield from step.settings
        if step.receives:
            yield "send"
        for child in (child for child in step.steps if isinstance(child, Process)):
            yield "processes"
            yield from ("pause" if pauses else "kill" for _, pauses in halts_of(child, step))
    elif isinstance(step, Edit):
        yield "edit"
        if step.keeps_stamp:
            yield "same-stamp"
    elif isinstance(step, Lose):
        yield f"lost-{step.files}"
    elif isinstance(step, Forget):
        yield step.by
    elif isinstance(step, Call):
        yield from (arg.record.form for arg in step.args if arg.record)
