"""Which lines of a compiler that is written in Python have run. It needs Python 3.12."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import CodeType
from typing import Any

_TOOL = 4  # One that Python leaves to others than debuggers, coverage tools and profilers.
_folders: list[str] = []
_lines: dict[str, int] = {}  # By file, with a bit for each line. A fork inherits them.


def start(folders: Sequence[str]) -> None:
    """Before the compiler is imported. Each folder is a dotted name, and each line costs once."""
    monitoring: Any = getattr(sys, "monitoring", None)
    spec = importlib.util.find_spec(folders[0].partition(".")[0]) if folders else None
    if not (monitoring and spec and spec.origin):
        return
    _folders.extend(os.path.join(Path(spec.origin).parents[1], *f.split("."), "") for f in folders)
    prefixes = tuple(_folders)

    def note(code: CodeType, line: int) -> object:
        if code.co_filename.startswith(prefixes):
            _lines[code.co_filename] = _lines.get(code.co_filename, 0) | 1 << line
        return monitoring.DISABLE

    monitoring.use_tool_id(_TOOL, "homonym")
    monitoring.register_callback(_TOOL, monitoring.events.LINE, note)
    monitoring.set_events(_TOOL, monitoring.events.LINE)


def reached() -> dict[str, str]:
    """By file, in hexadecimal."""
    return {_short(file): f"{bits:x}" for file, bits in _lines.items()}


def line_counts() -> dict[str, int]:
    """How many lines with code each file has. Empty if none are being watched."""
    files = (str(file) for folder in _folders for file in sorted(Path(folder).rglob("*.py")))
    codes = ((file, importlib.machinery.SourceFileLoader("", file).get_code("")) for file in files)
    return {_short(file): len(_code_lines(code)) for file, code in codes if code}


def _code_lines(code: CodeType) -> set[int]:
    inner = (_code_lines(each) for each in code.co_consts if isinstance(each, CodeType))
    return {line for _, _, line in code.co_lines() if line}.union(*inner)


def _short(file: str) -> str:
    return os.path.relpath(file, os.path.commonpath(_folders))
