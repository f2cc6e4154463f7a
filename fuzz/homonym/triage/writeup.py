"""A finding in words: for the terminal, and as report.md."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from homonym.text import block, labelled, one_line
from homonym_corpus.catalogue import Entry

if TYPE_CHECKING:
    from homonym.triage.finding import Finding, Reported

_SHORT_OF_A_GPU = ("lowered", "compiled", "graph")


def headline(finding: "Finding") -> str:
    depth = "" if finding.depth == "full" else f" at depth {finding.depth}"
    return f"{finding.kind} in {finding.case.target} {finding.version}{depth}: {standing(finding.entry)}"


def facts(finding: "Finding") -> list[tuple[str, str]]:
    cause = finding.title + (f"; the remedy {finding.remedy} cures it" if finding.remedy else "")
    remedies = ", ".join(f"the remedy {remedy}" for remedy in finding.case.remedies)
    facts = [
        ("expected", finding.expected),
        ("got", finding.actual),
        ("one name", finding.shared_name),
        ("history", finding.history),
        ("cause", cause),
        ("elsewhere", "; ".join(f"{name} {how}" for name, how in finding.elsewhere.items())),
        ("caveat", "this case has not run on a GPU" * (finding.depth in _SHORT_OF_A_GPU)),
        ("needs" if finding.minimized else "ran under", remedies),
    ]
    return [(label, one_line(text)) for label, text in facts if text]


def report(finding: "Finding") -> str:
    opening = [
        f"# {finding.title}",
        f"Seen with {finding.case.target} {finding.version} on Python {finding.python}, "
        f"at depth {finding.depth}.\nHomonym calls this cause `{finding.id}`.",
        block(labelled(finding.facts())),
    ]
    return markdown(finding, opening)


def standing(entry: Entry | None) -> str:
    return f"{entry.known} ({entry.status})" if entry else "not in the catalogue"


def markdown(finding: "Reported", opening: Sequence[str], appendix: Sequence[str] = ()) -> str:
    """A report.md. Whatever came from a case or a compiler belongs in a block."""
    parts = [
        *opening,
        "## Reproducer",
        f"It failed {finding.failed_reruns} of {finding.reruns} runs in a new interpreter."
        + " It is not fully minimized." * (not finding.minimized),
        block(finding.reproducer),
        "Its output:",
        block(finding.output.strip() or "(none)"),
        *appendix,
    ]
    if entry := finding.entry:
        notes = [f"Status: {entry.status}.", entry.report, entry.note]
        notes += [f"Workaround: {entry.workaround}"] * bool(entry.workaround)
        parts += ["## What is known", *filter(None, notes)]
    return "\n\n".join(parts) + "\n"
