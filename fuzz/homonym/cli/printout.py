"""A command's summary for the terminal. That of a campaign fits one screen."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rich.console import Console
from rich.text import Text

from homonym.campaign.store import Totals
from homonym.campaign.summary import Listed, Summary
from homonym.programs.user import places
from homonym.run.toolchain import Limits, Toolchain
from homonym.text import command_line, counted, one_line, printable
from homonym.triage.folder import about
from homonym.triage.glance import status
from homonym.triage.words import KINDS, depth_words

# The counts that tell a reader what was checked. `--json` has all the others.
_CHECKED = {
    "calls": "call",
    "symbols": "symbol",
    "cache_hits": "cache hit",
    "imports": "repeated import",
    "fusions_kept": "fusion",
    "cudnn_graphs_evaluated": "cuDNN graph",
}
_LACKING = "not evaluated: "
_OF_CALLS = {"calls_bit_exact": "bit exact", "calls_unbounded": "with only their type checked"}
_BESIDES = {
    "fusions_run_by_cudnn": "fusions run by cuDNN",
    "cudnn_graphs_declined": "graphs declined by cuDNN",
    "calls_undefined": "undefined calls not checked",
    "calls_beyond_the_evaluator": "calls that could not be evaluated",
}

_MOST_IN_FULL, _MOST_IN_BRIEF = 2, 8


class Printout:
    def __init__(
        self,
        summary: Summary,
        toolchain: Toolchain,
        limits: Limits,
        excuse: Callable[[Listed], str],
    ) -> None:
        self._summary, self._excuse = summary, excuse
        self._toolchain, self._limits = toolchain, limits

    def show(self) -> None:
        summary, show = self._summary, Console(soft_wrap=True, highlight=False).print
        found = [item for item in summary.findings if not item.expected]
        found.sort(key=lambda item: bool(self._excuse(item)))
        in_full, rest = found, []
        if summary.out and len(found) > _MOST_IN_FULL:  # Its folder has the others.
            in_full, rest = found[:1], found[1:]
        for item in in_full:
            show()
            show(self._in_full(item))
        if rest:
            show()
            show(Text(f"Also in {command_line([str(rest[0].path.parent)])}:"))
            for line in self._in_brief(rest):
                show(line)
        show()
        for words in [*_totals(summary), *_ending(summary, found)]:
            show(Text(printable(words)))

    def _in_brief(self, items: Sequence[Listed]) -> Iterator[Text]:
        shown = items[:_MOST_IN_BRIEF]
        names = [one_line(item.path.name) for item in shown]
        width = max(map(len, names))
        for name, item in zip(names, shown, strict=True):
            finding = item.finding
            notes = ["fails again" if status(finding) == "back" else status(finding)]
            if self._excuse(item):
                notes.append("not counted")
            if not finding.minimized:
                notes.append("not yet minimized")
            yield Text(f"  {name:{width}}  {KINDS[finding.kind].name.lower()} ({', '.join(notes)})")
        if len(items) > len(shown):
            yield Text(f"  ... and {len(items) - len(shown)} more")

    def _in_full(self, item: Listed) -> Text:
        summary = self._summary
        finding, excuse = item.finding, self._excuse(item)
        text = Text()
        text.append(one_line(finding.headline), "bold" if excuse else "bold red")
        if item.occurrences > 1:
            text.append(f", seen {item.occurrences} times")
        if excuse:
            text.append(", not counted")
        workload = finding.case.workload
        found = about(item.path) if workload else None
        own = places.flags(workload) if workload and not (found and found.workload) else []
        flags = *self._toolchain.flags_for(finding.target), *self._limits.flags
        replay = command_line(["homonym", "replay", str(item.path), *own, *flags])
        for label, fact in [*finding.facts(), ("rerun", replay)]:
            text.append(f"\n  {label:9} ", "dim")
            text.append(fact)
        if summary.out and not item.path.exists():
            text.append("\n  Its folder could not be written. A resume writes it.")
        elif (item.path / "repro.py").is_file():
            state = ", not yet minimized" if summary.out and not finding.minimized else ""
            text.append(f"\n  {'report':9} ", "dim")
            text.append(command_line([str(item.path / "report.md")]))
            lines = len((item.path / "repro.py").read_bytes().splitlines())
            text.append(f"\n  {'script':9} ", "dim")
            text.append(f"{command_line([str(item.path / 'repro.py')])} ({lines} lines{state})")
        return text


def _checked(counts: Mapping[str, int]) -> str:
    parts = [counted(counts[key], noun) for key, noun in _CHECKED.items() if counts.get(key)]
    calls = [f"{counts[key]} {words}" for key, words in _OF_CALLS.items() if counts.get(key)]
    if calls and counts.get("calls"):
        parts[0] += f" ({', '.join(calls)})"
    parts += [f"{counts[key]} {words}" for key, words in _BESIDES.items() if counts.get(key)]
    lacking = (key.removeprefix(_LACKING) for key in counts if key.startswith(_LACKING))
    parts += [f"for want of {one_line(what)}" for what in lacking]
    return ", ".join(parts) or "nothing checked"


def _target(name: str, totals: Totals) -> str:
    found = totals.description
    parts = [counted(totals.cases, "case"), _checked(totals.counts)]
    if totals.reach:
        parts.append(str(totals.reach))
    return f"{name} {found.version}{depth_words(found.depth)}: {'; '.join(parts)}"


def _totals(summary: Summary) -> list[str]:
    lines = []
    for name, totals in summary.targets.items():
        lines.append(_target(name, totals))
        lines += [f"{name}: {counted(n, 'case')} skipped: {w}" for w, n in totals.skipped.items()]
    doubts = {
        "Cases that the compiler declined as unsupported": summary.total("unsupported"),
        "Cases cut short by the end of the run": summary.unfinished,
        "Harness errors, which are faults of Homonym's own": summary.harness_errors,
        "Failures that did not repeat in a new interpreter": summary.unconfirmed,
        "Failures still to be confirmed": summary.waiting,
    }
    if sentences := [f"{what}: {count}." for what, count in doubts.items() if count]:
        lines.append(" ".join(sentences))
    return [*lines, *summary.remarks, *(f"Not checked: {what}" for what in summary.unchecked)]


def _ending(summary: Summary, found: Sequence[Listed]) -> list[str]:
    noun = "new finding" if len(found) < len(summary.findings) else "finding"
    findings = counted(len(found), noun) if found else f"No {noun}s"
    lines = [f"{findings} in {summary.cpu_seconds:.0f} CPU-seconds."]
    if summary.interrupted:
        lines[0] += " Interrupted."
    if summary.out and len(found) > _MOST_IN_FULL:
        lines.append(f"To read them all: {command_line(['homonym', 'report', str(summary.out)])}")
    if summary.out and summary.can_go_on:
        lines.append(f"To go on, run this again with {command_line(['--out', str(summary.out)])}")
    return lines
