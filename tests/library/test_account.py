"""What may be called clean, and what may be resumed."""

from pathlib import Path

import pytest

from homonym.campaign.store import Totals
from homonym.errors import BadInput
from homonym.library.account import account
from homonym.library.alone import Alone, Entry, Unusable
from homonym.library.execute import Library
from homonym.library.file import Opened
from homonym.library.state import State, resumed, write_state
from homonym.run.toolchain import Description

NUMBA = Description("1", "full", "3", "fingerprint", False)
CACHED = Alone("", {"s": "b"}, {"e": Entry("b", ("s",))})


@pytest.mark.parametrize(
    ("known", "unchecked"),
    [
        ({}, "these cases have not yet run alone: 'a'"),
        ({"unusable": {"a": Unusable("broken", "")}}, "no case has a right answer"),
        ({"alone": {"a": Alone("")}, "compared": {"a"}}, "no case compiled anything"),
        ({"alone": {"a": Alone("", {"s": "b"})}, "compared": {"a"}}, "no case wrote to the disk"),
        ({"alone": {"a": CACHED}}, "no history has yet run"),
        ({"alone": {"a": CACHED}, "compared": {"a"}}, None),
    ],
)
def test_a_run_is_clean_only_if_something_was_checked(known, unchecked):
    summary = account(Path(), State(0, Totals(NUMBA), "", ("a",), **known), [])
    assert [text.startswith(unchecked) for text in summary.unchecked] == [True] * bool(unchecked)


def test_a_campaign_resumes_only_on_the_code_that_it_ran(tmp_path):
    (tmp_path / "package.py").write_text("old")
    opened = Opened(Library(tmp_path / "own.py", {}), NUMBA, [str(tmp_path / "package.py")])
    state = resumed(tmp_path, opened, "python")
    write_state(tmp_path, state)
    assert resumed(tmp_path, opened, "python") == state
    with pytest.raises(BadInput, match="another library, toolchain or preload"):
        resumed(tmp_path, opened, "another python")
    (tmp_path / "package.py").write_text("new")
    with pytest.raises(BadInput, match=r"package\.py has changed"):
        resumed(tmp_path, opened, "python")
    (tmp_path / "library.json").write_text('{"format": 1')
    with pytest.raises(BadInput, match="is damaged"):
        resumed(tmp_path, opened, "python")
