"""A library's finding: confirming it in cold interpreters, showing it, and writing its folder."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import msgspec

from homonym.library import history
from homonym.library.alone import Alone, Unusable, unsteady
from homonym.library.blame import Suspect
from homonym.library.execute import Library
from homonym.library.reproducer import reproducer, title
from homonym.run.cold import run_cold
from homonym.run.runner import Runner
from homonym.text import code, command_line, fenced, one_line, prose
from homonym.triage import folder
from homonym.triage.confirm import Unconfirmed
from homonym.triage.glance import standing
from homonym.triage.issue import versions
from homonym.triage.messages import gist
from homonym.triage.writeup import MOST_LINES, item, known
from homonym_corpus.catalogue import Entry, catalogue
from homonym_oracles.verdict import ORACLES, Kind

_RERUNS = 3
_COLD_FACTOR = 3  # A step that is merely slow is no hang.
_DOUBTFUL_PROCESSES = 8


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
    packages: tuple[str, ...] = ()  # Besides Numba, each with its version.
    file: str = "library.py"  # The name of the library file.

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
    def guilty(self) -> tuple[str, ...]:
        return ()

    @property
    def failure_rate(self) -> float:
        return self.failed_reruns / self.reruns

    @property
    def aliases(self) -> set[str]:
        """The id that it has in a release that does not know its cause."""
        return {msgspec.structs.replace(self.suspect, cause=None).id}

    @property
    def entry(self) -> Entry | None:
        return catalogue().get(self.id)

    @property
    def headline(self) -> str:
        case = self.suspect.case
        place = "loading the library" if case is None else f"case {case!r}"
        status = standing(self.entry, self.version)
        return f"{self.kind} in {place} on {self.target} {self.version}: {status}"

    def facts(self) -> list[tuple[str, str]]:
        suspect = self.suspect
        facts = [
            ("cause", title(suspect)),
            ("expected", self.expected if self.oracle != "outcome" else ""),
            ("got", self._actual),
            ("how often", self._how_often if self.failed_reruns < self.reruns else ""),
            ("one name", suspect.shared_name),
            ("history", history.in_words(suspect.history)),
            ("to do", self.entry.workaround if self.entry else self._advice),
        ]
        return [(label, one_line(text)) for label, text in facts if text]

    def write(self, path: Path, library_source: str) -> None:
        path.mkdir(parents=True, exist_ok=True)
        history.save(self.suspect.history, path / folder.CASE)
        about = folder.About(
            self.id,
            self.version,
            self.target,
            self.kind,
            title(self.suspect),
            (),
            self.failure_rate,
        )
        texts = {"repro.py": self.reproducer, "report.md": self._report(library_source)}
        folder.write(path, about, texts)

    @property
    def _actual(self) -> str:
        return gist(self.actual) if self.oracle == "outcome" else self.actual

    @property
    def _how_often(self) -> str:
        return f"failed {self.failed_reruns} of {self.reruns} runs in a new interpreter"

    @property
    def _advice(self) -> str:
        if self.suspect.remedy:
            return "Turn the disk cache off: it then works."
        return "It fails with the disk cache off too, so look for state that the cases share."

    def _report(self, library_source: str) -> str:
        suspect = self.suspect
        packages = [f"{self.target} {self.version}", *self.packages, f"Python {self.python}"]
        command = code(command_line(["python", "repro.py", self.file]))
        head = [f"# {prose(title(suspect))}", "", f"{prose(', '.join(packages))}.", ""]
        what = "Loading the file" if suspect.case is None else code(f"CASES[{suspect.case!r}]()")
        state = "" if self.minimized else " These steps are not fully minimized."
        tail = [
            item(
                "Steps", f"On one empty cache, {prose(history.in_words(suspect.history))}.{state}"
            ),
            item("Expected", code(self.expected) if self.oracle != "outcome" else "It runs."),
            item("Actual", code(self._actual)),
            item("How often", f"It {self._how_often}."),
            item("Control", f"{what} works in a process of its own, on an empty cache."),
        ]
        if suspect.shared_name:
            tail.append(item("Symbols", code(suspect.shared_name)))
        tail += known(self.entry, self.version) if self.entry else [item("Note", self._advice)]
        lead = f"Save this as {code(self.file)}, and run {command} (attached):"
        program = [lead, "", *fenced(library_source, "python"), ""]
        if len(head + program + tail) > MOST_LINES:
            program = [f"Run {command}. Both files are attached.", ""]
        return "\n".join([*head, *program, *tail, ""])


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
        packages=versions(runner.toolchain.python, library.packages),
        file=library.path.name,
    )
