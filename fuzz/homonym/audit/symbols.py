"""How Numba spells symbols."""

import re

GUFUNC = "__gufunc__."
ENVIRONMENT = "_ZN08NumbaEnv"

_UID = re.compile(r"B\d+v\d+(?=B\d|E)")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}|#[0-9a-f]{6,}")
_RANDOM_UID = re.compile(r"B\d\dv\d{15}")
_LENGTH = re.compile(r"\d{1,5}")


def is_function(symbol: str) -> bool:
    """Whether this is a compiled Python function, and not its wrapper or Numba's C runtime."""
    return symbol.startswith("_ZN") and not symbol.startswith("_ZN7cpython")


def has_random_uid(symbol: str) -> bool:
    """Whether its uid is too large to come from Numba's counter, or to be drawn twice by chance."""
    return bool(_RANDOM_UID.search(symbol))


def steady(text: str) -> str:
    """The text without the uids and addresses that differ from one process to the next."""
    return _ADDRESS.sub("", _UID.sub("", text))


def python_name(symbol: str) -> str:
    parts, at = [], len("_ZN")
    while length := _LENGTH.match(symbol, at):
        at = length.end() + int(length[0])
        parts.append(re.sub(r"^_3c(\w+)_3e$", r"<\1>", symbol[length.end() : at]))
    return ".".join(parts) or symbol
