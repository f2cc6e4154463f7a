"""Short descriptions of a case: for people, and for grouping findings."""

from homonym.case.model import Call, Capture, Case, Process, Ref, Tensor, Tuple
from homonym.case.reference import Meaning


def features(case: Case) -> frozenset[str]:
    """What a case makes use of. After minimizing, this is what its failure needs."""
    found: set[str] = set()
    for function in case.functions.values():
        found.update(node.op for node in function.body)
        found.update(function.options, [function.kind], ["cached"] * function.cached)
    for step in case.steps[1:]:
        if isinstance(step, Process):
            found.update(["processes"], step.settings, ["send"] * bool(step.receives))
    found.update(case.history.settings)
    return frozenset(found - {"const", "item", "jit"})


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
                parts.append(f"{', '.join(notes)} [{steps(step)}]")
        return "; ".join(parts)

    return steps(case.history)


def call_label(call: Call, meaning: Meaning) -> str:
    args = ", ".join(_label(arg, meaning) for arg in call.args)
    return f"{_label(Ref(call.callee), meaning)}({args})"


def _label(value: Capture, meaning: Meaning, depth: int = 0) -> str:
    """A closure is shown as its name, with its captures in braces."""
    if isinstance(value, Tensor):
        return f"{value.dtype}{list(value.shape)}" if value.shape else str(value.data[0])
    if isinstance(value, Tuple):
        return f"({', '.join(_label(item, meaning) for item in value.items)})"
    instance = meaning.instances[value.id]
    if not instance.captures:
        return instance.function.name
    captures = (_label(capture, meaning, depth + 1) for capture in instance.captures.values())
    return f"{instance.function.name}{{{', '.join(captures) if depth < 2 else '...'}}}"
