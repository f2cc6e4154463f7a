"""A history as Python functions, one a process."""

from collections.abc import Callable

from homonym.case.model import Call, Edit, Lose, Make, Process, Resume, Step, halts_of, numbered
from homonym.targets.script.program import Program
from homonym.targets.script.values import block, string

# Takes a step's number and lines, and adds whatever observes them.
Observe = Callable[[int, Step, list[str]], list[str]]
# Takes a fresh process, and gives the arguments that `fresh` needs beyond its function.
StartArguments = Callable[[Process], str]
# Takes a process's number, and gives lines that observe what it did as it imported the program.
Opening = Callable[[int], list[str]]


def process_name(number: int) -> str:
    return f"process_{number}" if number else "main"


def revision_file(module: str, revision: int) -> str:
    return f"{module}.v{revision}"


def processes(
    program: Program,
    observe: Observe,
    arguments: StartArguments,
    opening: Opening = lambda number: [],
) -> list[str]:
    """One block for each fresh process. A fork is nested in its parent, whose variables it sees."""
    blocks: list[str] = []

    def body(process: Process, number: int, parent: Process) -> list[str]:
        lines = opening(number) + [
            program.dialect.halt(halt, "pause" if pauses else "die")
            for halt, pauses in halts_of(process, parent)
        ]
        for inner, step in numbered(process, number):
            if not isinstance(step, Process):
                code = _simple(program, step, inner)
            elif step.start == "fork":
                header = f"def {process_name(inner)}({', '.join(step.receives)})"
                lines += block(header, body(step, inner, process))
                code = _start(step, ", ".join([process_name(inner), *step.receives]))
            else:
                define(step, inner, process)
                code = [f"send({', '.join(step.receives)})"] if step.receives else []
                code += _start(step, process_name(inner) + arguments(step))
            lines += observe(inner, step, code)
        return lines

    def define(process: Process, number: int, parent: Process) -> None:
        receive = [f"[{', '.join(process.receives)}] = receive()"] if process.receives else []
        lines = block(f"def {process_name(number)}()", receive + body(process, number, parent))
        blocks.append("\n".join(lines))

    define(program.case.history, 0, Process(()))
    return blocks


def _start(child: Process, arguments: str) -> list[str]:
    if child.id:
        turns = f"writer_{child.id}"
        return [f"{turns} = {child.start}_in_turns({arguments})", f"next({turns})"]
    sends = child.start == "fork" and child.receives
    return [f"{'fork_and_send' if sends else child.start}({arguments})"]


def _simple(program: Program, step: Make | Call | Edit | Lose | Resume, number: int) -> list[str]:
    match step:
        case Make():
            return [program.make(step)]
        case Call():
            return program.call(step, number)
        case Edit():
            names = map(string, (f"{step.module}.py", revision_file(step.module, step.revision)))
            return [f"edit({', '.join(names)}, seconds_later={0 if step.keeps_stamp else 1})"]
        case Lose():
            return [program.dialect.lose(step)]
        case Resume():
            return [f"next(writer_{step.process})"]
