"""A finding: a confirmed failure, as it is shown and as a folder."""

import re
from pathlib import Path
from typing import Protocol

import msgspec

from homonym.case import files
from homonym.case.model import Case
from homonym.targets.switches import Guilt
from homonym.triage import writeup
from homonym.triage.issue import Issue
from homonym_corpus.catalogue import Entry, catalogue
from homonym_oracles.verdict import ORACLES, Kind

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
    guilt: Guilt = Guilt()
    failure_rate: float = 1.0  # The share of tries that fail: of calls, or else of whole runs.
    issue: Issue | None = None  # Only the small case of a cause gets one.
    found: Case | None = None  # The generated case, where `case` is the catalogue's.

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
        return writeup.headline(self)

    def facts(self) -> list[tuple[str, str]]:
        return writeup.facts(self)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        files.save(self.case, folder / "case.json")
        files.write_whole(folder / "repro.py", self.reproducer)
        for name, text in self.attachments.items():
            files.write_whole(folder / name, text)
        files.write_whole(folder / "report.md", writeup.report(self))


def recorded(folder: Path) -> tuple[str, str] | None:
    """The cause and the compiler's version, if `folder` has the report of a finding."""
    try:
        with (folder / "report.md").open(encoding="utf-8", errors="replace") as report:
            match = _SEEN.search(report.read(4096))
    except OSError:
        return None
    return (match["cause"], match["version"]) if match else None
