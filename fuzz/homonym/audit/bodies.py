"""Digests of the functions in an LLVM module, from the text that LLVM prints for it."""

import functools
import io
import re
import zlib
from dataclasses import dataclass

from homonym.audit.pickles import Node, outline
from homonym.audit.records import Body, digest
from homonym.audit.symbols import ENVIRONMENT, steady

_NAME = r'(?:"[^"\n]*"|[-\w$.]+)'
_FUNCTION = re.compile(rf"^define [^@\n]*@({_NAME})(.*\n(?:[^}}\n].*\n|\n)*)", re.MULTILINE)
_VARIABLE = re.compile(rf"^@({_NAME}) = (?:internal|private)( .*)", re.MULTILINE)
_LINKED = re.compile(rf"^@{ENVIRONMENT}(\w+)", re.MULTILINE)
_GLOBAL = re.compile(rf"@({_NAME})")
_LOCAL = re.compile(rf"%{_NAME}")
_LABEL = re.compile(rf"^({_NAME}):.*", re.MULTILINE)
_STRING = re.compile(r' c"(.*)"')
_HINTS = re.compile(
    r",? ![\w.]+ !\d+| #\d+|,? align \d+"
    r"| (?:dereferenceable\w*|range|captures|initializes|nofpclass)\((?:[^()]|\([^()]*\))*\)"
    r"| (?:tail|nuw|nsw|nusw|nneg|exact|disjoint|samesign|inbounds|noalias|nocapture|nonnull"
    r"|noundef|nofree|readnone|readonly|writeonly|returned|(?:local_)?unnamed_addr)(?= )"
)
_DEBUG = re.compile(r"^ +(?:#dbg_|call void @llvm\.dbg\.).*\n", re.MULTILINE)
# The lengths of strings and pickles vary with the paths, uids and type numbers in them.
_STRING_LENGTH = re.compile(r"(?<=\[)\d+(?= x i8\])")
_PICKLE_LENGTH = re.compile(r"(?<=i32 )\d\d+|(?<=\[ )\d\d+(?=, %)")
_PICKLE = ".const.pickledata."
_CONSTANT = re.compile(rf"(?<=[ (])-?\d[\w.+-]*|\b(?:true|false)\b|@{_NAME}")
_COMMUTATIVE = re.compile(r"= (?:f?add|f?mul|and|or|xor|icmp eq|icmp ne) ")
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


class Module:
    def __init__(self, text: str, own: str) -> None:
        """`own` is the entry's own function. A gufunc wrapper has none."""
        self._functions = dict(_FUNCTION.findall(text))
        self._variables = dict(_VARIABLE.findall(text))
        # A function's environment outlives its inlining, so these name all that was linked in.
        linked = (f"_ZN{name}" for name in _LINKED.findall(text))
        self._linked = [own, *(name for name in linked if name != own)]
        self._parts: dict[str, _Part] = {}

    def body(self, symbol: str) -> Body:
        places, parts = {symbol: 0}, [self._part(symbol)]
        for part in parts:
            for name in part.needs:
                if name not in places:
                    places[name] = len(places)
                    parts.append(self._part(name))
        wiring = [[places[name] for name in part.needs] for part in parts]
        return Body(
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
        text, needs = self._unnamed(_LABEL.sub(r"%\1:", _DEBUG.sub("", self._functions[name])))
        numbers: dict[str, str] = {}
        text = _LOCAL.sub(lambda local: numbers.setdefault(local[0], f"%{len(numbers)}"), text)
        uses = frozenset(filter(None, map(_use, _GLOBAL.findall(text))))
        return _Part(digest(text), _flow(text), digest(_CONSTANT.sub("", text)), uses, needs)

    def _variable(self, name: str) -> _Part:
        needs: tuple[str, ...] = ()
        text = self._variables[name]
        if name.startswith(_PICKLE):
            content = _exception(text)
        elif string := _STRING.search(text):
            content = steady(string[1])
        else:
            content, needs = self._unnamed(text)
        exact = digest(content)
        # Only Numba's own constants count as uses: LLVM makes tables out of switches.
        is_data = name.lstrip('"').startswith(".const") and content and not needs
        return _Part(exact, exact, "", frozenset([exact] if is_data else []), needs)

    def _unnamed(self, text: str) -> tuple[str, tuple[str, ...]]:
        """The text without hints and the names of other parts, and those names."""
        needs = []

        def rename(match: re.Match[str]) -> str:
            if match[1] in self._functions or match[1] in self._variables:
                needs.append(match[1])
                return "@"
            return steady(match[0])

        if f"@{_PICKLE}" in text:
            text = _PICKLE_LENGTH.sub("", text)
        text = _GLOBAL.sub(rename, text)
        return _STRING_LENGTH.sub("", _HINTS.sub("", text)), tuple(needs)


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
        case Node(parts=(str(), str()) as kind), tuple() | None as arguments, _:
            plain = [item for item in arguments or () if isinstance(item, str | int | float)]
            return steady(repr((kind, plain)))
    return ""


@functools.lru_cache(maxsize=64)
def _flow(text: str) -> str:
    """Labels each instruction with what it does, then with the labels of its operands, in rounds.

    Equal results do not prove equal code. Unequal ones prove more than a change of order.
    """
    head, *lines = filter(None, text.split("\n"))
    labels = {name: number for number, name in enumerate(_LOCAL.findall(head))}
    nodes = []
    for number, line in enumerate(lines):
        names = _LOCAL.findall(line)
        name = names.pop(0) if line.lstrip().startswith("%") else str(number)
        is_unordered = " = phi " in line or bool(_COMMUTATIVE.search(line))
        words = re.split(r"[ ,]+", _LOCAL.sub("%", line))
        labels[name] = zlib.crc32(" ".join(sorted(words) if is_unordered else words).encode())
        nodes.append((name, names, is_unordered))
    for _ in range(_FLOW_ROUNDS):
        before = labels.copy()
        for name, operands, is_unordered in nodes:
            inputs = [before.get(operand, 0) for operand in operands]
            labels[name] = hash((before[name], *(sorted(inputs) if is_unordered else inputs)))
    return digest(head, sorted(labels.values()))
