"""A history as Python functions, one a process."""

from collections.abc import Callable

from homonym.case.model import Call, Make, Process, numbered
from homonym.targets.script.program import Program, block

# Takes a step's number and lines, and adds whatever observes them.
Observe = Callable[[int, Make | Call | Process, list[str]], list[str]]
# Takes a fresh process, and gives the arguments that `fresh` needs beyond its function.
StartArguments = Callable[[Process], str]


def process_name(number: int) -> str:
    return f"process_{number}" if number else "main"


def processes(program: Program, observe: Observe, arguments: StartArguments) -> list[str]:
    """One block for each fresh process. A fork is nested in its parent, whose variables it sees."""
    blocks: list[str] = []

    def body(process: Process, number: int) -> list[str]:
        lines = []
        for inner, step in numbered(process, number):
            if isinstance(step, Make):
                code = [program.make(step)]
            elif isinstance(step, Call):
                code = program.call(step)
            elif step.start == "fork":
                name = process_name(inner)
                lines += block(f"def {name}({', '.join(step.receives)})", body(step, inner))
                start = "fork_and_send" if step.receives else "fork"
                code = [f"{start}({', '.join([name, *step.receives])})"]
            else:
                define(step, inner)
                code = [f"send({', '.join(step.receives)})"] if step.receives else []
                code.append(f"fresh({process_name(inner)}{arguments(step)})")
            lines += observe(inner, step, code)
        return lines

    def define(process: Process, number: int) -> None:
        receive = [f"[{', '.join(process.receives)}] = receive()"] if process.receives else []
        lines = block(f"def {process_name(number)}()", receive + body(process, number))
        blocks.append("\n".join(lines))

    define(program.case.history, 0)
    return blocks
