"""Whether a history is well formed, and fits its program's modules."""

import re
from collections.abc import Iterator, Set

from homonym.case import limits
from homonym.case.checks import at_most, defined, distinct_ids, need
from homonym.case.edit import find
from homonym.case.model import (
    MAIN,
    Call,
    Case,
    Edit,
    Halt,
    Lose,
    Make,
    Node,
    Process,
    Resume,
    numbered,
)

LIBRARY_NAME = re.compile(r"lib(_[0-9]{1,3})?")


def frame(case: Case) -> None:
    """The checks that hold for every kind of program: of modules, processes and disruptions."""
    names = [module.name for module in case.program]
    need(names[-1:] == [MAIN], f"the last module must be {MAIN!r}")
    for name in names[:-1]:
        need(LIBRARY_NAME.fullmatch(name), f"module {name[:40]!r} must be named lib or lib_N")
    need(len(set(names)) == len(names), "two modules have one name")
    need(any(isinstance(step, Call) for step in case.steps), "the history calls nothing")
    for halt in find(case.history, Halt):
        need(not halt.of and halt.point != "miss", "only a user's own code halts in that way")
    history(case)


def history(case: Case) -> None:
    steps = case.steps
    processes = [step for step in steps if isinstance(step, Process)]
    at_most(len(steps), limits.STEPS, "steps")
    at_most(len(processes), limits.PROCESSES, "processes")
    starts = {(p.hash_seed, p.settings) for p in processes if p.start == "fresh"}
    at_most(len(starts), limits.HASH_SEEDS, "pairs of hash seed and settings")
    need(case.history.start == "fresh", "the root process must start fresh")
    _disruptions(case)


def makes_and_calls(case: Case) -> Iterator[tuple[int, Make | Call, Set[str]]]:
    """Each with its number, and the ids that have been made where it stands."""
    return _process(case.history, 0, set(), depth=0)


def _disruptions(case: Case) -> None:
    libraries = {module.name for module in case.program[:-1]}
    for node in find(case.program[-1:], Node):
        need(not node.edits, f"{node.id}: only a library can be edited")
    need(not case.history.halts, "the root process cannot halt")
    distinct_ids(step.id for step in case.steps if isinstance(step, Process) and step.id)
    for number, step in enumerate(case.steps):
        where = f"step {number}"
        if isinstance(step, Edit):
            defined(step.module, libraries, where)
            need(0 <= step.revision <= limits.REVISIONS, f"{where}: the revision is out of range")
        elif isinstance(step, Lose):
            need(0 <= (step.nth or 0) <= limits.STEPS, f"{where}: nth is out of range")
        elif isinstance(step, Process):
            _halts(step, where)


def _halts(process: Process, where: str) -> None:
    at_most(len(process.halts), limits.HALTS, f"halts in {where}")
    need(len(set(process.halts)) == len(process.halts), f"{where}: a halt is there twice")
    for halt in process.halts:
        need(0 < halt.nth <= limits.STEPS, f"{where}: a halt's nth is out of range")
    need(process.halts or not process.id, f"{where}: only a process that halts has an id")
    simple = not process.receives and all(isinstance(s, Make | Call) for s in process.steps)
    need(simple or not process.halts, f"{where}: a process that halts may only make and call")
    pauses: dict[str, int] = {}
    for step in process.steps:
        if isinstance(step, Process) and step.id:
            pauses[step.id] = len(step.halts)
        elif isinstance(step, Resume):
            problem = f"{where}: no child {step.process[:40]!r} has a halt left to resume from"
            need(pauses.get(step.process), problem)
            pauses[step.process] -= 1


def _process(
    process: Process, number: int, parent_made: Set[str], depth: int
) -> Iterator[tuple[int, Make | Call, Set[str]]]:
    where = f"step {number}"
    at_most(depth, limits.PROCESS_DEPTH, "levels of processes")
    need(0 <= process.hash_seed < 2**32, f"{where}: a hash seed is from 0 to 4294967295")
    inherits = process.start == "fork"
    own = process.hash_seed or process.settings
    need(not (inherits and own), f"{where}: a fork inherits its hash seed and settings")
    for sent in distinct_ids(process.receives):
        defined(sent, parent_made, where)
    made = {*process.receives, *(parent_made if inherits else ())}
    for inner, step in numbered(process, number):
        if isinstance(step, Make | Call):
            yield inner, step, made
        if isinstance(step, Make):
            made.add(step.id)
        elif isinstance(step, Process):
            yield from _process(step, inner, made, depth + 1)
