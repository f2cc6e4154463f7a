"""Lengths of time, as users write them."""

import re

from homonym.errors import BadInput

_SPELLINGS = {
    0.001: "ms",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
}
_UNITS = {word: seconds for seconds, words in _SPELLINGS.items() for word in words.split()}
_NUMBER = r"(?:[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)"
_PART = rf"({_NUMBER})\s*([a-z]+)\s*"


def duration(text: str) -> float:
    """In seconds. Only a number that stands alone may lack a unit, since 1h30 could mean either."""
    plain = text.strip().lower()
    if re.fullmatch(_NUMBER, plain):
        plain += "s"
    parts = re.findall(_PART, plain)
    if re.fullmatch(f"(?:{_PART})+", plain) and all(unit in _UNITS for _, unit in parts):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in parts)
        if seconds > 0:
            return seconds
    raise BadInput(f"{text!r} is not a duration such as 90s, 10m, 1h30m or 1d")
