"""Digests of the functions in an LLVM module, from the text that LLVM prints for it."""

import functools
import io
import re
import zlib
from dataclasses import dataclass
from typing import NamedTuple

from homonym.audit.pickles import Unloaded, outline
from homonym.audit.records import CodeDigest, digest
from homonym.audit.symbols import ENVIRONMENT, steady

# The patterns that scan whole texts start with a literal, which makes them several times faster.
_NAME = r'(?:"[^"\n]*"|[-\w$.]+)'
_FUNCTION = re.compile(rf"\ndefine [^@\n]*@({_NAME})(.*\n(?:[^}}\n].*\n|\n)*)")
_VARIABLE = re.compile(rf"\n@({_NAME}) = (?:internal|private)( .*)")
_LINKED = re.compile(rf"\n@{ENVIRONMENT}(\w+)")
_GLOBAL = re.compile(rf"@({_NAME})")
_LOCAL = re.compile(rf"%({_NAME})")
_LABEL = re.compile(rf"\n({_NAME}):.*")
_DEBUG = re.compile(r"\n +(?:#dbg_|(?:tail )?call void @llvm\.dbg\.).*")
_METADATA = re.compile(r", ![\w.]+ !\d+")
_STRING = re.compile(r' c"(.*)"')
_HINTS = re.compile(
    r" !dbg !\d+| #\d+|,? align \d+"
    r"| (?:dereferenceable\w*|range|captures|initializes|nofpclass)\((?:[^()]|\([^()]*\))*\)"
    r"| (?:tail|nuw|nsw|nusw|nneg|exact|disjoint|samesign|inbounds|noalias|nocapture|nonnull"
    r"|noundef|nofree|readnone|readonly|writeonly|returned|(?:local_)?unnamed_addr)(?= )"
    r"|(?<=\[)\d+(?= x i8\])"  # The length of a string varies with the paths and uids in it.
)
_PICKLE = ".const.pickledata."
_PICKLE_LENGTH = re.compile(r"(?<=i32 )\d\d+|(?<=\[ )\d\d+(?=, %)")
_CONSTANT = re.compile(rf"(?<=[ (])-?\d[\w.+-]*|\b(?:true|false)\b|@{_NAME}")
_UNORDERED = re.compile(r"= (?:phi|f?add|f?mul|and|or|xor|icmp eq|icmp ne) ")
_MATH = re.compile(r"llvm\.(a?sinh?|a?cosh?|a?tanh?|exp|log|log2|log10|floor|ceil|trunc)\.")
_FLOW_ROUNDS = 3


@dataclass(frozen=True)
class _Part:
    """One function or constant alone. `needs` are the others that it names, in order."""

    exact: str
    flow: str
    shape: str
    uses: frozenset[str]
    needs: tuple[str, ...]


class _Line(NamedTuple):
    """An instruction, a label or a function's head, with a bare % for each local name."""

    text: str
    shape: str
    label: int
    names: int
    has_result: bool
    is_unordered: bool


