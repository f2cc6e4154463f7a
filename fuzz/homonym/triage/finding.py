"""A finding: a confirmed failure, as it is shown and as a folder."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from homonym.case import files
from homonym.case.model import Case
from homonym.text import block, labelled, one_line
from homonym_corpus.catalogue import Entry, catalogue
from homonym_oracles.verdict import ORACLES, Kind

_SHORT_OF_A_GPU = ("lowered", "compiled", "graph")
_SEEN = re.compile(
    r"^Seen with \S+ (?P<version>\S+) .*\nHomonym calls this cause `(?P<cause>[\w-]{1,100})`",
    re.MULTILINE | re.ASCII,
)


class Reported(Protocol):
    """What is shown of a finding, whether of a generated case or of a user's library."""

    @property
    def id(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def oracle(self) -> str: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def entry(self) -> Entry | None: ...
    @property
    def depth(self) -> str: ...
    @property
    def expected(self) -> str: ...
    @property
    def actual(self) -> str: ...
    @property
    def reproducer(self) -> str: ...
    @property
    def output(self) -> str: ...
    @property
    def failed_reruns(self) -> int: ...
    @property
    def reruns(self) -> int: ...
    @property
    def minimized(self) -> bool: ...
    @property
    def minimize_runs(self) -> int: ...
    @property
    def headline(self) -> str: ...
    def facts(self) -> list[tuple[str, str]]: ...


class Finding(msgspec.Struct, frozen=True):
    id: str
    kind: Kind
    case: Case
    title: str
    remedy: str | None  # The one that cures it.
    expected: str
    actual: str
    shared_name: str  # The two functions that share a name, if any do.
    history: str
    version: str
    python: str
    depth: str
    step: int = 0  # At which it shows.
    reproducer: str = ""
    output: str = ""  # What the reproducer printed.
    failed_reruns: int = 0
    reruns: int = 0
    minimize_runs: int = 0
    minimized: bool = False
    elsewhere: dict[str, str] = {}  # How the case fares on other targets.
    attachments: dict[str, str] = {}

    @property
    def target(self) -> str:
        return self.case.target

    @property
    def oracle(self) -> str:
        return ORACLES[self.kind]

    @property
    def entry(self) -> Entry | None:
        return catalogue().get(self.id)

    @property
    def headline(self) -> str:
        depth = "" if self.depth == "full" else f" at depth {self.depth}"
        return f"{self.kind} in {self.case.target} {self.version}{depth}: {standing(self.entry)}"

    def facts(self) -> list[tuple[str, str]]:
        cause = self.title + (f"; the remedy {self.remedy} cures it" if self.remedy else "")
        remedies = ", ".join(f"the remedy {remedy}" for remedy in self.case.remedies)
        facts = [
            ("expected", self.expected),
            ("got", self.actual),
            ("one name", self.shared_name),
            ("history", self.history),
            ("cause", cause),
            ("elsewhere", "; ".join(f"{name} {how}" for name, how in self.elsewhere.items())),
            ("caveat", "this case has not run on a GPU" * (self.depth in _SHORT_OF_A_GPU)),
            ("needs" if self.minimized else "ran under", remedies),
        ]
        return [(label, one_line(text)) for label, text in facts if text]

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        files.save(self.case, folder / "case.json")
        files.write_whole(folder / "repro.py", self.reproducer)
        for name, text in self.attachments.items():
            files.write_whole(folder / name, text)
        files.write_whole(folder / "report.md", self._report())

    def _report(self) -> str:
        opening = [
            f"# {self.title}",
            f"Seen with {self.case.target} {self.version} on Python {self.python}, "
            f"at depth {self.depth}.\nHomonym calls this cause `{self.id}`.",
            block(labelled(self.facts())),
        ]
        return markdown(self, opening)


def standing(entry: Entry | None) -> str:
    return f"{entry.known} ({entry.status})" if entry else "not in the catalogue"


def markdown(finding: Reported, opening: Sequence[str], appendix: Sequence[str] = ()) -> str:
    """A report.md. Whatever came from a case or a compiler belongs in a block."""
    parts = [
        *opening,
        "## Reproducer",
        f"It failed {finding.failed_reruns} of {finding.reruns} runs in a new interpreter."
        + " It is not fully minimized." * (not finding.minimized),
        block(finding.reproducer),
        "Its output:",
        block(finding.output.strip() or "(none)"),
        *appendix,
    ]
    if entry := finding.entry:
        notes = [f"Status: {entry.status}.", entry.report, entry.note]
        notes += [f"Workaround: {entry.workaround}"] * bool(entry.workaround)
        parts += ["## What is known", *filter(None, notes)]
    return "\n\n".join(parts) + "\n"


def recorded(folder: Path) -> tuple[str, str] | None:
    """The cause and the compiler's version, if `folder` has the report of a finding."""
    try:
        with (folder / "report.md").open(encoding="utf-8", errors="replace") as report:
            match = _SEEN.search(report.read(4096))
    except OSError:
        return None
    return (match["cause"], match["version"]) if match else None
