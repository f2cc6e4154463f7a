"""The `homonym` command's entry point, which turns errors into exit statuses."""

import os
import sys
import traceback

from homonym.cli.commands import app
from homonym.errors import BadInput, CannotCheck
from homonym.text import printable


def main() -> None:
    # The reference's matrices are small, and lanes are forked: BLAS threads would only cost.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="homonym")
    except (BadInput, CannotCheck) as error:
        print(*map(printable, f"homonym: {error}".split("\n")), sep="\n", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 3)
    except Exception:  # Python's own status for this is 1, which would read as a finding.
        traceback.print_exc()
        print("homonym: this is a fault of Homonym's own; nothing was concluded", file=sys.stderr)
        sys.exit(3)
