"""A finding: a confirmed failure, as it is shown and as a folder."""

from pathlib import Path

import msgspec

from homonym.case.model import Case
from homonym.programs.files import save
from homonym.programs.user import format_1, places
from homonym.targets.switches import NO_JIT, Guilt
from homonym.triage import folder, writeup
from homonym.triage.identity import Identity, patch_id, patch_of
from homonym.triage.issue import Issue
from homonym.triage.rate import Rate
from homonym_corpus.catalogue import Entry, catalogue
from homonym_oracles.verdict import ORACLES, Kind


class Finding(msgspec.Struct, frozen=True):
    id: str
    kind: Kind
    case: Case
    title: str
    patch: str | None = msgspec.field(name="remedy")  # The one that cures it.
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
    place: str | None = None  # As its signature has it.
    is_searched: bool = False  # Whether its guilty pass has been looked for.
    rate: Rate = Rate()

    @property
    def guilty(self) -> tuple[str, ...]:
        return self.guilt.names

    @property
    def identity(self) -> Identity:
        guilt = self.guilt if self.is_searched else None
        return Identity.of(self.case, self.kind, self.place, guilt, self.actual)

    @property
    def aliases(self) -> set[str]:
        """The ids that it has in a release that knows less: no label, no patch, no guilty pass."""
        found = {self.identity.id, Identity.of(self.case, self.kind, None, None).id}
        if patch := patch_of(self.target, self.id):
            found.add(patch_id(self.target, patch))
        if self.case.workload and self.case.workload.kind == "library":
            needs_cache = patch not in (None, NO_JIT)
            found.add(format_1.earlier_id(self.case, self.kind, self.step, needs_cache))
        return found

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

    def write(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        save(self.case, path / folder.CASE)
        if self.found:
            save(self.found, path / folder.FOUND)
        else:
            (path / folder.FOUND).unlink(missing_ok=True)
        texts = {"repro.py": self.reproducer, **self.attachments, "report.md": writeup.report(self)}
        about = folder.About(
            self.id,
            self.version,
            self.target,
            self.kind,
            self.title,
            self.guilty,
            self.failure_rate,
            self.rate,
            self.case.workload and places.place_of(self.case.workload),
        )
        folder.write(path, about, texts)
