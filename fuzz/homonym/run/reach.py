"""How much of a compiler some runs have reached: lines of source, passes or patterns."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

Lines = dict[str, str]  # As the event `Reached` has them.
_LEAST_FILES = 10


class Share(NamedTuple):
    reached: int
    total: int

    def __str__(self) -> str:
        return f"{self.reached / self.total:.0%} ({self.reached:,} of {self.total:,} lines)"


def union(many: Iterable[Mapping[str, str]]) -> Lines:
    bits: dict[str, int] = {}
    for lines in many:
        for file, text in lines.items():
            bits[file] = bits.get(file, 0) | int(text, 16)
    return {file: f"{number:x}" for file, number in bits.items()}


class Reach:
    """A pass or a pattern is a file of one line. Some passes run only for some programs."""

    def __init__(self, lines: Lines, totals: Mapping[str, int], unit: str = "lines") -> None:
        self.unit = unit
        if unit != "lines":
            totals = dict.fromkeys([*totals, *lines], 1)
        self.files = {
            file: Share(int(lines.get(file, "0"), 16).bit_count(), total)
            for file, total in totals.items()
        }

    def __str__(self) -> str:
        reached, total = self.share()
        if self.unit == "lines":
            return f"covered {self.share()} of its source"
        return f"{reached} of {total} {self.unit} changed a module"

    def names(self, reached: bool) -> list[str]:
        return sorted(name for name, share in self.files.items() if bool(share.reached) == reached)

    def share(self, folder: str = "") -> Share:
        shares = [share for file, share in self.files.items() if file.startswith(folder)]
        return Share(sum(s.reached for s in shares), sum(s.total for s in shares))

    @property
    def folders(self) -> dict[str, Share]:
        names = dict.fromkeys(file.partition("/")[0] for file in self.files)
        return {name: self.share(f"{name}/") for name in names}

    @property
    def least(self) -> dict[str, Share]:
        """The files with the most lines that have not run."""
        ranked = sorted(self.files.items(), key=lambda item: item[1].reached - item[1].total)
        return dict(ranked[:_LEAST_FILES])
