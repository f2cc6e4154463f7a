"""`homonym audit`."""

import json
import os
from pathlib import Path

from rich.console import Console
from rich.text import Text

from homonym.audit import report, run
from homonym.errors import BadInput, CannotCheck


def audit(folders: list[Path], as_json: bool, exit_zero: bool) -> int:
    for folder in folders:
        if not os.path.isdir(folder):
            raise BadInput(f"{folder} is not a folder")
    try:
        outcome = run.audit(folders)
    except KeyboardInterrupt:
        raise CannotCheck("interrupted; nothing was concluded") from None
    if as_json:
        print(json.dumps(report.as_json(outcome, sum(os.times()[:4])), indent=2))
    else:
        console = Console(soft_wrap=True, highlight=False)
        titles = tuple({finding.problem.title for finding in outcome.findings})
        for line in report.as_text(outcome):
            shown = line.encode(console.encoding, "backslashreplace").decode(console.encoding)
            console.print(Text(shown, "bold red" if line.startswith(titles) else ""))
    if outcome.findings and not exit_zero:
        return 1
    return 0 if outcome.checked_something else 3
