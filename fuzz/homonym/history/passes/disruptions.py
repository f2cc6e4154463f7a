"""Passes over edits, lost files and halts."""

from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Case, Edit, Forget, Lose, Node, Process, Resume


def drop_disruptions(case: Case, failing: int) -> Iterator[Case]:
    """All at once, then each. A writer that loses a resume dies where it would have paused."""
    steps = dict(enumerate(case.steps))
    upsets = [number for number, step in steps.items() if isinstance(step, Edit | Lose | Forget)]
    yield edit.rewrite(
        edit.splice(case, dict.fromkeys(upsets, ())), Process, lambda p: replace(p, halts=())
    )
    yield edit.rewrite(case, Process, lambda process: replace(process, halts=()))
    for number in upsets:
        yield edit.splice(case, {number: ()})
    for number, step in steps.items():
        if isinstance(step, Process) and step.halts:
            yield edit.splice(case, {number: [replace(step, halts=())]})


def simplify_disruptions(case: Case, failing: int) -> Iterator[Case]:
    steps = dict(enumerate(case.steps))
    for number, step in steps.items():
        if isinstance(step, Edit) and step.keeps_stamp:
            yield edit.splice(case, {number: [replace(step, keeps_stamp=False)]})
        elif isinstance(step, Lose) and step.nth is not None:
            yield edit.splice(case, {number: [replace(step, nth=None)]})
        elif isinstance(step, Process):
            resumes = [n for n, other in steps.items() if other == Resume(step.id)]
            for n in range(len(step.halts) if step.halts[1:] else 0):
                fewer = replace(step, halts=(*step.halts[:n], *step.halts[n + 1 :]))
                # Without a halt, the turns before and after it are one: the earlier or the later.
                yield edit.splice(case, {number: [fewer], **dict.fromkeys(resumes[n : n + 1], ())})
                if n < len(resumes):
                    turns = [number, *resumes]
                    later = {number: (), resumes[0]: [fewer]} if n == 0 else {number: [fewer]}
                    yield edit.splice(case, {turns[n]: (), **later})
            if resumes:
                yield edit.splice(case, {resumes[-1]: ()})
    for function in case.functions.values():
        if any(node.edits for node in function.body):
            yield edit.with_function(case, edit.rewrite(function, Node, _unedited))


def _unedited(node: Node) -> Node:
    return replace(node, edits=())
