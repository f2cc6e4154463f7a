"""Gathers what the template shows. The template escapes all of it."""

from pathlib import Path

import jinja2

from homonym.campaign import store
from homonym.campaign.summary import summarized
from homonym.case.files import write_whole
from homonym.errors import BadInput
from homonym.library.account import account
from homonym.library.schedule import lookalikes
from homonym.library.state import read_state
from homonym.report import charts
from homonym.report.bits import differing_bits
from homonym.report.tree import tree
from homonym.targets.registry import TARGETS


def write(folder: Path, out: Path | None) -> Path:
    if out and (out.is_dir() or (out.exists() and out.suffix not in (".html", ".htm"))):
        raise BadInput(f"--out {out}: exists, and is no HTML file")
    contents = _of_a_library(folder) if store.is_library(folder) else _of_generated_cases(folder)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = lambda number: f"{number:,.0f}"
    environment.globals |= {"causes": charts.causes, "tree": tree, "differing_bits": differing_bits}
    page = environment.get_template("page.html").render(name=folder.resolve().name, **contents)
    path = out or folder / "report.html"
    try:
        write_whole(path, page)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return path


def _of_generated_cases(folder: Path) -> dict[str, object]:
    with store.read_only(folder) as opened:
        state, records, samples = opened.state(), opened.records(), opened.samples()
    if state is None:
        raise BadInput(f"{folder}: its campaign has not begun")
    return {
        "generated": True,
        "state": state,
        "summary": summarized(folder, state, records),
        "throughput": charts.throughput(samples),
        "missing": {name: _never_used(name, totals) for name, totals in state.targets.items()},
    }


def _of_a_library(folder: Path) -> dict[str, object]:
    state = read_state(folder)
    if state is None:
        raise BadInput(f"{folder}: its campaign has not begun")
    summary = account(folder, state, lookalikes(state.usable))
    return {"generated": False, "state": state, "summary": summary}


def _never_used(target: str, totals: store.Totals) -> list[str]:
    profile = TARGETS[target].profile
    choices = {name for group in (*profile.options, *profile.settings) for name in group}
    possible = {*profile.ops, *profile.kinds, *profile.special_kinds, *profile.extras, *choices}
    return sorted(possible - {"const", "item", "jit"} - totals.features.keys())
