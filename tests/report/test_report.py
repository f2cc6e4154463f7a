from html.parser import HTMLParser
from typing import get_args

import pytest

from homonym.campaign import store
from homonym.campaign.ledger import CauseRecord
from homonym.errors import BadInput
from homonym.report import words
from homonym.report.bits import differing_bits
from homonym.report.page import write
from homonym.report.tree import tree
from homonym.run.toolchain import Description
from homonym.triage.confirm import described
from homonym.triage.examine import examine
from homonym.triage.finding import Finding
from homonym_corpus.catalogue import Status
from homonym_oracles.verdict import Kind
from support import case_of, closure, division, latent_collision, runner_with, use

MARKUP = "<script>x<!--{{7*7}}<img src=a>"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.ids = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        self.text += data


def finding(**fields):
    texts = dict.fromkeys(["title", "patch", "expected", "actual", "shared_name", "history"], "")
    texts |= {"version": "1", "python": "3", "depth": "full"}
    return Finding(**{"id": "id", "kind": "wrong-result", "case": division(), **texts, **fields})


def test_names_and_compiler_output_stay_text_while_the_campaign_runs(tmp_path):
    case = case_of([closure(name=MARKUP)], *use("a", 3))
    texts = dict.fromkeys(["expected", "actual", "output", "reproducer", "title"], MARKUP)
    record = CauseRecord("id", None, 1, finding=finding(case=case, **texts))
    totals = store.Totals(Description(MARKUP, "full", "3", "", True), cases=5, features={"mul": 5})
    with store.opened(tmp_path) as opened:
        state = store.State(1, {"numba": totals}, cpu_seconds=3, seconds=2)
        opened.commit(state, [record], sample=True)
        page = Page(write([tmp_path], None).read_text())
    assert not page.tags & {"script", "img", "link"}
    assert {"svg", "polyline", "circle"} <= page.tags
    assert page.text.count(MARKUP) >= 6
    assert "#finding-1" in page.links
    assert set(page.links) <= {f"#{id_}" for id_ in page.ids}


def page_of(folder, *findings):
    totals = store.Totals(Description("1", "full", "3", "", True))
    with store.opened(folder) as opened:
        records = [CauseRecord(each.id, None, n, finding=each) for n, each in enumerate(findings)]
        opened.commit(store.State(1, {"numba": totals}, cpu_seconds=9), records)
    return Page(write([folder], None).read_text())


def test_findings_come_first_the_worst_and_the_new_ahead(tmp_path):
    wanted = [
        finding(id="new-wrong-result"),
        finding(id="numba-index-race"),  # No report was found.
        finding(id="numba-uid-collision"),  # It is open.
        finding(id="new-crash", kind="crash"),
        finding(id="numba-edit-in-other-file"),  # It is by design.
    ]
    page = page_of(tmp_path, *reversed(wanted))
    assert sorted(wanted, key=lambda each: page.text.index(each.id)) == wanted
    assert "5 findings, 2 new" in page.text
    assert page.ids.index("findings") < page.ids.index("finding-5") < page.ids.index("time")


def test_the_notation_of_closures_is_explained_where_it_is_used(tmp_path):
    legend = "is the closure f over 7"
    assert legend in page_of(tmp_path / "a", finding(expected="g{f{2}}(3) is 4")).text
    assert legend not in page_of(tmp_path / "b", finding(expected="g(3) is 4")).text


def test_every_kind_and_status_has_a_plain_name():
    assert words.KINDS.keys() == set(get_args(Kind))
    assert words.STATUSES.keys() >= set(get_args(Status))


def test_a_campaign_with_no_case_does_not_pass_for_a_clean_one(tmp_path):
    page = page_of(tmp_path)
    assert "No case has run" in page.text
    assert "svg" not in page.tags


def test_a_folder_that_is_no_campaign_is_refused(tmp_path):
    with pytest.raises(BadInput, match="no campaign's folder"):
        write([tmp_path], None)
    (tmp_path / store.DATABASE).write_text("not a database, though long enough to look like one")
    with pytest.raises(BadInput, match="not a database"):
        write([tmp_path], None)


def test_the_picture_has_each_process_and_marks_the_failing_step():
    picture = tree(finding(case=latent_collision(), step=10))
    assert [(life.depth, life.forked) for life in picture.lives] == [
        (1, True),
        (1, True),
        (0, False),
    ]
    assert [row.label for row in picture.rows if row.style == "failing"] == ["f{7}(1)"]


def test_the_differing_bits_are_those_of_the_oracles_verdict():
    def marked(k, x):
        case = case_of([closure("sub")], *use("a", k, x))
        expected, got = differing_bits(described(runner, examine(runner, case).suspects[0]))
        bits = [differs for field in got.fields for _, differs in field]
        return expected.value, got.value, [n for n, differs in enumerate(bits) if differs]

    with runner_with("numba/swapped_subtraction") as runner:
        assert marked(1.0, 3.0) == ("2.0", "-2.0", [0])
    expected, got = differing_bits(finding(expected="f(1) is 10", actual="8"))
    assert [differs for _, differs in got.fields[0]] == [False] * 6 + [True, False]
    assert "".join(bit for bit, _ in expected.fields[0]) == "00001010"
