"""Short descriptions of a case: for people, and for grouping findings."""

from homonym.case.model import (
    Call,
    Capture,
    Case,
    ElementType,
    Ref,
    Tensor,
    Tuple,
)
from homonym.history.features import history_features
from homonym.programs.graph.meaning.reference import Meaning


def features(case: Case) -> frozenset[str]:
    """What a case of graphs makes use of."""
    found: set[str] = set()
    for function in case.functions.values():
        found.update(node.op for node in function.body)
        found.update(function.options, [function.kind])
        traits = {
            "cached": function.cached,
            "lambda": function.anonymous,
            "defaults": function.defaults,
            "eager": function.eager,
            "parallel": function.parallel,
        }
        found.update(name for name, has in traits.items() if has)
    found.update(history_features(case))
    calls = (step for step in case.steps if isinstance(step, Call))
    signatures = {(call.callee, *(arg.dtype for arg in call.args)) for call in calls}
    if len(signatures) > len({callee for callee, *_ in signatures}):
        found.add("signatures")
    return frozenset(found - {"const", "item", "jit"})


def call_label(call: Call, meaning: Meaning) -> str:
    args = ", ".join(label(arg, meaning) for arg in call.args)
    return f"{label(Ref(call.callee), meaning)}({args})"


def label(value: Capture, meaning: Meaning, depth: int = 0) -> str:
    """A closure is shown as its name, with its captures in braces."""
    if isinstance(value, ElementType):
        return value.dtype
    if isinstance(value, Tensor) and value.record:
        return f"{value.record.name}#{value.record.serial}({value.data[0]})"
    if isinstance(value, Tensor):
        return f"{value.dtype}{list(value.shape)}" if value.shape else str(value.data[0])
    if isinstance(value, Tuple):
        return f"({', '.join(label(item, meaning) for item in value.items)})"
    instance = meaning.instances[value.id]
    if not instance.captures:
        return instance.function.name
    captures = (label(capture, meaning, depth + 1) for capture in instance.captures.values())
    return f"{instance.function.name}{{{', '.join(captures) if depth < 2 else '...'}}}"
