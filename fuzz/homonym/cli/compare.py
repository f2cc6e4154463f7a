"""`homonym compare`."""

import json
import os
import random
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from homonym.campaign import comparing
from homonym.campaign.account import listed
from homonym.campaign.comparing import Compared
from homonym.campaign.comparison import Change, Side, Status
from homonym.campaign.jobs import LocalPool, cores, replies
from homonym.case import files
from homonym.case.model import Workload
from homonym.cli.shared import Interruption, new_folder, note, require_empty
from homonym.cli.workloads import needed_for
from homonym.disk import unwritable
from homonym.errors import BadInput, CannotCheck, Fatal, HomonymError
from homonym.programs.files import save
from homonym.run.requirements import chosen
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS, host_among
from homonym.text import one_line, printable
from homonym.triage.words import depth_words
from homonym_corpus.catalogue import catalogue

_INTERPRETER = re.compile(r"(python|pypy)[\d.t]*")
_OPT_TOOL = re.compile(r".+-opt(-[\d.]+)?")
_NOTE_SECONDS = 10
_MOST_DIFFERENCES_KEPT = 5


@dataclass
class _Result:
    seed: int
    out: Path | None
    comparisons: list[Compared] = field(default_factory=list)
    cpu_seconds: float = 0
    interrupted: bool = False

    def folder(self) -> Path:
        """Made only when there is something to keep."""
        self.out = self.out or new_folder()
        return self.out


@dataclass(frozen=True)
class Sides:
    words: dict[Side, str]
    python: str | None
    beside: list[str]  # What is installed with a requirement.
    workload: Workload | None


def compare(
    sides: Sides,
    names: list[str],
    limits: Limits,
    cases: int,
    seed: int | None,
    jobs: int | None,
    out: Path | None,
    as_json: bool,
) -> int:
    require_empty(out)
    words, workload = sides.words, sides.workload
    if workload:
        names = [host_among(names)]
    beside = [*sides.beside, *needed_for(workload)]
    old, new = (toolchain_of(word, sides.python, names, beside) for word in words.values())
    if workload and old == new:
        raise BadInput("both toolchains are the same")
    result = _Result(random.SystemRandom().randrange(2**32) if seed is None else seed, out)
    pool = comparing.paired_pool(jobs or cores(), old, new, limits)
    with Interruption() as interruption, pool:
        result.comparisons = _comparable(pool, names, workload, interruption.happened)
        for compared in result.comparisons:
            if not interruption.happened():
                _run(pool, compared, result.seed, cases, interruption.happened)
        result.interrupted = interruption.happened()
    result.cpu_seconds = time.process_time() + sum(c.cpu_seconds for c in result.comparisons)
    try:
        report = _report(result, words)
    except OSError as error:
        raise unwritable(f"--out {result.out}", error) from None
    print(json.dumps(report, indent=2) if as_json else "\n".join(_lines(report)))
    if any(change["path"] for change in report["broke"]):
        return 1
    doubts = report["harness_errors"] or report["unconfirmed"] or result.interrupted
    doubts = doubts or any(compared.lost for compared in result.comparisons)
    checked = report["calls_compared"] or report["fixed"]
    return 0 if checked and not doubts else 3


def toolchain_of(
    word: str, python: str | None, targets: list[str], beside: Sequence[str] = ()
) -> Toolchain:
    """An interpreter, an opt tool, a preload, or else a requirement."""
    word = os.path.expanduser(word)
    path = Path(word)
    if _INTERPRETER.fullmatch(path.name):
        return chosen(word, None, None, None)
    if (path / "bin" / "python").is_file():
        return chosen(str(path / "bin" / "python"), None, None, None)
    runs = os.sep in word and path.is_file() and os.access(path, os.X_OK)
    if path.suffix == ".py" and not (runs and "opt" in path.stem):
        return chosen(python, None, None, path)
    if runs or _OPT_TOOL.fullmatch(path.name):
        return chosen(python, None, word, None)
    if os.sep in word and "@" not in word:
        raise BadInput(f"{word}: is no interpreter, virtual environment or executable tool")
    return chosen(None, [word, *beside], None, None, targets)


def _comparable(
    pool: LocalPool, names: list[str], workload: Workload | None, stopping: Callable[[], bool]
) -> list[Compared]:
    """A named target must run on both sides, and differ. With none named, take all that do."""
    answers = replies(
        pool, comparing.describe, [(name, workload) for name in names or TARGETS], stopping
    )
    found, reasons = [], []
    for reply in sorted(answers, key=lambda reply: reply.tag):
        if not isinstance(reply.value, HomonymError):
            reply.value.cpu_seconds = reply.cpu_seconds
            found.append(reply.value)
        elif names or isinstance(reply.value, Fatal):
            raise reply.value
        else:
            note(f"left out: {reply.value}")
            reasons.append(reply.value)
    if not (found or stopping()):
        same = [reason for reason in reasons if isinstance(reason, BadInput)]
        raise same[0] if same else CannotCheck("no target can run on both toolchains")
    return found


