"""Short descriptions of a case: for people, and for grouping findings."""

from collections.abc import Iterator

from homonym.case.model import (
    Call,
    Capture,
    Case,
    Edit,
    ElementType,
    Lose,
    Process,
    Ref,
    Resume,
    Step,
    Tensor,
    Tuple,
    halts_of,
)
from homonym.case.reference import Meaning

_POINTS = {"index": "before index {}", "data": "before data {}", "open": "inside write {}"}


def features(case: Case) -> frozenset[str]:
    """What a case makes use of. After minimizing, this is what its failure needs."""
    found: set[str] = set()
    for function in case.functions.values():
        found.update(node.op for node in function.body)
        found.update(function.options, [function.kind], ["cached"] * function.cached)
        found.update(["lambda"] * function.anonymous, ["defaults"] * bool(function.defaults))
        found.update(["eager"] * function.eager, ["parallel"] * function.parallel)
    for step in case.steps:
        found.update(_step_features(step))
    calls = (step for step in case.steps if isinstance(step, Call))
    signatures = {(call.callee, *(arg.dtype for arg in call.args)) for call in calls}
    if len(signatures) > len({callee for callee, *_ in signatures}):
        found.add("signatures")
    return frozenset(found - {"const", "item", "jit"})


def _step_features(step: Step) -> Iterator[str]:
    if isinstance(step, Process):
        yield from step.settings
        yield from ["send"] * bool(step.receives)
        for child in (child for child in step.steps if isinstance(child, Process)):
            yield "processes"
            yield from ("pause" if pauses else "kill" for _, pauses in halts_of(child, step))
    elif isinstance(step, Edit):
        yield from ["edit", *["same-stamp"] * step.keeps_stamp]
    elif isinstance(step, Lose):
        yield f"lost-{step.files}"
    elif isinstance(step, Call):
        yield from (arg.record.form for arg in step.args if arg.record)


def history_line(case: Case, meaning: Meaning) -> str:
    """Who called what, in order."""

    def steps(process: Process) -> str:
        parts = []
        for step in process.steps:
            if isinstance(step, Call):
                parts.append(call_label(step, meaning))
            elif isinstance(step, Process):
                notes = [step.start, *step.settings]
                notes += [f"hash seed {step.hash_seed}"] * bool(step.hash_seed)
                notes += [f"sent {_label(Ref(id_), meaning)}" for id_ in step.receives]
                notes += [
                    f"{'paused' if pauses else 'killed'} {_POINTS[halt.point].format(halt.nth)}"
                    for halt, pauses in halts_of(step, process)
                ]
                name = f"{step.id}: " if step.id else ""
                parts.append(f"{name}{', '.join(notes)} [{steps(step)}]")
            elif isinstance(step, Edit):
                stamp = ", keeping size and mtime" * step.keeps_stamp
                parts.append(f"edit {step.module} to revision {step.revision}{stamp}")
            elif isinstance(step, Lose):
                which = "files" if step.nth is None else f"file {step.nth}"
                parts.append(f"lose {step.files} {which}")
            elif isinstance(step, Resume):
                parts.append(f"resume {step.process}")
        return "; ".join(parts)

    return steps(case.history)


def call_label(call: Call, meaning: Meaning) -> str:
    args = ", ".join(_label(arg, meaning) for arg in call.args)
    return f"{_label(Ref(call.callee), meaning)}({args})"


def _label(value: Capture, meaning: Meaning, depth: int = 0) -> str:
    """A closure is shown as its name, with its captures in braces."""
    if isinstance(value, ElementType):
        return value.dtype
    if isinstance(value, Tensor) and value.record:
        return f"{value.record.name}#{value.record.serial}({value.data[0]})"
    if isinstance(value, Tensor):
        return f"{value.dtype}{list(value.shape)}" if value.shape else str(value.data[0])
    if isinstance(value, Tuple):
        return f"({', '.join(_label(item, meaning) for item in value.items)})"
    instance = meaning.instances[value.id]
    if not instance.captures:
        return instance.function.name
    captures = (_label(capture, meaning, depth + 1) for capture in instance.captures.values())
    return f"{instance.function.name}{{{', '.join(captures) if depth < 2 else '...'}}}"
