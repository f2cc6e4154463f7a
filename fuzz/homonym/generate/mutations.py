"""Small changes to a case that is worth another look. The result may be invalid."""

import random
from collections.abc import Callable

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Case, Process, Tensor, walk
from homonym.targets.profile import Profile

# Within a row, one op can take another's place.
_SIBLINGS = (("add", "sub", "mul", "max", "min"), ("neg", "abs"), ("sum", "amax"))


def mutated(case: Case, profile: Profile, source: random.Random) -> Case:
    wanted = source.randint(1, 3)
    for mutation in source.sample(_MUTATIONS, len(_MUTATIONS)):  # Some do not apply to a case.
        before, case = case, mutation(case, profile, source)
        wanted -= case != before
        if not wanted:
            break
    return edit.prune(case)


def _another_op(case: Case, profile: Profile, source: random.Random) -> Case:
    function = source.choice(list(case.functions.values()))
    body = list(function.body)
    rows = {n: row for n, node in enumerate(body) for row in _SIBLINGS if node.op in row}
    if rows:
        n = source.choice(list(rows))
        body[n] = replace(body[n], op=source.choice([op for op in rows[n] if op in profile.ops]))
    return edit.with_function(case, replace(function, body=tuple(body)))


def _another_option(case: Case, profile: Profile, source: random.Random) -> Case:
    function = source.choice(list(case.functions.values()))
    if not profile.options or function.kind != "jit":
        return case
    group = source.choice(profile.options)
    others = tuple(option for option in function.options if option not in group)
    added = () if others != function.options else (source.choice(group),)
    return edit.with_function(case, replace(function, options=(*others, *added)))


def _cached_or_not(case: Case, profile: Profile, source: random.Random) -> Case:
    function = source.choice(list(case.functions.values()))
    cached = profile.caches and function.kind == "jit" and not function.cached
    return edit.with_function(case, replace(function, cached=cached))


def _shared_name(case: Case, profile: Profile, source: random.Random) -> Case:
    function, other = source.choices(list(case.functions.values()), k=2)
    return edit.with_function(case, replace(function, name=other.name))


def _swapped_steps(case: Case, profile: Profile, source: random.Random) -> Case:
    number, process = _some_process(case, source)
    steps = list(process.steps)
    a, b = source.choices(range(len(steps)), k=2)
    steps[a], steps[b] = steps[b], steps[a]
    return edit.splice(case, {number: [replace(process, steps=tuple(steps))]})


def _another_start(case: Case, profile: Profile, source: random.Random) -> Case:
    number, process = _some_process(case, source)
    if not number:
        return case
    start = "fresh" if process.start == "fork" else "fork"
    return edit.splice(case, {number: [replace(process, start=start, hash_seed=0, settings=())]})


def _call_in_a_fork(case: Case, profile: Profile, source: random.Random) -> Case:
    """The fork compiles first what its parent then has to find, or compile again."""
    calls = [(n, step) for n, step in enumerate(case.steps) if isinstance(step, Call)]
    number, call = source.choice(calls)
    if not (profile.share_with_processes and profile.forks_after_compiling):
        return case
    return edit.splice(case, {number: [Process((call,), "fork"), call]})


def _another_size(case: Case, profile: Profile, source: random.Random) -> Case:
    """Every axis of one size at once, so that the shapes still fit."""
    sizes = sorted({size for tensor in edit.find(case, Tensor) for size in tensor.shape} - {1})
    if not sizes:
        return case
    old = source.choice(sizes)
    new = source.choice([old + 1, 2 * old, 2 ** source.randint(1, 16) + 1])
    return edit.rewrite(
        case, Tensor, lambda t: replace(t, shape=tuple(new if n == old else n for n in t.shape))
    )


def _some_process(case: Case, source: random.Random) -> tuple[int, Process]:
    steps = enumerate(walk(case.history))
    return source.choice([(n, s) for n, s in steps if isinstance(s, Process) and s.steps])


_MUTATIONS: tuple[Callable[[Case, Profile, random.Random], Case], ...] = (
    _another_op,
    _another_option,
    _cached_or_not,
    _shared_name,
    _swapped_steps,
    _another_start,
    _call_in_a_fork,
    _another_size,
)
