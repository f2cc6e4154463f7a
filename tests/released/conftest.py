"""Lays out the released files as the release would have written them on this machine.

The digests here repeat the release's. If today's code computes others, no campaign resumes.
"""

import functools
import hashlib
import importlib.util
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

FILES = Path(__file__).with_name("files")


@pytest.fixture
def released(tmp_path):
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)
    _lay_out_campaign(tmp_path)
    _lay_out_library_campaign(tmp_path)
    return tmp_path


def _lay_out_campaign(here):
    dump = here / "campaign/campaign.sql"
    fingerprint = _digest([_numba_build(), (here / "preload.py").read_text()])[:16]
    with closing(sqlite3.connect(here / "campaign/campaign.sqlite")) as database:
        database.executescript(dump.read_text().replace("@FINGERPRINT@", fingerprint))
    dump.unlink()


def _lay_out_library_campaign(here):
    fingerprint = _digest([_numba_build(), None])[:16]
    env, cases = {"NUMBA_CACHE_DIR": "{cache}"}, ("three", "seven", "both")
    place = ascii((sys.executable, str(here / "library.py"), env, cases))
    words = {
        "@FINGERPRINT@": fingerprint,
        "@IDENTITY@": _digest([fingerprint, place]),
        "@HERE@": str(here),
        "@SITE@": str(_folder_of("numba").parent),
    }
    for file in filter(Path.is_file, (here / "library-campaign").rglob("*")):
        text = file.read_text()
        for word, value in words.items():
            text = text.replace(word, value)
        file.write_text(text)
    file = here / "library-campaign/library.json"
    state = json.loads(file.read_text())
    for source in state["sources"]:
        state["sources"][source] = hashlib.sha256(Path(source).read_bytes()).hexdigest()[:16]
    file.write_text(json.dumps(state))


def _digest(value):
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _folder_of(package):
    return Path(importlib.util.find_spec(package).submodule_search_locations[0])


@functools.cache
def _numba_build():
    digest = hashlib.sha256()
    for root in map(_folder_of, ("numba", "llvmlite", "numpy")):
        for folder, folders, names in os.walk(root):
            folders[:] = sorted(set(folders) - {"tests", "__pycache__"})
            for name in sorted(n for n in names if n.endswith((".py", ".so", ".dylib", ".bc"))):
                path = Path(folder, name)
                data = path.read_bytes()
                digest.update(f"{path.relative_to(root)} {len(data)}".encode())
                digest.update(data if len(data) <= 8 << 20 else data[: 4 << 20] + data[-4 << 20 :])
    return digest.hexdigest()[:16]
