"""A library's finding: confirming it in cold interpreters, showing it, and writing its folder."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import msgspec

from homonym.case.files import write_whole
from homonym.library import history
from homonym.library.alone import Alone, Unusable, unsteady
from homonym.library.blame import Suspect
from homonym.library.execute import Library
from homonym.library.reproducer import reproducer
from homonym.run.cold import run_cold
from homonym.run.runner import Runner
from homonym.text import block, labelled, one_line
from homonym.triage.confirm import Unconfirmed
from homonym.triage.writeup import markdown, standing
from homonym_corpus.catalogue import Entry, catalogue
from homonym_oracles.verdict import ORACLES, Kind

_RERUNS = 3
_COLD_FACTOR = 3  # A step that is merely slow is no hang.
_DOUBTFUL_PROCESSES = 8
_QUOTED_LINES = 200


class Finding(msgspec.Struct, frozen=True):
    suspect: Suspect
    version: str
    python: str
    depth: str
    reproducer: str
    output: str  # What the reproducer printed.
    failed_reruns: int
    reruns: int
    minimize_runs: int = 0
    minimized: bool = False

    @property
    def id(self) -> str:
        return self.suspect.id

    @property
    def target(self) -> str:
        return Library.name

    @property
    def kind(self) -> Kind:
        return self.suspect.verdict.kind

    @property
    def oracle(self) -> str:
        return ORACLES[self.kind]

    @property
    def expected(self) -> str:
        return self.suspect.verdict.expected

    @property
    def actual(self) -> str:
        return self.suspect.verdict.actual

    @property
    def entry(self) -> Entry | None:
        return catalogue().get(self.id)

    @property
    def headline(self) -> str:
        case = self.suspect.case
        place = "loading the library" if case is None else f"case {case!r}"
        return f"{self.kind} in {place} on {self.target} {self.version}: {standing(self.entry)}"

    def facts(self) -> list[tuple[str, str]]:
        suspect = self.suspect
        cure = f"the remedy {suspect.remedy} cures it"
        otherwise = "it stays with the cache off, so look for state that the cases share"
        facts = [
            ("expected", self.expected),
            ("got", self.actual),
            ("one name", suspect.shared_name),
            ("history", history.in_words(suspect.history)),
            ("cause", f"{suspect.title}; {cure if suspect.remedy else otherwise}"),
            ("to do", self.entry.workaround if self.entry else ""),
        ]
        return [(label, one_line(text)) for label, text in facts if text]

    def write(self, folder: Path, library_source: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        history.save(self.suspect.history, folder / "case.json")
        write_whole(folder / "repro.py", self.reproducer)
        write_whole(folder / "report.md", self._report(library_source))

    def _report(self, library_source: str) -> str:
        opening = [
            f"# {self.suspect.title}",
            f"Seen with {self.target} {self.version} on Python {self.python}. "
            "What is expected of a case is what it does alone, on an empty cache.",
            block(labelled([("case", one_line(self.headline)), *self.facts()])),
        ]
        short = len(library_source.splitlines()) <= _QUOTED_LINES
        quoted = ["The library file that it reads:", block(library_source)] if short else []
        return markdown(self, opening, quoted)


def confirm(
    runner: Runner, library: Library, suspect: Suspect, alone: Mapping[str, Alone], thorough: bool
) -> Finding | Unconfirmed | Unusable:
    """Rerun until the reproducer fails; if `thorough`, go on, to learn how often it does."""
    limits = dataclasses.replace(runner.limits, seconds=_COLD_FACTOR * runner.limits.seconds)
    script = reproducer(library, suspect, runner.toolchain.preload, limits)
    seconds = (5 + len(history.steps(suspect.history))) * limits.seconds + 60
    runs = []
    for _ in range(1 if suspect.verdict.kind == "hang" else _RERUNS):
        runs.append(run_cold(runner, library, script, seconds))
        if runs[-1].status == 1 and not thorough:
            break
    failed = [run for run in runs if run.status == 1]
    if len(failed) < len(runs) and (case := suspect.case) is not None:
        unusable = unsteady(runner, library, case, alone[case].answer, _DOUBTFUL_PROCESSES)
        if unusable:
            return unusable
    if not failed:
        return Unconfirmed([run.status for run in runs], runs[-1].output, script)
    found = runner.describe(library)
    return Finding(
        suspect,
        found.version,
        found.python,
        found.depth,
        script,
        failed[0].output,
        len(failed),
        len(runs),
    )
