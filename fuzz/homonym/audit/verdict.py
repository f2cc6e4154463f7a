"""The audit of what a pytest run has used. As a program, it is for a run that has died."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from homonym.audit import report, run
from homonym.audit.journal import Use
from homonym.errors import CannotCheck
from homonym.text import printable

HEADING = "Homonym's audit of the Numba cache"


@dataclass(frozen=True)
class Advice:
    lines: list[str]
    failure: str = ""
    could_check: bool = True

    @property
    def last_line(self) -> str:
        return f"FAILED --homonym-audit: {self.failure}" if self.failure else ""


def concluded(journals: Path, started: float) -> Advice:
    use, lines = Use.read(sorted(journals.iterdir()), started), []
    folders = sorted(filter(os.path.isdir, use.folders))
    if gone := len(use.folders) - len(folders):
        lines.append(f"Cache folders that were gone by the end of the run: {gone}.")
    try:
        outcome = run.audit(folders, descend=False)
    except CannotCheck as error:
        return Advice(lines, printable(str(error)), could_check=False)
    if not outcome.folders and not outcome.unreadable:
        return Advice([*lines, "Nothing was checked: this run left no Numba cache that it used."])
    lines += [printable(f"Audited {folder}") for folder in folders]
    lines += [*([""] if outcome.findings else []), *report.as_text(outcome, use.writer)]
    if outcome.findings:
        return Advice(lines, "the Numba cache that this run used is not safe to load")
    if outcome.unreadable and not outcome.checked_something:
        return Advice(lines, "no entry of the Numba cache could be checked", could_check=False)
    return Advice(lines)


if __name__ == "__main__":
    conclusion = concluded(Path(sys.argv[2]), float(sys.argv[1]))
    print(f"\n{HEADING}, after pytest died:", *conclusion.lines, conclusion.last_line, sep="\n")
