import re
import sqlite3
from contextlib import closing

import msgspec

from homonym.campaign import store
from homonym.report.charts import HEIGHT, WIDTH
from homonym.report.page import write
from homonym.run.toolchain import Description

NO_CURVE = "did not record its coverage over time"


def run(folder, *moments, sample=True):
    """Each moment is a CPU time, and the lines that have run by then as bits."""
    found = Description("1", "full", "3", "", True, lines={"core/a.py": 8})
    with store.opened(folder) as opened:
        for cpu_seconds, bits in moments:
            totals = store.Totals(found, cases=1, reached={"core/a.py": f"{bits:x}"})
            state = store.State(1, {"numba": totals}, cpu_seconds=cpu_seconds)
            opened.commit(state, [], sample=sample)


def curves(page):
    """As shares of the axes."""
    return [
        [(float(x) / WIDTH, 1 - float(y) / HEIGHT) for x, y in re.findall(r"(\S+),(\S+)", points)]
        for points in re.findall(r'<polyline [^>]*points="(.*?)"', page)
    ]


def test_coverage_is_plotted_against_cpu_time_with_a_line_for_each_folder(tmp_path):
    run(tmp_path / "a", (1, 0b11), (4, 0b1111))
    run(tmp_path / "b", (2, 0b11000))
    page = write([tmp_path / "a", tmp_path / "b"], tmp_path / "all.html").read_text()
    assert curves(page) == [[(0.25, 0.5), (1, 1)], [(0.5, 0.5)]]
    assert "5 of 8 by the end, in all campaigns together" in page
    assert NO_CURVE not in page


def test_samples_without_coverage_give_no_curve_until_the_campaign_resumes(tmp_path):
    run(tmp_path, (1, 0b11), sample=False)
    with closing(sqlite3.connect(tmp_path / store.DATABASE)) as database, database:
        database.execute("INSERT INTO samples (sample) VALUES (?)", [b'[0,1,{"numba":1}]'])
    page = write([tmp_path], None).read_text()
    assert (curves(page), NO_CURVE in page) == ([], True)
    run(tmp_path, (2, 0b11), (4, 0b1111))
    page = write([tmp_path], None).read_text()
    assert curves(page) == [[(0.5, 0.5), (1, 1)]]
    assert "The curve starts at 2 s" in page


def test_the_release_can_read_a_sample_of_today():
    class Released(msgspec.Struct, array_like=True):
        seconds: float
        cpu_seconds: float
        cases: dict[str, int]

    sample = msgspec.json.encode(store.Sample(1, 2, {"jax": 3}, {"jax": 4}))
    assert msgspec.json.decode(sample, type=Released) == Released(1, 2, {"jax": 3})