class LlvmModule:
    def __init__(self, text: str, own: str) -> None:
        """`own` is the entry's own function. A gufunc wrapper has none."""
        self._functions = dict(_FUNCTION.findall(text))
        self._variables = dict(_VARIABLE.findall(text))
        # A function's environment outlives its inlining, so these name all that was linked in.
        linked = (f"_ZN{name}" for name in _LINKED.findall(text))
        self._linked = [own, *(name for name in linked if name != own)]
        self._parts: dict[str, _Part] = {}

    def body(self, symbol: str) -> CodeDigest:
        places, parts = {symbol: 0}, [self._part(symbol)]
        for part in parts:
            for name in part.needs:
                if name not in places:
                    places[name] = len(places)
                    parts.append(self._part(name))
        wiring = [[places[name] for name in part.needs] for part in parts]
        return CodeDigest(
            exact=digest(wiring, [part.exact for part in parts]),
            flow=digest(sorted({part.flow for part in parts})),
            shape=digest(wiring, [part.shape for part in parts]),
            uses=frozenset().union(*(part.uses for part in parts)),
            lineage=self._lineage(symbol),
        )

    def _lineage(self, symbol: str) -> str:
        """The callers that a copy came through are linked before it, and its callees after."""
        if symbol not in self._linked:
            return ""
        place = self._linked.index(symbol)
        later = [steady(name) for name in self._linked[place + 1 :]]
        return digest(place, self._linked[1:place], later)

    def _part(self, name: str) -> _Part:
        if name not in self._parts:
            is_function = name in self._functions
            self._parts[name] = self._function(name) if is_function else self._variable(name)
        return self._parts[name]

    def _function(self, name: str) -> _Part:
        text = _METADATA.sub("", _DEBUG.sub("", self._functions[name]))
        text, needs = self._unnamed(_LABEL.sub(r"\n%\1:", text))
        pieces = _LOCAL.split(text)
        numbers = {local: number for number, local in enumerate(dict.fromkeys(pieces[1::2]))}
        names = [numbers[local] for local in pieces[1::2]]
        lines = [_line(line) for line in "%".join(pieces[::2]).split("\n") if line]
        wiring = hash(tuple(names))  # Integers hash alike in every process.
        return _Part(
            exact=digest(wiring, "\n".join(line.text for line in lines)),
            flow=_flow(lines, names),
            shape=digest(wiring, "\n".join(line.shape for line in lines)),
            uses=frozenset(filter(None, map(_use, _GLOBAL.findall(text)))),
            needs=needs,
        )

    def _variable(self, name: str) -> _Part:
        needs: tuple[str, ...] = ()
        text = self._variables[name]
        if name.startswith(_PICKLE):
            content = _exception(text)
        elif string := _STRING.search(text):
            content = steady(string[1])
        else:
            content, needs = self._unnamed(_HINTS.sub("", text))
        exact = digest(content)
        # Only Numba's own constants count as uses: LLVM makes tables out of switches.
        is_data = name.lstrip('"').startswith(".const") and content and not needs
        return _Part(exact, exact, "", frozenset([exact] if is_data else []), needs)

    def _unnamed(self, text: str) -> tuple[str, tuple[str, ...]]:
        """The text without the names of other parts, and those names."""
        needs = []

        def rename(match: re.Match[str]) -> str:
            if match[1] in self._functions or match[1] in self._variables:
                needs.append(match[1])
                return "@"
            return steady(match[0]).replace("%", "")

        if f"@{_PICKLE}" in text:
            text = _PICKLE_LENGTH.sub("", text)
        return _GLOBAL.sub(rename, text), tuple(needs)


def _use(name: str) -> str:
    if math := _MATH.match(name):
        return math[1]
    return "" if name.startswith(("llvm.", "NRT_", "_ZN")) else name


def _exception(text: str) -> str:
    """The class and plain arguments of a pickled exception, without the line that raises it.

    Any other pickle counts as nothing: types and dispatchers pickle differently in each process.
    """
    if not (string := _STRING.search(text)):
        return ""
    escaped = re.sub(r"\\(\\|\w\w)", lambda m: m[0] if m[1] == "\\" else rf"\x{m[1]}", string[1])
    try:
        value = outline(io.BytesIO(escaped.encode().decode("unicode_escape").encode("latin-1")))
    except ValueError:
        return ""
    match value:
        case Unloaded(parts=(str(), str()) as kind), tuple() | None as arguments, _:
            plain = [item for item in arguments or () if isinstance(item, str | int | float)]
            return steady(repr((kind, plain)))
    return ""


@functools.lru_cache(maxsize=2048)
def _line(raw: str) -> _Line:
    text = _HINTS.sub("", raw)
    is_unordered = bool(_UNORDERED.search(text))
    words = " ".join(sorted(text.replace(",", " ").split())) if is_unordered else text
    return _Line(
        text=text,
        shape=_CONSTANT.sub("", text),
        label=zlib.crc32(words.encode()),
        names=raw.count("%"),
        has_result=text.lstrip().startswith("%"),
        is_unordered=is_unordered,
    )


def _flow(lines: list[_Line], names: list[int]) -> str:
    """Labels each instruction with what it does, then with the labels of its operands, in rounds.

    Equal results do not prove equal code. Unequal ones prove more than a change of order.
    """
    head, *body = lines
    labels = list(range(head.names)) + [0] * len(names)
    nodes, at = [], head.names
    for line in body:
        if line.has_result:
            place, first_operand = names[at], at + 1
        else:
            place, first_operand = len(labels), at
            labels.append(0)
        labels[place] = line.label
        nodes.append((place, names[first_operand : at + line.names], line.is_unordered))
        at += line.names
    for _ in range(_FLOW_ROUNDS):
        before = labels.copy().__getitem__
        for place, operands, is_unordered in nodes:
            inputs = sorted(map(before, operands)) if is_unordered else map(before, operands)
            labels[place] = hash((before(place), *inputs))
    return digest(head.text, hash(tuple(sorted(labels))))
