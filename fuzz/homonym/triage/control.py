"""A control: the nearest case that passes."""

import contextlib
import difflib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from homonym.case.edit import prune
from homonym.case.model import Call, Case
from homonym.case.reference import Meaning, leaves
from homonym.case.validate import validate
from homonym.errors import BadInput
from homonym.run.runner import Outcome
from homonym.targets.registry import target_named
from homonym.triage.passes import STRUCTURE, bodies, names, values
from homonym_oracles.verdict import Verdict, rank

# Another number may hide a failure by coincidence, and a lost result hides it by not looking.
_PASSES = (
    *(pass_ for pass_ in STRUCTURE if pass_ is not bodies.drop_results),
    names.plain_names,
    names.simpler_names,
    values.shrink_shapes,
    values.plain_dtypes,
)
_IMPORT = re.compile(r"(from|import) ")  # One that is no longer used can just as well stay.
_MOST_VARIANTS = 100
MOST_CHANGED_LINES = 8


@dataclass(frozen=True)
class Variant:
    case: Case
    meaning: Meaning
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


def variants(case: Case, meaning: Meaning, verdict: Verdict) -> list[Variant]:
    """Cases one step away. Those that must give the same result come first, then the nearest."""
    target = target_named(case.target)
    listing = target.listing(case, meaning)
    ranked = []
    for variant in _valid(case, verdict):
        diff = changed_lines(listing, target.listing(variant.case, variant.meaning))
        if 0 < len(diff) <= MOST_CHANGED_LINES:
            differs = not _same_result(meaning, verdict.step, variant)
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


def _valid(case: Case, verdict: Verdict) -> Iterator[Variant]:
    target = target_named(case.target)
    candidates = itertools.chain.from_iterable(pass_(case, verdict.step) for pass_ in _PASSES)
    seen = [case]
    for other in map(prune, itertools.islice(candidates, _MOST_VARIANTS)):
        if other in seen or (step := _counterpart(case, other, verdict)) is None:
            continue
        seen.append(other)
        with contextlib.suppress(BadInput):
            validate(other)
            meaning = target.interpret(other)
            if step not in meaning.undefined and not target.breaks_a_rule(other, meaning):
                yield Variant(other, meaning, step)


def _counterpart(case: Case, other: Case, verdict: Verdict) -> int | None:
    """None if `other` would pass only because it no longer does what failed."""
    old, new = ([n for n, s in enumerate(c.steps) if isinstance(s, Call)] for c in (case, other))
    failing = case.steps[verdict.step]
    if verdict.kind == "missed-hit" and _cached(other) != _cached(case):
        return None
    if len(new) < len(old) and verdict.kind in ("missed-hit", "unstable-name", "collision"):
        return None
    if not isinstance(failing, Call):
        return verdict.step if verdict.step == 0 or len(other.steps) == len(case.steps) else None
    if len(new) == len(old):
        return new[old.index(verdict.step)]
    return new[-1] if new and other.steps[new[-1]] == failing else None


def _cached(case: Case) -> int:
    return sum(function.cached for function in case.functions.values())


def _same_result(meaning: Meaning, step: int, variant: Variant) -> bool:
    if meaning.thrown.get(step) != variant.meaning.thrown.get(variant.step):
        return False
    if step not in meaning.results or variant.step not in variant.meaning.results:
        return True
    old, new = leaves(meaning.results[step]), leaves(variant.meaning.results[variant.step])
    pairs = zip(old, new, strict=False)
    return len(old) == len(new) and all(np.array_equal(a.lo, b.lo) for a, b in pairs)


def _changed_characters(diff: list[str]) -> int:
    old, new = ("".join(line[1:] for line in diff if line[0] == sign) for sign in "-+")
    same = sum(
        match.size for match in difflib.SequenceMatcher(None, old, new).get_matching_blocks()
    )
    return len(old) + len(new) - 2 * same