def _run(
    pool: LocalPool, compared: Compared, seed: int, cases: int, stopping: Callable[[], bool]
) -> None:
    name, noted = compared.target, time.monotonic()

    def tick() -> None:
        nonlocal noted
        if time.monotonic() - noted > _NOTE_SECONDS:
            note(f"{name}: {compared.cases} of {cases} cases")
            noted = time.monotonic()

    for side, found in compared.descriptions.items():
        note(f"{side}: {name} {found.version}{depth_words(found.depth)}. {found.deeper}")
    run = comparing.run_own_code if compared.workload else comparing.run_cases
    run(pool, compared, seed, cases, stopping, tick)
    comparing.confirm(pool, compared, stopping)
    for error in compared.errors[:5]:
        note(f"harness error: {error[-500:]}")


def _report(result: _Result, words: dict[Side, str]) -> dict[str, Any]:
    """Also writes the files that it names."""
    comparisons = result.comparisons
    changes: dict[str, list[dict[str, Any]]] = {status: [] for status in get_args(Status)}
    for comparison in comparisons:
        for change in comparison.changes.values():
            changes[change.status].append(_change(result, comparison.target, change))
    differences = [difference for c in comparisons for difference in c.differences]
    kept = []
    for difference in list({id(d.case): d for d in differences}.values())[:_MOST_DIFFERENCES_KEPT]:
        path = result.folder() / "differs" / f"{files.digest(difference.case)[:8]}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        save(difference.case, path)
        kept.append({"call": difference.label, "path": str(path)})
    compared = sum(c.identical_calls for c in comparisons) + len(differences)
    return {
        **{str(side): word for side, word in words.items()},
        "cases": sum(c.cases for c in comparisons),
        "skipped": sum(c.skipped for c in comparisons),
        "harness_errors": sum(len(c.errors) for c in comparisons),
        "unconfirmed": sum(c.unconfirmed for c in comparisons),
        "interrupted": result.interrupted,
        "cpu_seconds": round(result.cpu_seconds, 1),
        "seed": result.seed,
        "targets": {
            c.target: {
                side: {"version": d.version, "depth": d.depth, "fingerprint": d.fingerprint}
                for side, d in c.descriptions.items()
            }
            for c in comparisons
        },
        **changes,
        "bit_identical": not differences if compared else None,
        "calls_compared": compared,
        "calls_that_differ": len(differences),
        "calls_not_compared": sum(c.uncompared_calls for c in comparisons),
        "differences": kept,
        "left_out": {name: how.why for c in comparisons for name, how in c.seen.aside.items()},
    }


def _change(result: _Result, target: str, change: Change) -> dict[str, Any]:
    entry, finding, path = catalogue().get(change.id), change.finding, None
    if finding:
        path = result.folder() / change.status / target / change.id
        finding.write(path)
    title = entry.title if entry else "Failures that are not in the catalogue"
    return {
        "id": change.id,
        "target": target,
        "title": finding.title if finding else title,
        "kind": finding and finding.kind,
        "known": entry and entry.known,
        "status": entry and entry.status,
        "fails_on_old": change.fails["old"],
        "fails_on_new": change.fails["new"],
        "only_on_old": change.only["old"],
        "only_on_new": change.only["new"],
        "path": path and str(path),
        "entry_points": sorted(change.entry_points),
    }


def _lines(report: dict[str, Any]) -> list[str]:
    lines = []
    for name, sides in report["targets"].items():
        old, new = (f"{side['version']}{depth_words(side['depth'])}" for side in sides.values())
        lines.append(f"{name}: {report['old']} ({old}) against {report['new']} ({new})")
    for status in get_args(Status):
        if report[status] or status in ("broke", "fixed"):
            lines += ["", f"{status.capitalize()}:{'' if report[status] else ' nothing'}"]
        for change in report[status]:
            label = change["known"] if change["known"] not in (None, change["id"]) else ""
            lines.append(f"  {change['id']}{f' ({label})' if label else ''}: {change['title']}")
            lines.append(
                f"    fails {change['fails_on_old']} cases before and {change['fails_on_new']} "
                f"after; {change['only_on_old']} now pass, {change['only_on_new']} passed before"
            )
            if change["entry_points"]:
                lines.append(f"    in {listed(change['entry_points'])}")
            if status in ("broke", "fixed"):
                script = change["path"] and f"{change['path']}{os.sep}repro.py"
                lines.append(f"    {script or 'not confirmed in a new interpreter'}")
    compared, differ = report["calls_compared"], report["calls_that_differ"]
    if differ:
        lines += ["", f"{differ} of {compared} other results differ, each within what is legal:"]
        lines += [f"  {kept['path']}: {kept['call']}" for kept in report["differences"]]
    else:
        same = f"All {compared} other results are bit-identical."
        lines += ["", same if compared else "No result could be compared."]
    doubts = {
        "Calls that failed, were killed or went unchecked on a side": report["calls_not_compared"],
        "Cases that were skipped": report["skipped"],
        "Harness errors": report["harness_errors"],
    }
    lines += [f"{what}: {count}." for what, count in doubts.items() if count]
    lines += [f"Left out: {name!r}: {one_line(why)}" for name, why in report["left_out"].items()]
    lines.append(
        f"{report['cases']} cases with seed {report['seed']} in {report['cpu_seconds']:.0f} "
        f"CPU-seconds."
    )
    if report["interrupted"]:
        lines[-1] += " Interrupted."
    return list(map(printable, lines))
