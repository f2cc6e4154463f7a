"""What a rule is. docs/trees.md explains the notation, and `rules/` has the table itself."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from homonym.programs.tree import types
from homonym.programs.tree.types import Bindings, Domain

# The kinds of hole, by what a tree has there.
EXPRESSIONS = frozenset(["", "const", "twin"])  # A twin is generated to be like the hole before.
VARIABLES = frozenset(["var", "set", "own"])
BINDERS = frozenset(["new", "temp", "each", "then", "param", "capture", "named"])
FIXED_NAMES = frozenset(["param", "capture", "named"])  # The binders that the row itself names.
BLOCKS = frozenset(["block", "body"])
LISTS = frozenset(["many", "all", "options"])
SPELLINGS = frozenset(["dtype", "numba"])  # Nothing: they spell one of its types.
_KINDS = EXPRESSIONS | VARIABLES | BINDERS | LISTS | SPELLINGS | {"literal", "params"}

_TOKEN = re.compile(r"(\{\{|\}\}|\{[^{}]+\})")
_HOLE = re.compile(rf"(?:(\w+):)?(\^?)(?:({'|'.join(sorted(filter(None, _KINDS)))}) )?(.*)")
_RANGE = re.compile(r"(-?\d+)\.\.(\d+)")


@dataclass(frozen=True)
class Hole:
    position: int  # Among a tree's parts.
    name: str
    kind: str
    pattern: str
    is_inner: bool  # It lies in the scope that the rule opens, and sees the names that it binds.
    line: int
    span: range | None = None  # For a whole number, written `0..3`.


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    template: str
    gives: str  # Empty for a statement.
    section: "Section"
    domains: dict[str, Domain] = field(default_factory=dict)
    # Facts about a place: those that must hold, or with `!` must not, and those inside it.
    needs: tuple[str, ...] = ()
    opens: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()  # Facts about any program that has it.
    # Takes the operands' values. A call in which it is false has no result to compare.
    when: Callable[..., Any] | None = None
    weight: float = 1
    is_leaf: bool = False  # It builds a value from nothing, and so can be part of a constant.
    is_plain: bool = False  # Any program may need it, so it says nothing about a bug.

    @property
    def family(self) -> str:
        """Rules that differ only after the colon are forms of one construct."""
        return self.name.partition(":")[0]

    @cached_property
    def pieces(self) -> tuple[str | Hole, ...]:
        return tuple(_pieces(self.template))

    @cached_property
    def holes(self) -> tuple[Hole, ...]:
        """In the order of a tree's parts."""
        found = (p for p in self.pieces if isinstance(p, Hole) and p.kind not in SPELLINGS)
        return tuple(dict.fromkeys(found))

    @cached_property
    def holes_by_scope(self) -> tuple[Hole, ...]:
        """In an order in which each can only depend on earlier ones."""

        def turn(hole: Hole) -> tuple[int, int, bool]:
            if hole.kind in ("each", "param", "capture", "params"):
                return 2, 0, False
            if hole.is_inner or hole.kind == "then":
                return 3, hole.line, hole.kind == "then"
            return (0 if hole.kind in VARIABLES else 4 if hole.kind in BINDERS else 1), 0, False

        return tuple(sorted(self.holes, key=turn))

    @cached_property
    def operands(self) -> tuple[Hole, ...]:
        """Those whose values `when` takes."""
        valued = (h for h in self.holes if h.kind in EXPRESSIONS | VARIABLES | {"literal"})
        return tuple(hole for hole in valued if types.head(hole.pattern) not in types.PIECES)

    @cached_property
    def _patterns(self) -> str:
        holes = (piece.pattern for piece in self.pieces if isinstance(piece, Hole))
        return " ".join([self.gives, *holes, *(f for f in (*self.needs, *self.opens) if "[" in f)])

    @cached_property
    def letters(self) -> tuple[str, ...]:
        """In the order of a tree's types."""
        return tuple(sorted(types.letters(self._patterns)))

    @cached_property
    def words(self) -> frozenset[str]:
        """Of the types that it always involves."""
        return types.words(self._patterns)

    def admits(self, bindings: Bindings) -> bool:
        return all(bindings[x] in domain for x, domain in self.domains.items() if x in bindings)

    def is_usual(self, bindings: Bindings) -> bool:
        """Whether Numba promises every type that it then has."""
        patterns = (self.gives, *(hole.pattern for hole in self.holes))
        return all(types.is_usual(types.filled(pattern, bindings)) for pattern in patterns)

    def matched(self, pattern: str, type_: str, bindings: Bindings) -> Bindings | None:
        found = types.match(pattern, type_, bindings)
        return found if found is not None and self.admits(found) else None


@dataclass(eq=False)
class Section:
    """Rules about one subject. A generated program uses few sections, so that their rules meet."""

    name: str
    share: float  # Of generated programs.
    cost: float  # Of compiling one of its rules, roughly, in tenths of a second.
    opens: str = ""  # For each of its expressions, unless the row says otherwise.
    brings: tuple[str, ...] = ()  # A program that has it draws a few of these types.
    along: tuple["Section", ...] = ()  # Those that it is of little use without.
    rules: list[Rule] = field(default_factory=list)

    def row(
        self,
        name: str,
        template: str,
        gives: str = "",
        *,
        each: str = "$",
        needs: str = "",
        opens: str | None = None,
        marks: str = "",
        when: Callable[..., Any] | None = None,
        weight: float = 1,
        leaf: bool = False,
        plain: bool = False,
        **domains: Domain,
    ) -> None:
        """Add a rule, or one for each word of `each`, which takes the place of `$`."""
        opened = (self.opens if gives else "") if opens is None else opens
        for word in each.split():
            rule = Rule(
                name.replace("$", word),
                template.replace("$", word),
                gives,
                self,
                {"A": tuple(types.RANKS), **domains},
                tuple(needs.split()),
                tuple(opened.split()),
                tuple(marks.split()),
                when,
                weight,
                is_leaf=leaf,
                is_plain=plain or leaf,
            )
            self.rules.append(rule)


def _pieces(template: str) -> Iterator[str | Hole]:
    named: dict[str, Hole] = {}
    position = line = 0
    for token in filter(None, _TOKEN.split(template)):
        if token in ("{{", "}}"):
            yield token[0]
        elif token[0] != "{":
            line += token.count("\n")
            yield token
        elif token[1:-1] in named:
            yield named[token[1:-1]]
        else:
            parsed = _HOLE.fullmatch(token[1:-1])
            assert parsed, token
            name, inner, kind, pattern = parsed.groups("")
            span = None
            if pattern in BLOCKS:
                kind, pattern = pattern, ""
            elif bounds := _RANGE.fullmatch(pattern):
                kind, pattern, span = "literal", "int", range(int(bounds[1]), int(bounds[2]) + 1)
            named[name] = Hole(position, name, kind, pattern, bool(inner), line, span)
            if kind not in SPELLINGS:
                position += 1
            yield named[name]
