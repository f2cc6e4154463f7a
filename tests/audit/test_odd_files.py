"""A cache folder may hold anything. An audit survives it, runs none of it, and changes nothing."""

import contextlib
import io
import os
import pickle
import random

import numba
from hypothesis import given, settings
from hypothesis import strategies as st

from homonym.audit import files, findings
from homonym.audit.pickles import outline
from homonym.audit.reader import Reader


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def state(folder):
    return {path: (path.lstat().st_size, path.lstat().st_mtime_ns) for path in folder.rglob("*")}


def test_odd_files_are_counted_and_hide_nothing(poisoned, monkeypatch):
    entry, index = poisoned.files("*.nbc")[0], poisoned.files("*.nbi")[0]
    cache, sprung = entry.parent, poisoned.folder / "sprung"
    odd = {
        "empty.1.nbc": b"",
        "half.1.nbc": entry.read_bytes()[:5000],
        "half.nbi": index.read_bytes()[:100],
        "trap.1.nbc": pickle.dumps(Trap(sprung)),
        "trap.nbi": pickle.dumps("0.68.1") + pickle.dumps(Trap(sprung)),
        "boast.1.nbc": b"\x80\x04\x8e" + (2**60).to_bytes(8, "little"),
        "deep.1.nbc": b"\x80\x04N" + b"\x85" * 20_000 + b".",
        "future.1.nbc": entry.read_bytes().replace(b"BC\xc0\xde", b"BC\xc0\xdf"),
        "escape.nbi": index.read_bytes().replace(b"lib.sc", b"../../"),
        "huge.1.nbc": b"",
    }
    for name, data in odd.items():
        (cache / name).write_bytes(data)
    os.truncate(cache / "huge.1.nbc", files.LARGEST + 1)
    os.mkfifo(cache / "fifo.1.nbc")
    (cache / "folder.nbi").mkdir()
    (cache / "dangling.1.nbc").symlink_to("nowhere")
    (cache / "loop.1.nbc").symlink_to("loop.1.nbc")
    (cache / "up").symlink_to("..")
    (cache / "again").symlink_to(".")
    (cache / f"{entry.name}.tmp.0123").write_bytes(b"Numba ignores this")
    (cache / "llvmlite.py").write_text(f"import os; os.mkdir({str(sprung)!r})")
    monkeypatch.chdir(cache)
    before = state(poisoned.folder)

    outcome = poisoned.audit()
    special = ["fifo.1.nbc", "folder.nbi", "dangling.1.nbc", "loop.1.nbc"]
    assert {path.name for path in outcome.unreadable} == {*odd, *special}
    assert outcome.entries == 2
    assert [finding.problem for finding in outcome.findings] == [findings.TWO_BODIES]
    assert state(poisoned.folder) == before


def test_damaged_bitcode(project):
    project.run("lib.scaler(3)(1)")
    [entry] = project.files("*.nbc")
    data, rng = entry.read_bytes(), random.Random(1)
    start = data.index(b"BC\xc0\xde")
    for number in range(20):
        damaged = bytearray(data)
        damaged[start + rng.randrange(3000)] ^= 0xFF
        entry.with_name(f"damaged.{number}.nbc").write_bytes(damaged)
    outcome = project.audit()
    assert outcome.unreadable
    assert outcome.entries + len(outcome.unreadable) == 21


def test_the_death_of_the_worker_costs_one_file(poisoned):
    first, second = poisoned.files("*.nbc")
    with contextlib.closing(Reader()) as reader:
        assert reader.entry(first)
        reader._worker.kill()
        assert reader.entry(first) is None
        assert reader.entry(second).module == "lib"
    assert reader.problems == {first: "it crashed the reader"}


def test_entries_of_two_numba_versions_never_meet(project):
    project.write("""
        three = njit(cache=True)(lambda x: x * 3)
        seven = njit(cache=True)(lambda x: x * 7)
    """)
    project.run("lib.three(1)", "lib.seven(1)")
    assert len(project.audit().findings) == 1
    index = project.files("*.nbi")[0]
    version = numba.__version__.encode()
    index.write_bytes(index.read_bytes().replace(version, b"9" + version[1:], 1))
    outcome = project.audit()
    assert (outcome.entries, outcome.unused, outcome.findings) == (2, 0, [])


SCALARS = st.none() | st.booleans() | st.integers() | st.text(["a", "é", "\n"]) | st.binary()


@settings(max_examples=40, deadline=None)
@given(st.recursive(SCALARS, lambda inner: st.lists(inner).map(tuple), max_leaves=8))
def test_an_outline_of_plain_values_is_those_values(value):
    assert outline(io.BytesIO(pickle.dumps((value, value), 4))) == (value, value)
