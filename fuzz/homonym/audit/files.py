"""Finds and reads files in folders that may hold anything."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

INDEX, ENTRY = ".nbi", ".nbc"
LARGEST = 256 * 2**20


class Damaged(Exception):
    """Says why, in words."""


def contents(path: Path) -> bytes:
    """The bytes of a regular file. A FIFO or a device is not even opened."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Damaged("not a regular file")
        if status.st_size > LARGEST:
            raise Damaged(f"larger than {LARGEST >> 20} MiB")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(status.st_size) or b""
    except OSError as error:
        raise Damaged(error.strerror) from None


def cache_folders(
    roots: Iterable[Path], refused: Callable[[Path, str], None], descend: bool = True
) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with cache files, once, with their names.

    A link to a folder is read, as Numba would, but is not searched: it may lead anywhere.
    """
    listed: set[tuple[int, int]] = set()
    searched: set[tuple[int, int]] = set()
    pending = [(Path(os.path.abspath(root)), descend) for root in roots][::-1]
    while pending:
        folder, search = pending.pop()
        try:
            status = folder.stat()
            identity = status.st_dev, status.st_ino
            if identity in (searched if search else listed):
                continue
            with os.scandir(folder) as listing:
                children = sorted(listing, key=lambda child: child.name)
        except OSError as error:
            refused(folder, error.strerror or "cannot be listed")
            continue
        names = [child.name for child in children if child.name.endswith((INDEX, ENTRY))]
        if names and identity not in listed:
            yield folder, names
        listed.add(identity)
        if search:
            searched.add(identity)
            inner = filter(_is_folder, reversed(children))
            pending += [(Path(child.path), not child.is_symlink()) for child in inner]


def _is_folder(child: os.DirEntry[str]) -> bool:
    try:
        return child.is_dir()
    except OSError:  # A loop of links.
        return False
