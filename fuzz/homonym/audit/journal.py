"""Which cache folders a test run used, and what it was doing when each file was written.

Each pytest process has one journal, which its descendants share. Its own lines say what it has
begun, so a write belongs to the last of those, even when a long-lived pool makes it.
"""

import os
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from homonym.audit.files import cache_folders
from homonym.audit.watch import sitecustomize

_STARTING = "start-up, or the import of a conftest.py"
_SUSPECTS_SHOWN = 5


class Journal:
    def __init__(self, path: Path) -> None:
        path.touch()
        self._path = str(path)

    def watch(self) -> dict[str, str]:
        """Watches this process. Returns the environment that makes new ones do the same."""
        sitecustomize.watch(self._path)
        paths = [os.path.dirname(sitecustomize.__file__), os.environ.get("PYTHONPATH")]
        return {
            sitecustomize.VARIABLE: self._path,
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        }

    def begin(self, activity: str) -> None:
        sitecustomize.note(
            self._path, "began", f"{time.clock_gettime(time.CLOCK_REALTIME)} {activity}"
        )

    def note_usual_folders(self) -> None:
        """Where to look for the writes of a process that was not watched."""
        files = {
            getattr(spec, "origin", None)
            for module in list(sys.modules.values())
            if (spec := _spec(module))
        }
        for folder in {os.path.dirname(file) for file in files if isinstance(file, str)} - {""}:
            sitecustomize.note(self._path, "usual", os.path.join(folder, "__pycache__"))
        if root := os.environ.get("NUMBA_CACHE_DIR"):
            for cache, _ in cache_folders([Path(root)], lambda *_: None):
                sitecustomize.note(self._path, "usual", str(cache))


def _spec(module: object) -> object:
    """Without waking a lazy module, as asking it for an attribute would."""
    try:
        return object.__getattribute__(module, "__spec__")
    except AttributeError:
        return None


@dataclass
class Use:
    """What the journals of one run say together."""

    started: float
    folders: set[Path] = field(default_factory=set)
    _writers: dict[Path, str] = field(default_factory=dict)
    _timelines: list[list[tuple[float, str]]] = field(default_factory=list)

    @classmethod
    def read(cls, journals: list[Path], started: float) -> "Use":
        use, usual = cls(started), set()
        writes: list[tuple[Path, str]] = []
        for journal in journals:
            timeline = [(started, _STARTING)]
            for line in journal.read_text().splitlines():
                kind, _, encoded = line.partition(" ")
                text = bytes.fromhex(encoded).decode("utf-8", "surrogatepass")
                if kind == "began":
                    moment, _, activity = text.partition(" ")
                    timeline.append((float(moment), activity))
                elif kind == "usual":
                    usual.add(Path(text))
                else:
                    use.folders.add(Path(text).parent)
                    if kind == "wrote":
                        writes.append((Path(text), timeline[-1][1]))
            use._timelines.append(timeline)
        for path, activity in dict.fromkeys(writes):
            earlier = use._writers.get(path)
            use._writers[path] = f"{earlier}, and by {activity}" if earlier else activity
        for folder, names in cache_folders(usual, lambda *_: None, descend=False):
            if any(_modified(folder / name) >= started for name in names):
                use.folders.add(folder)
        return use

    def writer(self, path: Path) -> str:
        if path in self._writers:
            return f"written by {self._writers[path]}"
        moment = _modified(path)
        if moment < self.started:
            return "not written in this run"
        running = {
            next(activity for began, activity in reversed(timeline) if began <= moment)
            for timeline in self._timelines
        }
        suspects = sorted(running - {""})
        more = " or another" if len(suspects) > _SUSPECTS_SHOWN else ""
        return f"written, to judge by its time, by {' or '.join(suspects[:_SUSPECTS_SHOWN])}{more}"


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0
