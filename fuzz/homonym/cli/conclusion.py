"""The end of a command: what is printed, which findings count, and the exit status."""

import json
from pathlib import Path

from homonym.campaign.summary import Listed, Summary
from homonym.cli.printout import Printout
from homonym.cli.shared import note
from homonym.corpus.baseline import Excuses
from homonym.errors import BadInput
from homonym.run.toolchain import Limits, Toolchain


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
        self._toolchain, self._limits = toolchain, limits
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
            Printout(summary, self._toolchain, self._limits, self._excuse).show()
        if self._write_baseline and not self._checked_all(summary):
            note(f"{self._write_baseline} was not written, since not everything was checked")
        elif self._write_baseline:
            self._excuses.write(self._write_baseline, [i.finding.id for i in summary.findings])
        return self._status(summary)

    def _status(self, summary: Summary) -> int:
        counts = any(not (i.expected or self._excuse(i)) for i in summary.findings)
        if counts and not self._exit_zero:
            return 1
        return 0 if self._checked_all(summary) else 3

    def _excuse(self, item: Listed) -> str:
        return self._excuses.of(item.finding.id, item.finding.aliases)

    def _checked_all(self, summary: Summary) -> bool:
        """A suspect that has been blamed on an excused cause could not count once confirmed."""
        return summary.is_sound and summary.is_complete(self._excuses.of)
