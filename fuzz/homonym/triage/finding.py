"""A finding: a confirmed failure, as it is shown and as a folder."""

import re
import textwrap
from pathlib import Path

import msgspec

from homonym.case import files
from homonym.case.model import Case
from homonym_corpus.catalogue import Entry, catalogue
from homonym_oracles.verdict import ORACLES, Kind

_SHORT_OF_A_GPU = ("lowered", "compiled", "graph")
_SEEN = re.compile(
    r"^Seen with \S+ (?P<version>\S+) .*\nHomonym calls this cause `(?P<cause>[\w-]{1,100})`",
    re.MULTILINE | re.ASCII,
)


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
        label = (
            f"{self.entry.known} ({self.entry.status})" if self.entry else "not in the catalogue"
        )
        depth = "" if self.depth == "full" else f" at depth {self.depth}"
        return f"{self.kind} in {self.case.target} {self.version}{depth}: {label}"

    def facts(self) -> list[tuple[str, str]]:
        cause = self.title + (f"; the remedy {self.remedy} cures it" if self.remedy else "")
        facts = [
            ("expected", self.expected),
            ("got", self.actual),
            ("one name", self.shared_name),
            ("history", self.history),
            ("cause", cause),
            ("elsewhere", "; ".join(f"{name} {how}" for name, how in self.elsewhere.items())),
            ("caveat", "no GPU has confirmed this" * (self.depth in _SHORT_OF_A_GPU)),
            ("needs", ", ".join(f"the remedy {remedy}" for remedy in self.case.remedies)),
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
        """Whatever came from a case or a compiler is in an indented block, where it stays text."""
        parts = [
            f"# {self.title}",
            f"Seen with {self.case.target} {self.version} on Python {self.python}, "
            f"at depth {self.depth}.\nHomonym calls this cause `{self.id}`.",
            _block("\n".join(f"{label:9} {text}" for label, text in self.facts())),
            "## Reproducer",
            f"It failed {self.failed_reruns} of {self.reruns} runs in a new interpreter."
            + " It is not fully minimized." * (not self.minimized),
            _block(self.reproducer),
            "Its output:",
            _block(self.output.strip() or "(none)"),
        ]
        if entry := self.entry:
            notes = [f"Status: {entry.status}.", entry.report, entry.note]
            notes += [f"Workaround: {entry.workaround}"] * bool(entry.workaround)
            parts += ["## What is known", "\n\n".join(filter(None, notes))]
        return "\n\n".join(parts) + "\n"


def recorded(folder: Path) -> tuple[str, str] | None:
    """The cause and the compiler's version, if `folder` has the report of a finding."""
    try:
        with (folder / "report.md").open(encoding="utf-8", errors="replace") as report:
            match = _SEEN.search(report.read(4096))
    except OSError:
        return None
    return (match["cause"], match["version"]) if match else None


def one_line(text: str, width: int = 300) -> str:
    """Short, and free of anything that a terminal would act on."""
    words = " ".join(text.split())
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in words)
    return plain if len(plain) <= width else f"{plain[: width - 3]}..."


def _block(text: str) -> str:
    return textwrap.indent(text.rstrip(), "    ")
