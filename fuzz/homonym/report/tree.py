"""A history as a picture: a column for each process, and a row for each step, in time order."""

from dataclasses import dataclass, field

from homonym.case.model import Call, Make, Process, halts_of, numbered
from homonym.errors import BadInput
from homonym.history.line import halt_words, history_line
from homonym.programs.kinds import program_of
from homonym.report.words import counted
from homonym.text import one_line
from homonym.triage.finding import Finding

_MOST_CALLS_IN_A_ROW = 4


@dataclass(frozen=True)
class Row:
    depth: int
    label: str
    style: str  # "process", "step" or "failing".


@dataclass(frozen=True)
class Life:
    """A process, from the row that starts it to its last row."""

    depth: int
    first: int
    last: int
    forked: bool
    halts: bool


@dataclass
class Timeline:
    rows: list[Row] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)

    @property
    def has_halts(self) -> bool:
        return any(life.halts for life in self.lives)


def tree(finding: Finding) -> Timeline:
    picture, program = Timeline(), program_of(finding.case)
    try:
        program.interpret()
    except BadInput:  # Its patch has been retired since.
        return picture

    def visit(process: Process, number: int, depth: int, parent: Process) -> None:
        first, calls = len(picture.rows), 0
        style = "failing" if number == finding.step else "process"
        picture.rows.append(Row(depth, _described(process, parent), style))
        for inner, step in numbered(process, number):
            style = "failing" if inner == finding.step else "step"
            calls = calls + 1 if isinstance(step, Call) and style == "step" else 0
            if isinstance(step, Process):
                visit(step, inner, depth + 1, process)
            elif calls == _MOST_CALLS_IN_A_ROW:
                picture.rows.append(Row(depth, "more calls", style))
            elif isinstance(step, Call) and calls < _MOST_CALLS_IN_A_ROW:
                picture.rows.append(Row(depth, one_line(program.label(step), 90), style))
            elif isinstance(step, Make) and style == "failing":
                picture.rows.append(Row(depth, f"make {step.id}", style))
            elif not isinstance(step, Make | Call):
                picture.rows.append(Row(depth, history_line(Process((step,)), program), style))
        last = len(picture.rows) - 1
        picture.lives.append(Life(depth, first, last, process.start == "fork", bool(process.halts)))

    visit(finding.case.history, 0, 0, Process(()))
    return picture


def _described(process: Process, parent: Process) -> str:
    name = "forked process" if process.start == "fork" else "new process"
    notes = [f"{name} {process.id}".strip(), *process.settings]
    if process.hash_seed:
        notes.append(f"hash seed {process.hash_seed}")
    if process.receives:
        notes.append(f"is sent {counted(len(process.receives), 'function')}")
    notes += [halt_words(*halt) for halt in halts_of(process, parent)]
    return ", ".join(notes)
