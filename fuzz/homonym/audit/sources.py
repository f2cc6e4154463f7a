"""The source files behind a cache, where they can be found. They are read, and never imported."""

import hashlib
import importlib.util
import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from homonym.audit.files import Damaged, contents
from homonym.audit.formats import code_lines
from homonym.audit.records import SourceLines, digest


def source_folder(cache: Path, excerpts: Iterable[SourceLines]) -> Path | None:
    """The folder whose functions Numba caches in `cache`. A library's own cache folder has none."""
    if cache.name == "__pycache__":
        return cache.parent
    for excerpt in excerpts:
        folder = os.path.dirname(os.path.abspath(excerpt.path))  # As Numba does.
        if cache.name.endswith(hashlib.sha1(folder.encode()).hexdigest()):
            return Path(folder)
    return None


class SourceFile:
    def __init__(self, path: Path) -> None:
        """Raises Damaged if the file is not on this machine, or is not Python."""
        data = contents(path)
        try:
            status = path.stat()
            self._lines = importlib.util.decode_source(data).split("\n")
        except (OSError, SyntaxError, ValueError, LookupError) as error:
            raise Damaged(str(error)) from None
        self.stamps = hashlib.sha256(data).hexdigest(), (status.st_mtime, status.st_size)

    def holds(self, excerpt: SourceLines) -> bool:
        rest = (self._lines[n] for n in range(excerpt.first_line - 1, len(self._lines)))
        lines = code_lines(piece for line in rest for piece in line.splitlines())
        return digest(list(itertools.islice(lines, excerpt.length))) == excerpt.digest
