"""Gathers what the template shows. The template escapes all of it."""

from pathlib import Path

import jinja2

from homonym.campaign import store
from homonym.campaign.summary import summarized
from homonym.case.files import write_whole
from homonym.errors import BadInput
from homonym.report import charts
from homonym.report.bits import differing_bits
from homonym.report.tree import tree
from homonym.targets.registry import TARGETS


def write(folder: Path, out: Path | None) -> Path:
    if out and (out.is_dir() or (out.exists() and out.suffix not in (".html", ".htm"))):
        raise BadInput(f"--out {out}: exists, and is no HTML file")
    with store.read_only(folder) as opened:
        state, records, samples = opened.state(), opened.records(), opened.samples()
        if state is None:
            raise BadInput(f"{folder}: its campaign has not begun")
        summary = summarized(opened, state, records)
    found = [record for record in records if record.finding]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = lambda number: f"{number:,.0f}"
    page = environment.get_template("page.html").render(
        name=folder.resolve().name,
        state=state,
        summary=summary,
        causes=charts.causes(found, state.cpu_seconds),
        throughput=charts.throughput(samples),
        missing={name: _never_used(name, totals) for name, totals in state.targets.items()},
        tree=tree,
        differing_bits=differing_bits,
    )
    path = out or folder / "report.html"
    try:
        write_whole(path, page)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return path


def _never_used(target: str, totals: store.Totals) -> list[str]:
    profile = TARGETS[target].profile
    choices = {name for group in (*profile.options, *profile.settings) for name in group}
    possible = {*profile.ops, *profile.kinds, *profile.special_kinds, *profile.extras, *choices} - {
        "const",
        "item",
        "jit",
    }
    return sorted(possible - totals.features.keys())
