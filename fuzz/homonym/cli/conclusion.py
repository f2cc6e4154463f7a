"""The end of a command: what is printed, which findings count, and the exit status."""

import json
import shlex
from pathlib import Path

from rich.console import Console
from rich.text import Text

from homonym.campaign.summary import Listed, Summary
from homonym.cli.shared import note
from homonym.corpus.baseline import Excuses
from homonym.errors import BadInput
from homonym.run.toolchain import Limits, Toolchain
from homonym.text import one_line, printable


class Conclusion:
    """Made before the work starts, so that a bad option costs no run."""

    def __init__(
        self,
        toolchain: Toolchain,
        limits: Limits,
        as_json: bool,
        baseline: Path | None = None,
        write_baseline: Path | None = None,
        allow_known: bool = False,
        exit_zero: bool = False,
    ) -> None:
        self._flags = (*toolchain.flags, *limits.flags)
        self._as_json, self._write_baseline = as_json, write_baseline
        self._excuses, self._exit_zero = Excuses(baseline, allow_known), exit_zero
        if write_baseline and (write_baseline.is_dir() or not write_baseline.parent.is_dir()):
            raise BadInput(f"--write-baseline {write_baseline}: not a file in an existing folder")

    def conclude(self, summary: Summary) -> int:
        for error in summary.errors:
            note(f"harness error: {error[-500:]}")
        if self._as_json:
            print(json.dumps(summary.as_json(), indent=2))
        else:
            self._print(summary)
        if self._write_baseline and (summary.interrupted or not summary.is_sound):
            note(f"{self._write_baseline} was not written, since not everything was checked")
        elif self._write_baseline:
            self._excuses.write(self._write_baseline, [i.finding.id for i in summary.findings])
        return self._status(summary)

    def _status(self, summary: Summary) -> int:
        if all(item.expected or self._excuses.of(item.finding.id) for item in summary.findings):
            return 0 if summary.is_sound and summary.is_complete else 3
        if not self._exit_zero:
            return 1
        return 0 if summary.is_sound and not summary.interrupted else 3

    def _print(self, summary: Summary) -> None:
        console = Console(soft_wrap=True, highlight=False)
        for item in (item for item in summary.findings if not item.expected):
            console.print()
            console.print(self._listing(item, summary))
        console.print()
        for line in _totals(summary):
            console.print(Text(printable(line)))

    def _listing(self, item: Listed, summary: Summary) -> Text:
        finding, excuse = item.finding, self._excuses.of(item.finding.id)
        text = Text()
        text.append(one_line(finding.headline), "bold" if excuse else "bold red")
        remarks = [f"seen {item.occurrences} times"] * (item.occurrences > 1)
        remarks += ["not counted"] * bool(excuse)
        text.append("".join(f", {remark}" for remark in remarks))
        flags = (*summary.rerun_flags, *self._flags)
        replay = shlex.join(["homonym", "replay", str(item.path), *flags])
        for label, fact in [*finding.facts(), ("rerun", replay)]:
            text.append(f"\n  {label:9} ", "dim")
            text.append(fact)
        if summary.out and not item.path.exists():
            text.append("\n  Its folder could not be written. A resume writes it.")
        elif (item.path / "repro.py").is_file():
            state = ", not yet minimized" * bool(summary.out and not finding.minimized)
            lines = len((item.path / "repro.py").read_bytes().splitlines())
            text.append(f"\n  {'script':9} ", "dim")
            text.append(f"{item.path / 'repro.py'} ({lines} lines{state})")
        return text


def _totals(summary: Summary) -> list[str]:
    lines = []
    for name, totals in summary.targets.items():
        found = totals.description
        counts = ", ".join(
            f"{n} {what.replace('_', ' ')}" for what, n in sorted(totals.counts.items()) if n
        )
        lines.append(
            f"{name} {found.version} at depth {found.depth}: "
            f"{totals.cases} cases; {counts or 'nothing checked'}"
        )
        lines += [f"{name}: {n} cases skipped: {why}" for why, n in totals.skipped.items()]
    doubts = {
        "cases were refused as unsupported": summary.total("unsupported"),
        "harness errors": summary.harness_errors,
        "suspects failed in a warm fork but not in a new interpreter": summary.unconfirmed,
        "suspects still wait for triage": summary.waiting,
        "cases were cut short by the end of the run": summary.unfinished,
    }
    lines += [f"{count} {what}" for what, count in doubts.items() if count]
    lines += summary.remarks
    lines += [f"Not checked: {what}" for what in summary.unchecked]
    count = sum(not item.expected for item in summary.findings)
    noun = "new finding" if count < len(summary.findings) else "finding"
    ending = f"{count or 'No'} {noun}{'s' * (count != 1)} in {summary.cpu_seconds:.0f} CPU-seconds."
    ending += " Interrupted." * summary.interrupted
    if summary.out:
        ending += f" To go on, pass --out {shlex.quote(str(summary.out))}"
    return [*lines, ending]
