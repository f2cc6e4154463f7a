"""How a reproducer sees a verdict of the symbols oracle. Workers do not import this."""

from .modules import callees_by_line, parse_module
from .stages import Stage, nest

REBOUND: list[str] = []


def apply_and_watch_calls(stage: Stage, text: str) -> str:
    output = stage(text)
    # A function is known by the line on which it began, whatever it is called afterwards.
    before, after = callees_by_line(text), {} if stage is nest else callees_by_line(output)
    for line in before.keys() & after.keys():
        if before[line][1] != after[line][1]:
            REBOUND.append(f"a call of @{before[line][0]} that reaches @{after[line][0]}")
    return str(parse_module(output))
