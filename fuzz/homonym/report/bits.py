"""The bits of a wrong number beside those of the legal one."""

import itertools
import re
from dataclasses import dataclass

from homonym.triage.finding import Finding

# As the results oracle prints numbers.
_FLOAT = re.compile(r"(\S+) \((bfloat16|float32|float64) 0x([0-9a-f]+)\)")
_LEGAL_INTEGER = re.compile(r" is (-?\d+)(?:, as it was earlier)?$")
_ACTUAL_INTEGER = re.compile(r"(-?\d+)(?:;|$)")
_EXPONENT_BITS = {"bfloat16": 8, "float32": 8, "float64": 11}


@dataclass(frozen=True)
class Number:
    label: str
    value: str
    fields: list[list[tuple[str, bool]]]  # Of each bit, its digit and whether the other differs.


def differing_bits(finding: Finding) -> list[Number]:
    """The legal value, or both ends of its interval, and then the wrong one. Empty if no number."""
    if finding.kind != "wrong-result":
        return []
    legal, actual = _FLOAT.findall(finding.expected), _FLOAT.search(finding.actual)
    if legal and actual:
        width = 4 * len(actual[3])
        values = [(value, int(bits, 16)) for value, _, bits in (*legal, actual.groups())]
        cuts = [0, 1, 1 + _EXPONENT_BITS[actual[2]], width]
    else:
        pair = [_LEGAL_INTEGER.search(finding.expected), _ACTUAL_INTEGER.match(finding.actual)]
        values = [(match[1], int(match[1])) for match in pair if match]
        if len(values) < 2:
            return []
        width = next((w for w in (8, 16, 32) if all(0 <= n < 2**w for _, n in values)), 64)
        cuts = list(range(0, width + 1, 8))
    digits = [f"{number % 2**width:0{width}b}" for _, number in values]
    labels = ["least legal", "greatest legal", "got"] if len(values) > 2 else ["expected", "got"]
    numbers = []
    for n, (label, (value, _), own) in enumerate(zip(labels, values, digits, strict=True)):
        others = digits[:-1] if n == len(digits) - 1 else digits[-1:]
        bits = [(bit, all(bit != other[at] for other in others)) for at, bit in enumerate(own)]
        numbers.append(Number(label, value, [bits[a:b] for a, b in itertools.pairwise(cuts)]))
    return numbers
