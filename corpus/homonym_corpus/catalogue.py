"""Labels for the causes that are already known, and the data by which each is recognized."""

import functools
import tomllib
from importlib import resources
from pathlib import Path
from typing import Literal

import msgspec

# `disputed`: upstream doubts that it is a bug. `invalid`: it takes input that is not supported.
Status = Literal["open", "fixed", "unreported", "documented", "disputed", "invalid"]


class Way(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A failure that no patch cures. The fields are as in `Entry`."""

    kinds: tuple[str, ...] = ()
    signs: str = ""
    place: str | None = None
    needs: tuple[str, ...] = ()
    guilty: tuple[str, ...] = ()


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A failure has this cause if `patch` cures it, and it fits all else that is given."""

    known: str
    status: Status
    title: str = ""
    targets: tuple[str, ...] = ()
    """Those that can meet it. By default, the one that its file is named for."""
    patch: str = ""
    kinds: tuple[str, ...] = ()
    signs: str = ""
    """Of its signature, with spaces between them."""
    place: str | None = None
    """Of its signature."""
    needs: tuple[str, ...] = ()
    """For a cause with no patch: the features that are left after reduction."""
    also: tuple[Way, ...] = ()
    """Other ways in which it shows."""
    guilty: tuple[str, ...] = ()
    """They are tried first. Beside `needs`, turning them off has to cure it."""
    in_no_pass: bool = False
    """It lies in caching, naming or dispatch, so a search of the passes would be wasted."""
    report: str = ""
    note: str = ""
    workaround: str = ""
    since: str = ""
    """The oldest version on which it is known to fail, as the target describes its version."""
    until: str = ""
    """The oldest later version that is known not to fail."""
    depths: tuple[str, ...] = ()
    """The depths of the toolchains on which it is known to show, if not all."""
    python: str = ""
    """The oldest Python on which it shows, if not all."""

    def ways(self, patch: str) -> tuple[Way, ...]:
        """How it shows, if this patch cures it, or with an empty name if none does."""
        first = Way(self.kinds, self.signs, self.place, self.needs, self.guilty)
        own = (first,) if patch == self.patch else ()
        return own if patch else (*own, *self.also)


@functools.cache
def catalogue() -> dict[str, Entry]:
    """By cause id. A file in `causes/` is named for its target. The generator never reads them."""
    causes: dict[str, object] = {}
    for file in resources.files(__package__).joinpath("causes").iterdir():
        own = {"targets": [file.name.partition(".")[0]]}
        entries = tomllib.loads(file.read_text(encoding="utf-8"))
        causes |= {id_: own | entry for id_, entry in entries.items()}
    return msgspec.convert(causes, dict[str, Entry])


def case_file(cause: str) -> Path:
    """The minimized case of a cause in the catalogue."""
    return Path(str(resources.files(__package__))) / "cases" / "failing" / f"{cause}.json"
