"""Gathers what the templates show. They escape all of it."""

import os
from collections.abc import Sequence
from pathlib import Path

import jinja2

from homonym.case.files import write_whole
from homonym.disk import unwritable
from homonym.errors import BadInput
from homonym.report import campaigns, causes, charts, words
from homonym.targets.registry import TARGETS

_NAME = "report.html"
_TITLE = b"<title>Homonym: "  # Every release's report has this near its start.


def write(folders: Sequence[Path], out: Path | None) -> Path:
    # A folder that is named twice counts once.
    distinct = {os.path.realpath(folder): folder for folder in folders}
    read = [campaigns.read(folder) for folder in distinct.values()]
    path = out or (folders[0] / _NAME if len(read) == 1 else Path(_NAME))
    page = _page(", ".join(map(os.path.basename, distinct)), read)
    try:
        if os.path.lexists(path) and not _is_replaceable(path):
            raise BadInput(f"{path}: exists, and is no report of Homonym's; choose another --out")
        # A folder's name need not be UTF-8.
        write_whole(path, page.encode(errors="backslashreplace").decode())
    except OSError as error:
        raise unwritable(f"cannot write {path}", error) from None
    return path


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1024)
    return not start or _TITLE in start


def _page(name: str, read: list[campaigns.StoredCampaign]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"n": lambda number: f"{number:,.0f}", "duration": words.duration}
    environment.globals |= {"words": words, "coverage": charts.coverage, "unused": _never_used}
    found = causes.merged([item for campaign in read for item in campaign.summary.findings])
    checked = campaigns.checked(read)
    longest = max(campaign.summary.cpu_seconds for campaign in read)
    return environment.get_template("page.html").render(
        name=name,
        campaigns=read,
        several=len(read) > 1,
        causes=found,
        checked=checked,
        targets=list(dict.fromkeys(each.target for each in checked)),
        longest=longest,
        discoveries=charts.causes(found, longest),
        throughput=charts.throughput(campaigns.side_by_side(read)),
    )


def _never_used(checked: campaigns.Checked) -> list[str]:
    profile = TARGETS[checked.target].profile
    choices = {name for group in (*profile.options, *profile.settings) for name in group}
    possible = {*profile.ops, *profile.kinds, *profile.special_kinds, *profile.extras, *choices}
    return sorted(possible - {"const", "item", "jit"} - checked.totals.features.keys())
