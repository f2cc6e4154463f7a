"""An audit from start to end."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from homonym.audit.collisions import find_collisions
from homonym.audit.files import cache_folders
from homonym.audit.findings import Audited
from homonym.audit.folder import Indexed, read_folder
from homonym.audit.indexes import broken_rows, cut_short, lone_wrappers
from homonym.audit.reader import Reader


def audit(roots: Iterable[Path], descend: bool = True) -> Audited:
    outcome = Audited()
    loadable: dict[Path, Indexed] = {}
    with contextlib.closing(Reader()) as reader:
        for folder, names in cache_folders(roots, reader.problems.__setitem__, descend):
            rows, entries = read_folder(folder, names, reader)
            outcome.folders += 1
            outcome.entries += len(entries)
            outcome.findings += [*broken_rows(rows), *lone_wrappers(rows, reader.problems)]
            outcome.findings += cut_short(folder, rows, reader.problems)
            loadable |= {row.path: row for row in rows if row.entry}
        outcome.unused = outcome.entries - len(loadable)
        find_collisions(list(loadable.values()), reader, outcome)
    outcome.entries -= len(loadable.keys() & reader.problems)  # Those whose bodies were not read.
    outcome.unreadable = reader.problems
    return outcome
