"""A history as Python functions, one a process."""

import re
from collections.abc import Iterable
from typing import Protocol

from homonym.case.model import (
    Call,
    Case,
    Edit,
    Forget,
    Halt,
    Lose,
    Make,
    Process,
    Resume,
    Step,
    halts_of,
    numbered,
)
from homonym.case.spelling import block, string

# One call, perhaps of a function that the line before makes.
_ONE_CALL = re.compile(r"(?:(\w+) = (?P<made>.*)\n(?=\1\())?(?P<callee>\w+)(?P<args>\(.*\))")


def worker_imports(names: Iterable[str]) -> str:
    """The line that gives a worker's script those of the functions that carry out its steps."""
    return f"from homonym.run.worker.steps import {', '.join(sorted(names))}"


class Disruptions(Protocol):
    def halt(self, halt: Halt, action: str) -> str: ...
    def lose(self, step: Lose) -> str: ...
    def forget(self, step: Forget) -> str: ...


class Spelling(Protocol):
    """How a kind of program writes its steps."""

    @property
    def case(self) -> Case: ...
    @property
    def dialect(self) -> Disruptions: ...
    def make(self, make: Make) -> str: ...
    def call(self, step: Call, number: int, read: bool, survived: bool, /) -> list[str]: ...


class Observer:
    """All in which a worker's history differs from a reproducer's. This one adds nothing."""

    def opening(self, process: int) -> list[str]:
        """Lines that observe what a process did as it imported the program."""
        return []

    def reads(self, call: int) -> bool:
        """Whether the result of a call is looked at."""
        return True

    def survives(self, call: int) -> bool:
        """Whether the process goes on if the compiled code raises in a call."""
        return True

    def start_arguments(self, process: Process) -> list[str]:
        """What `fresh` needs beyond the process's function."""
        return []

    def observed(self, number: int, step: Step, code: list[str]) -> list[str]:
        """A step's lines, with whatever observes them."""
        return code


def process_name(number: int) -> str:
    return f"process_{number}" if number else "main"


def revision_file(module: str, revision: int) -> str:
    return f"{module}.v{revision}"


def processes(program: Spelling, observer: Observer) -> dict[int, list[str]]:
    """The lines of each fresh process. A fork is nested in its parent, whose variables it sees."""
    fresh: dict[int, list[str]] = {}

    def body(process: Process, number: int, parent: Process) -> list[str]:
        lines = [
            program.dialect.halt(halt, "pause" if pauses else "die")
            for halt, pauses in halts_of(process, parent)
        ]
        lines += observer.opening(number)
        for inner, step in numbered(process, number):
            if not isinstance(step, Process):
                code = _simple(program, step, inner, observer)
            elif step.start == "fork":
                name, own = process_name(inner), body(step, inner, process)
                if not step.receives and (one := _ONE_CALL.fullmatch("\n".join(own))):
                    name = f"lambda: {one['made'] or one['callee']}{one['args']}"
                else:
                    lines += block(f"def {name}({', '.join(step.receives)})", own)
                code = _start(step, ", ".join([name, *step.receives]))
            else:
                define(step, inner, process)
                code = [f"send({', '.join(step.receives)})"] if step.receives else []
                arguments = [process_name(inner), *observer.start_arguments(step)]
                code += _start(step, ", ".join(arguments))
            lines += observer.observed(inner, step, code)
        return lines

    def define(process: Process, number: int, parent: Process) -> None:
        receive = [f"[{', '.join(process.receives)}] = receive()"] if process.receives else []
        fresh[number] = receive + body(process, number, parent)

    define(program.case.history, 0, Process(()))
    return fresh


def definitions(fresh: dict[int, list[str]]) -> list[str]:
    return ["\n".join(block(f"def {process_name(n)}()", lines)) for n, lines in fresh.items()]


def _start(child: Process, arguments: str) -> list[str]:
    if child.id:
        turns = f"writer_{child.id}"
        return [f"{turns} = {child.start}_in_turns({arguments})", f"next({turns})"]
    sends = child.start == "fork" and child.receives
    return [f"{'fork_and_send' if sends else child.start}({arguments})"]


def _simple(
    program: Spelling,
    step: Make | Call | Edit | Lose | Resume | Forget,
    number: int,
    observer: Observer,
) -> list[str]:
    match step:
        case Make():
            return [program.make(step)]
        case Call():
            return program.call(step, number, observer.reads(number), observer.survives(number))
        case Edit():
            names = map(string, (f"{step.module}.py", revision_file(step.module, step.revision)))
            return [f"edit({', '.join(names)}, seconds_later={0 if step.keeps_stamp else 1})"]
        case Lose():
            return [program.dialect.lose(step)]
        case Forget():
            return [program.dialect.forget(step)]
        case Resume():
            return [f"next(writer_{step.process})"]
