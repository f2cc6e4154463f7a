"""Telling a full disk, or a bad path, from the failures that it causes."""

import errno
import shutil
import tempfile
from pathlib import Path

from homonym.errors import BadInput, Fatal, HomonymError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_LEAST_FREE_BYTES = 32 << 20


def unwritable(place: str, error: OSError) -> HomonymError:
    """A full disk is no mistake of the user's."""
    return (Fatal if error.errno in NO_ROOM else BadInput)(f"{place}: {error.strerror}")


def require_utf8(path: str) -> None:
    """Compilers put paths into what they compile, and fail on one that is not text."""
    try:
        path.encode()
    except UnicodeEncodeError:
        raise BadInput(f"{path}: compilers cannot use a path that is not UTF-8") from None


def is_full(folder: Path) -> bool:
    try:
        return shutil.disk_usage(folder).free < _LEAST_FREE_BYTES
    except OSError:  # The folder is gone, which its user will find out and say.
        return False


def require_room(scratch: Path) -> None:
    """A compiler that cannot write fails in many ways, and none of them is its fault."""
    if is_full(scratch):
        raise Fatal(f"the disk of {tempfile.gettempdir()} is full: free some, or set TMPDIR")
