"""Labels for the causes that are already known."""

import functools
import tomllib
from importlib import resources
from typing import Literal

import msgspec


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    known: str
    status: Literal["open", "fixed", "unreported", "documented"]
    report: str = ""
    note: str = ""
    workaround: str = ""
    since: str = ""
    """The oldest version on which it is known to fail, as the target describes its version."""
    until: str = ""
    """The oldest later version that is known not to fail."""
    depths: tuple[str, ...] = ()
    """The depths of the toolchains on which it is known to show, if not all."""


@functools.cache
def catalogue() -> dict[str, Entry]:
    """By cause id. `causes/` has one file a target. The generator never reads them."""
    causes: dict[str, object] = {}
    for file in resources.files(__package__).joinpath("causes").iterdir():
        causes |= tomllib.loads(file.read_text(encoding="utf-8"))
    return msgspec.convert(causes, dict[str, Entry])
