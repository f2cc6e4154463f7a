"""The minimizer's passes over a user's own code: fewer calls, fewer processes, a shorter script."""

import ast
import builtins
import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Case, Process, Workload
from homonym.history.passes.disruptions import drop_disruptions, simplify_disruptions
from homonym.history.passes.steps import drop_calls, drop_processes, only_call, stop_at_failure
from homonym.programs.interface import Passes
from homonym.programs.user import cuts


def drop_stretches(case: Case, failing: int) -> Iterator[Case]:
    """Of a long history: all other calls, then halves of them, then quarters."""
    yield only_call(case, failing)
    calls = [n for n, step in enumerate(case.steps) if isinstance(step, Call) and n != failing]
    size = len(calls) // 2
    while size > 1:
        for start in range(0, len(calls), size):
            yield edit.splice(case, dict.fromkeys(calls[start : start + size], ()))
        size //= 2


def drop_entries(case: Case, failing: int) -> Iterator[Case]:
    """Dropping a compile shifts later uids, so an entry point goes from every process at once."""
    calls = {n: step for n, step in enumerate(case.steps) if isinstance(step, Call)}
    last = calls.get(failing)
    for call in dict.fromkeys(calls.values()):
        others = [n for n in calls if calls[n] == call and n != failing]
        yield edit.splice(case, dict.fromkeys(others, ()))
        if last:
            yield edit.splice(case, {n: [last] for n in others})


def join_processes(case: Case, failing: int) -> Iterator[Case]:
    for number, step in enumerate(case.steps):
        if isinstance(step, Process) and step.start == "fork" and not step.halts:
            yield edit.splice(case, {number: step.steps})
    steps = case.history.steps
    for n, (first, second) in enumerate(itertools.pairwise(steps)):
        if isinstance(first, Process) and isinstance(second, Process) and not second.halts:
            joined = replace(first, steps=first.steps + second.steps)
            yield replace(case, history=Process((*steps[:n], joined, *steps[n + 2 :])))
    yield edit.rewrite(case, Process, lambda process: replace(process, hash_seed=0))


def cut_script(case: Case, failing: int) -> Iterator[Case]:
    """A cut that leaves a name with no definition is not worth a run."""
    workload = case.workload
    if workload and workload.kind == "script":
        undefined, digest = _undefined(workload), cuts.digest_of(workload.paths[0])
        for part in cuts.parts(workload):
            shorter = replace(workload, cuts=tuple(sorted([*workload.cuts, part])), digest=digest)
            if _undefined(shorter) <= undefined:
                yield replace(case, workload=shorter)


def _undefined(workload: Workload) -> set[str]:
    used, defined = set[str](), set(dir(builtins))
    try:
        nodes = list(ast.walk(ast.parse(cuts.shortened(workload))))
    except SyntaxError:
        return {""}
    for node in nodes:
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else defined).add(node.id)
        elif isinstance(node, ast.alias):
            defined.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg | ast.FunctionDef | ast.ClassDef):
            defined.add(node.arg if isinstance(node, ast.arg) else node.name)
    return used - defined


def _nothing(case: Case, failing: int) -> Iterator[Case]:
    return iter(())


PASSES = Passes(
    structure=(
        stop_at_failure,
        drop_stretches,
        drop_processes,
        drop_disruptions,
        drop_entries,
        drop_calls,
        simplify_disruptions,
        join_processes,
        cut_script,
    ),
    details=(),
    all_details=_nothing,
    recheck=_nothing,
    names=(),
    each_name=(),
    controls=(),
    most_runs=150,
)
