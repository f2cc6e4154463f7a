"""Tells whether an index's key is for other captured values than its entry was compiled with.

A key holds only a hash of the values, and an entry shows only those that its code used, as text.
So a hash that does not match proves nothing. One that matches other values does.
"""

import hashlib
import pickle
from collections.abc import Iterator

from homonym.audit.records import CacheEntry

Values = tuple[float, ...]

_SMALL = (True, False, *range(-256, 1025))
_MOST_SEARCHED = 4


def captured(entry: CacheEntry | None) -> Values:
    return tuple(_number(text) for _, text in entry.captures) if entry else ()


def closure_hash(values: Values) -> str:
    return hashlib.sha256(pickle.dumps(values, protocol=4)).hexdigest()


def other_values(values: Values, key: str, seen: dict[str, Values]) -> Values:
    """The values that `key` is for, if they are not `values` and can be found.

    `seen` has the values of the other entries, by hash.
    """
    if not values or closure_hash(values) == key:
        return ()
    found = seen.get(key) or next((v for v in _neighbours(values) if closure_hash(v) == key), ())
    return found if len(found) == len(values) else ()


def _neighbours(values: Values) -> Iterator[Values]:
    for place in range(min(len(values), _MOST_SEARCHED)):
        yield from ((*values[:place], other, *values[place + 1 :]) for other in _SMALL)


def _number(text: str) -> float:
    if text in ("True", "False"):
        return text == "True"
    return float(text) if "." in text else int(text)
