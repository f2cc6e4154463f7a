"""A history in words."""

from typing import TYPE_CHECKING

from homonym.case.model import Call, Edit, Forget, Halt, Lose, Process, Resume, halts_of

if TYPE_CHECKING:
    from homonym.programs.interface import Program

_POINTS = {
    "index": "before index {}",
    "data": "before data {}",
    "open": "inside write {}",
    "miss": "after cache miss {}",
}


def halt_words(halt: Halt, pauses: bool) -> str:
    words = f"{'paused' if pauses else 'killed'} {_POINTS[halt.point].format(halt.nth)}"
    return f"{words} of {halt.of}" if halt.of else words


def history_line(history: Process, program: "Program") -> str:
    """Who called what, in order."""

    def steps(process: Process) -> str:
        parts = []
        for step in process.steps:
            if isinstance(step, Call):
                parts.append(program.label(step))
            elif isinstance(step, Process):
                notes = [step.start, *step.settings]
                if step.hash_seed:
                    notes.append(f"hash seed {step.hash_seed}")
                notes += [f"sent {program.label_of(id_)}" for id_ in step.receives]
                notes += [halt_words(*halt) for halt in halts_of(step, process)]
                name = f"{step.id}: " if step.id else ""
                parts.append(f"{name}{', '.join(notes)} [{steps(step)}]")
            elif isinstance(step, Edit):
                stamp = ", keeping size and mtime" if step.keeps_stamp else ""
                parts.append(f"edit {step.module} to revision {step.revision}{stamp}")
            elif isinstance(step, Lose):
                which = "files" if step.nth is None else f"file {step.nth}"
                parts.append(f"lose {step.files} {which}")
            elif isinstance(step, Forget):
                parts.append(step.by.replace("-", " "))
            elif isinstance(step, Resume):
                parts.append(f"resume {step.process}")
        return "; ".join(parts)

    return steps(history)
