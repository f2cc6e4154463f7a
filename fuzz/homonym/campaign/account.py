"""Saying what a campaign over a user's own code really checked, and what it could not."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import get_args

from homonym.campaign.store import Hosted
from homonym.campaign.summary import Summary
from homonym.programs.user.judge import LeftOut
from homonym.programs.user.usage import LOADING, Usage
from homonym.targets.registry import HOSTS, TARGETS

_NOUNS = {"library": "entry point", "tests": "test", "script": "script"}
_MOST_LINES = 10  # Of each sort. The JSON has them all.


def account(summary: Summary, hosted: Hosted, usage: Mapping[str, Usage]) -> None:
    """Adds to the summary."""
    (target,) = summary.targets
    kind, noun = hosted.workload.kind, _NOUNS[hosted.workload.kind]
    aside = {name: hosted.aside[name] for name in hosted.entries if name in hosted.aside}
    usable = [name for name in hosted.entries if name in hosted.surveyed and name not in aside]
    loads = usage.get(LOADING, Usage())
    idle = [name for name in usable if not (usage.get(name, Usage()).compiles or loads.compiles)]
    checked = [name for name in usable if name in hosted.checked and name not in idle]
    cached = [name for name in checked if usage.get(name, loads).entries or loads.entries]
    reached = {function for seen in usage.values() for function in seen.functions}
    unreached = sorted(hosted.cached - reached)
    unraced = sorted(loads.unraced)
    summary.extra[kind] = {
        "checked": checked,
        **{
            sort.replace("-", "_"): {name: a.why for name, a in aside.items() if a.sort == sort}
            for sort in get_args(LeftOut)
        },
        "histories": hosted.histories,
        "unreached": unreached,
        "unraced": unraced,
        "compared_with_python": sorted(hosted.against_python),
        "float_differences": hosted.floats,
    }
    summary.left_out = [name for name, how in aside.items() if how.sort != "skipped"]
    waiting = [name for name in usable if name not in hosted.checked and name not in idle]
    skipped = [name for name in aside if name not in summary.left_out]
    tried = ", ".join(f"{count} {sort}" for sort, count in hosted.histories.items())
    lines = [f"Histories: {tried}."] if tried else []
    if kind != "script":
        lines.append(
            f"{len(checked)} of {len(hosted.entries)} {noun}s were checked in them; "
            f"{len(cached)} of those use the disk cache."
        )
    if kind == "library" and HOSTS[target].runs_as_python:
        lines.append(
            f"{len(hosted.against_python)} were compared with their answer with the JIT off."
        )
    lines += capped([f"With the JIT off, in {n!r}, {how}." for n, how in hosted.floats.items()])
    lists = {
        "pytest skips these": skipped,
        "These compile nothing": idle,
        "These have not yet been checked in any history": waiting,
        "The code itself fails if a worker is halted at these, so they are not raced": unraced,
        "No entry point reached these cached functions": unreached,
    }
    lines += [f"{what}: {listed(names)}" for what, names in lists.items() if names]
    lines += capped(
        [f"LEFT OUT, {aside[name].sort}: {name!r}: {aside[name].why}" for name in summary.left_out]
    )
    if summary.left_out:
        count = f"{len(summary.left_out)} of {len(hosted.entries)}"
        lines.append(f"{count} were left out. To fail on that, pass --fail-on-broken.")
    summary.remarks += lines
    if unsurveyed := [name for name in hosted.entries if name not in hosted.surveyed]:
        summary.unchecked.append(f"these have not yet run: {listed(unsurveyed)}")
    elif not usable:
        summary.unchecked.append(f"no {noun} has a right answer")
    elif len(idle) == len(usable):
        hint = other_host(target, hosted.sources)
        advice = f" with {target}: {hint}" if hint else ""
        summary.unchecked.append(f"no {noun} compiled anything{advice}")
    elif not any(seen.entries for seen in usage.values()):
        summary.unchecked.append(
            f"no {noun} wrote to the disk cache, so no process met another's code"
        )
    elif not cached:
        summary.unchecked.append(f"no history has yet run any {noun} that uses the disk cache")
    elif HOSTS[target].has_whole_keys and not summary.targets[target].counts.get("cache_hits"):
        summary.unchecked.append("no process has yet loaded an entry from the disk cache")


def other_host(target: str, sources: Collection[str]) -> str:
    """A hint, if the code imports another compiler that can host it."""
    for name in HOSTS.keys() - {target}:
        package = os.path.join(os.sep, TARGETS[name].package, "__init__.py")
        if any(file.endswith(package) for file in sources):
            return f"your code imports {name}; to check that, name it: `homonym fuzz {name} ...`"
    return ""


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def capped(lines: list[str], indent: str = "") -> list[str]:
    rest = [f"{indent}... and {len(lines) - _MOST_LINES} more."] if lines[_MOST_LINES:] else []
    return [*lines[:_MOST_LINES], *rest]
