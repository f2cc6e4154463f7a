"""Finds symbols that have two bodies.

An entry holds optimized code: its own function, and a copy of each callee that was not inlined.
Every caller optimizes its copies again, so two texts of one body often differ. A symbol is
reported only on a difference that optimizing does not explain. Any other is counted as undecided.
"""

from collections import defaultdict
from dataclasses import dataclass

from homonym.audit import findings
from homonym.audit.findings import Audited, Defect
from homonym.audit.folder import Indexed
from homonym.audit.reader import Reader
from homonym.audit.records import CacheEntry, CodeDigest
from homonym.audit.symbols import has_random_uid, python_name

# A body is compared with this many of the first and of the nearest, which keeps an audit linear.
_RIVALS = 16


@dataclass(frozen=True, slots=True)
class SymbolUse:
    row: Indexed
    body: CodeDigest
    original: CacheEntry | None  # The entry, if this is its own function and not a copy.


def find_collisions(rows: list[Indexed], reader: Reader, outcome: Audited) -> None:
    definers = defaultdict(list)
    for row in rows:
        if not row.entry:
            continue
        for symbol in row.entry.defines:
            definers[symbol, row.function.toolchain, row.slot.cpu].append(row)
    shared = {key: group for key, group in definers.items() if len(group) > 1}
    wanted = defaultdict(list)
    for (symbol, _, _), group in shared.items():
        for row in group:
            wanted[row].append(symbol)
    bodies = {row: reader.bodies(row.path, symbols) for row, symbols in wanted.items()}

    outcome.shared = len(shared)
    for (symbol, _, _), group in shared.items():
        definitions = [
            SymbolUse(row, body, row.entry if row.entry and row.entry.symbol == symbol else None)
            for row in group
            if (body := bodies[row].get(symbol))
        ]
        _judge(symbol, definitions, outcome)


def _judge(symbol: str, definitions: list[SymbolUse], outcome: Audited) -> None:
    alike = defaultdict(list)
    for one in definitions:
        made = one.original and (one.original.returns, one.original.recipe)
        alike[one.body, made, tuple(one.row.function.claims.items())].append(one)
    groups = list(alike.values())
    clashing: dict[int, str] = {}
    is_undecided = len(groups) > 2 * _RIVALS and len({one.body.exact for one in definitions}) > 1
    for place, (one, *_) in enumerate(groups):
        for earlier in sorted({*range(min(place, _RIVALS)), *range(place)[-_RIVALS:]}):
            other = groups[earlier][0]
            if one.row.function.can_meet(other.row.function):
                is_undecided |= one.body.exact != other.body.exact
                if reason := difference(other, one):
                    clashing.setdefault(earlier, reason)
                    clashing.setdefault(place, reason)
    if clashing:
        owner = next((one.original for one in definitions if one.original), None)
        name = f"{owner.module}.{owner.qualname}" if owner else python_name(symbol)
        # One file of each body comes first, since a terminal shows only the first few.
        files = [groups[place][0].row.path for place in clashing]
        files += [one.row.path for place in clashing for one in groups[place][1:]]
        reason = next(iter(clashing.values()))
        outcome.findings.append(Defect(findings.TWO_BODIES, name, reason, files, symbol))
    elif is_undecided and not has_random_uid(symbol):
        outcome.undecided.append(symbol)


def difference(one: SymbolUse, other: SymbolUse) -> str:
    """What shows that these are two bodies, if anything does."""
    a, b = one.body, other.body
    if one.original and other.original and one.original.returns != other.original.returns:
        return f"one returns {one.original.returns}, and another {other.original.returns}"
    if a.flow == b.flow:
        return ""
    if a.uses - b.uses and b.uses - a.uses:
        return "each calls a function, or holds data, that the other does not"
    if a.shape == b.shape:
        return "the instructions are the same, and their constants are not"
    if one.original and other.original and one.original.recipe != other.original.recipe:
        return "different source or captured values were compiled to different code"
    if a.lineage and a.lineage == b.lineage:
        return "the code differs, though it was linked and optimized in the same way"
    return ""
