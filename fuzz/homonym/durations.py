"""Lengths of time, as users write them."""

import re

from homonym.errors import BadInput


def duration(text: str) -> float:
    """In seconds."""
    match = re.fullmatch(r"(\d+\.?\d*)\s*([smh]?)", text.strip().lower())
    if not match or not float(match[1]):
        raise BadInput(f"{text!r} is not a duration such as 90s, 10m or 8h")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)
