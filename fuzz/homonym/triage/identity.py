"""Telling causes apart. A cause is the patch that cures it, or else an `Identity`."""

import difflib
import re
from collections.abc import Sequence

import msgspec

from homonym.case.files import digest
from homonym.case.model import Case
from homonym.programs.kinds import OPERATIONS, program_of
from homonym.targets.registry import target_named
from homonym.targets.switches import Guilt, Patch
from homonym.triage.signature import Signature
from homonym_corpus.catalogue import Way, catalogue
from homonym_oracles.verdict import Kind, rank

# The minimizer leaves these wherever a failure needs some op or some call, and no particular one.
FILLERS = frozenset(["add", "call", "assign", "compare"])
# An operation in a line of HLO, of MLIR, or of Numba's IR.
_OPERATION = re.compile(r"[A-Za-z][\w-]*(?=\()|\b[a-z]+\.[a-z_]{3,}\b|(?<= )[-+*/%<>&|^]+(?= )")
_SYMBOL = re.compile(r"(?:@|named '?)([\w$.]+)")


class Identity(msgspec.Struct, frozen=True):
    """Of a failure that no patch cures. None stands for what is not known of it."""

    target: str
    kind: Kind
    place: str | None
    guilty: tuple[str, ...] | None
    needs: frozenset[str]  # The features that are left after reduction.
    off: tuple[str, ...] = ()  # The switches that cure it, in any case that has it.
    rewrites: frozenset[str] = frozenset()  # The operations that its pass takes out and puts in.
    symbol: str = ""  # The one that it is about.
    is_made_up: bool = False  # Whether that symbol holds none of the program's names.
    # Ordinary Python can reach one check of a compiler in too many ways to tell apart. So such an
    # error is known by its place alone.
    is_located: bool = False

    @classmethod
    def of(
        cls, case: Case, kind: Kind, place: str | None, guilt: Guilt | None, actual: str = ""
    ) -> "Identity":
        if case.has_trees and place and (kind == "rejected" or _is_a_frame(kind, place)):
            return cls(case.target, kind, place, None, frozenset(), is_located=True)
        needs = program_of(case).features
        if guilt is None:
            return cls(case.target, kind, place, None, needs)
        # A flag, such as a limit on LLVM's passes, counts what one program makes the compiler do.
        off = tuple(name for name in guilt.off if not name.startswith("-"))
        symbol = ["", *_SYMBOL.findall(actual.partition("\n")[0])][-1]
        is_made_up = bool(symbol) and all(f.name not in symbol for f in case.functions.values())
        rewrites = _rewrites(guilt)
        return cls(case.target, kind, place, guilt.names, needs, off, rewrites, symbol, is_made_up)

    @property
    def id(self) -> str:
        known = [self.place or "", *(self.guilty or ())]
        parts = [*sorted(self.needs), *(f"at {name}" for name in known if name)]
        return f"{self.target}-{self.kind}-{digest(parts)[:8]}"

    @property
    def ops(self) -> frozenset[str]:
        """Those that it cannot do without."""
        return self.needs & OPERATIONS - FILLERS or self.needs & OPERATIONS

    def may_be_in(self, other: "Identity") -> bool:
        """Whether nothing known of the two rules out that `other` is this failure."""
        if (self.target, self.kind) != (other.target, other.kind):
            return False
        pairs = (self.place, other.place), (self.guilty, other.guilty)
        alike = all(ours is None or theirs is None or ours == theirs for ours, theirs in pairs)
        return alike and self.needs <= other.needs | FILLERS - self.ops

    def stands_for(self, other: "Identity") -> bool:
        """For two reduced cases. Bugs share passes, so one that needs a further op is another.

        A case may also hold an op unseen, as a loop holds a comparison. It is then the same bug if
        the same pass does to it all that it does to this one. And a symbol that a pass should not
        have made can give several symptoms.
        """
        if self.is_located:
            return self.may_be_in(other)
        same_pass = self.guilty and (self.target, self.guilty) == (other.target, other.guilty)
        may_stand = same_pass and rank(self.kind) <= rank(other.kind)
        if may_stand and self.symbol == other.symbol and (self.is_made_up or other.is_made_up):
            return True
        if self.may_be_in(other) or not may_stand:
            return self.may_be_in(other) and (other.needs - self.needs) & OPERATIONS <= FILLERS
        unseen = not self.ops <= other.needs
        return unseen and bool(self.off and self.rewrites) and self.rewrites <= other.rewrites


# Earlier findings that no patch cures: the id of each, with each identity that it is known to have.
Seen = Sequence[tuple[str, Identity]]


def _is_a_frame(kind: Kind, place: str) -> bool:
    """Of the compiler, in which it crashed. A special method only leads into native code."""
    return kind == "crash" and ".py:" in place and not place.endswith("__")


def _rewrites(guilt: Guilt) -> frozenset[str]:
    if not (guilt.before and guilt.after):
        return frozenset()
    diff = difflib.unified_diff(guilt.before.splitlines(), guilt.after.splitlines(), n=0)
    lines = (line for line in list(diff)[2:] if line[0] in "+-")
    return frozenset(line[0] + name for line in lines for name in _OPERATION.findall(line[1:]))


def cause_of(target: str, patch: Patch | None, signature: Signature) -> str | None:
    """The catalogue's id, if the patch and the signature are enough for that; else the patch's."""
    for id_, entry in catalogue().items():
        ways = entry.ways(patch.name if patch else "") if target in entry.targets else ()
        if any(not way.needs and _fits(way, signature) for way in ways):
            return id_
    return patch_id(target, patch) if patch else None


def _fits(way: Way, signature: Signature) -> bool:
    kind = not way.kinds or any(kind in signature.signs for kind in way.kinds)
    return kind and signature.has(way.signs) and way.place in (None, signature.place)


def catalogued(target: str) -> Seen:
    """The ways in which causes of the catalogue are known by what they need, and by no patch."""
    found = []
    for id_, entry in catalogue().items():
        if target not in entry.targets:
            continue
        for way in entry.ways(""):
            if not way.needs:
                continue
            for kind in msgspec.convert(way.kinds, tuple[Kind, ...]):
                needs, guilty = frozenset(way.needs), way.guilty
                identity = Identity(target, kind, way.place, guilty or None, needs, guilty)
                found.append((id_, identity))
    return found


def patch_id(target: str, patch: Patch) -> str:
    return f"{target}-{patch.finds or patch.name}"


def patch_of(target: str, cause: str | None) -> Patch | None:
    entry = catalogue().get(cause or "")
    for patch in target_named(target).patches:
        if patch.name == entry.patch if entry else patch_id(target, patch) == cause:
            return patch
    return None
