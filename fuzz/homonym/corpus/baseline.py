"""Which findings count against a run, and the baseline file that excuses some."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from homonym.case.files import read_document, write_document
from homonym.errors import BadInput
from homonym_corpus.catalogue import catalogue

FORMAT = 1


class _Baseline(msgspec.Struct, forbid_unknown_fields=True):
    causes: list[str]


class Excuses:
    def __init__(self, baseline: Path | None, allow_known: bool) -> None:
        self._causes = read_document(baseline, _Baseline, FORMAT).causes if baseline else []
        self._allow_known = allow_known

    def of(self, cause: str, aliases: Iterable[str] = ()) -> str:
        """Why a cause does not count, if it does not. A baseline may have it by an earlier id."""
        entry = catalogue().get(cause)
        if entry and entry.status == "documented":
            return "documented"
        if {cause, *aliases}.intersection(self._causes):
            return "in the baseline"
        return "known" if entry and self._allow_known else ""

    def write(self, path: Path, more: list[str]) -> None:
        try:
            write_document(path, _Baseline(sorted({*self._causes, *more})), FORMAT)
        except OSError as error:
            raise BadInput(f"--write-baseline {path}: {error.strerror}") from None
