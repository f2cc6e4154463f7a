"""A control: the nearest case that passes."""

import difflib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from homonym.case.model import Call, Case
from homonym.programs.interface import Program
from homonym.programs.kinds import program_of, valid
from homonym.run.runner import Outcome
from homonym_oracles.verdict import Verdict, rank

_IMPORT = re.compile(r"(from|import) ")  # One that is no longer used can just as well stay.
_MOST_VARIANTS = 100
MOST_CHANGED_LINES = 8


@dataclass(frozen=True)
class Variant:
    program: Program
    step: int  # The one that stands for the failing step.


def changed_lines(old: str, new: str) -> list[str]:
    """As a diff has them, with no context."""
    a, b = ([line for line in text.splitlines() if line.strip()] for text in (old, new))
    key = str.strip if old.startswith("module") else str  # Indentation means nothing to MLIR.
    matcher = difflib.SequenceMatcher(None, [*map(key, a)], [*map(key, b)], autojunk=False)
    lines = []
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            lines += [f"-{line}" for line in a[start:end] if not _IMPORT.match(line)]
            lines += [f"+{line}" for line in b[new_start:new_end]]
    return lines


def variants(program: Program, verdict: Verdict) -> list[Variant]:
    """Cases one step away. Those that must give the same result come first, then the nearest."""
    listing = program.listing()
    ranked = []
    for variant in _valid(program, verdict):
        diff = changed_lines(listing, variant.program.listing())
        if 0 < len(diff) <= MOST_CHANGED_LINES:
            differs = not _same_result(program, verdict.step, variant)
            ranked.append(((differs, len(diff), _changed_characters(diff)), variant))
    return [variant for _, variant in sorted(ranked, key=lambda pair: pair[0])]


def passes(outcome: Outcome, variant: Variant, verdict: Verdict) -> bool:
    """Whether it got as far as the failure did, with nothing as bad."""
    if outcome.refusal or outcome.too_slow or not outcome.reached(variant.step):
        return False
    if verdict.kind == "missed-hit" and not outcome.counts()["cache_hits"]:
        return False
    return all(
        other.oracle not in ("results", "outcome") and rank(other.kind) > rank(verdict.kind)
        for other in outcome.verdicts
    )


def _valid(program: Program, verdict: Verdict) -> Iterator[Variant]:
    case, seen = program.case, [program.case]
    candidates = (c for pass_ in program.passes.controls for c in pass_(case, verdict.step))
    for candidate in itertools.islice(candidates, _MOST_VARIANTS):
        other = program_of(candidate).pruned()
        if other in seen or (step := _counterpart(case, other, verdict)) is None:
            continue
        seen.append(other)
        for variant in valid([other]):
            is_defined = step in variant.expectations or not isinstance(other.steps[step], Call)
            if is_defined and not variant.breaks_a_rule:
                yield Variant(variant, step)


def _counterpart(case: Case, other: Case, verdict: Verdict) -> int | None:
    """None if `other` would pass only because it no longer does what failed."""
    old, new = ([n for n, s in enumerate(c.steps) if isinstance(s, Call)] for c in (case, other))
    failing = case.steps[verdict.step]
    if verdict.kind == "missed-hit" and _cached(other) != _cached(case):
        return None
    if len(new) < len(old) and verdict.kind in ("missed-hit", "unstable-name", "collision"):
        return None
    if verdict.kind == "unstable-name" and len(other.steps) < len(case.steps):
        return None  # In one process a function has only one name.
    if not isinstance(failing, Call):
        return verdict.step if verdict.step == 0 or len(other.steps) == len(case.steps) else None
    if len(new) == len(old):
        return new[old.index(verdict.step)]
    return new[-1] if new and other.steps[new[-1]] == failing else None


def _cached(case: Case) -> tuple[int, bool]:
    count = sum(function.cached for function in case.functions.values())
    return count, "cached" in program_of(case).features


def _same_result(program: Program, step: int, variant: Variant) -> bool:
    old, new = program.expectations.get(step), variant.program.expectations.get(variant.step)
    if old is None or new is None:
        return True
    if old.raises != new.raises or [t.text for t in old.texts] != [t.text for t in new.texts]:
        return False
    pairs = zip(old.outputs, new.outputs, strict=False)
    return len(old.outputs) == len(new.outputs) and all(
        np.array_equal(a.lo, b.lo) for a, b in pairs
    )


def _changed_characters(diff: list[str]) -> int:
    old, new = ("".join(line[1:] for line in diff if line[0] == sign) for sign in "-+")
    same = sum(
        match.size for match in difflib.SequenceMatcher(None, old, new).get_matching_blocks()
    )
    return len(old) + len(new) - 2 * same
