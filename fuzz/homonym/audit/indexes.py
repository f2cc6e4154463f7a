"""Checks that the indexes of one folder lead to the entries that they promise."""

import contextlib
import pickle
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from homonym.audit import findings
from homonym.audit.closures import Values, captured, closure_hash, other_values
from homonym.audit.files import Damaged, contents
from homonym.audit.findings import Defect
from homonym.audit.folder import PYTHON_INDEX, WRAPPER, Indexed
from homonym.audit.symbols import python_name, steady


def broken_rows(rows: list[Indexed]) -> Iterator[Defect]:
    qualnames = {row.function.name.partition(".")[2] for row in rows}
    seen = {closure_hash(values): values for row in rows if (values := captured(row.entry))}
    for row in rows:
        name, files = row.function.name, [row.function.path, row.path]
        if row.is_missing:
            call = "" if row.slot.arguments is None else f" for ({row.slot.arguments})"
            yield Defect(findings.MISSING_ENTRY, name, f"there is no entry{call}", files)
        elif message := _foreign(row, qualnames, seen):
            yield Defect(findings.FOREIGN_ENTRY, name, message, files)
        elif row.is_outdated:
            message = "the index is stamped with the present source, and the entry holds another"
            yield Defect(findings.OUTDATED_ENTRY, name, message, files)


def _foreign(row: Indexed, qualnames: set[str], seen: dict[str, Values]) -> str:
    entry, wanted = row.entry, row.slot.arguments
    if not entry or not entry.symbol:
        return ""
    # A function can be renamed after its index is named, so a strange name alone proves nothing.
    qualname = entry.qualname.replace("<", "").replace(">", "")
    if qualname in qualnames and f".{qualname}-" not in row.function.path.name:
        return f"the entry is that of {entry.module}.{entry.qualname}"
    if None not in (wanted, entry.arguments) and wanted != entry.arguments:
        return f"the index says ({wanted}), and the entry takes ({entry.arguments})"
    if keyed := other_values(captured(entry), row.slot.closure, seen):
        says = ", ".join(
            f"{name}={value}" for (name, _), value in zip(entry.captures, keyed, strict=True)
        )
        holds = ", ".join(map("=".join, entry.captures))
        return f"the index says {says}, and the entry captured {holds}"
    return ""


def cut_short(folder: Path, rows: list[Indexed], unreadable: dict[Path, str]) -> Iterator[Defect]:
    """Of the files that Numba would read: every index, and the entries that those name."""
    used = {row.path for row in rows}
    for path in unreadable:
        if path.parent == folder and (PYTHON_INDEX.search(path.name) or path in used):
            with contextlib.suppress(Damaged):
                data = contents(path)
                if not data or (data.startswith(pickle.PROTO) and not data.endswith(pickle.STOP)):
                    name = path.name.removeprefix(WRAPPER).partition("-")[0]
                    yield Defect(findings.CUT_SHORT, name, f"it has {len(data)} bytes", [path])


def lone_wrappers(rows: list[Indexed], unreadable: dict[Path, str]) -> Iterator[Defect]:
    by_index = defaultdict(list)
    for row in rows:
        by_index[row.function.path].append(row)
    for row in rows:
        if not row.entry or not (symbol := row.entry.kernel):
            continue
        index = row.path.with_name(row.function.path.name.removeprefix(WRAPPER))
        if index == row.function.path or index in unreadable:
            continue
        if any(not kernel.function.is_coeval(row.function) for kernel in by_index[index][:1]):
            continue  # One of the two is obsolete, and nothing here says which.
        kernels = [kernel for kernel in by_index[index] if kernel.slot.cpu == row.slot.cpu]
        # Each spelling of a signature has its own kernel entry, and all share the one wrapper.
        strangers = [
            kernel.path
            for kernel in kernels
            if kernel.entry
            and kernel.slot.closure == row.slot.closure
            and kernel.entry.symbol != symbol
            and steady(kernel.entry.symbol) == steady(symbol)
        ]
        if strangers:
            message = "the wrapper was made for a kernel with another uid"
        elif any(k.entry.symbol == symbol if k.entry else not k.is_missing for k in kernels):
            continue  # It is there, or may be in an entry that could not be read.
        else:
            message = "no entry holds the kernel that the wrapper was made for"
        files = [row.path, *strangers]
        yield Defect(findings.LONE_WRAPPER, python_name(symbol), message, files, symbol)
