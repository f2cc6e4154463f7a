"""An outcome as text or as JSON."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from homonym.audit.findings import Audited, Defect, Problem
from homonym.audit.symbols import python_name
from homonym.text import printable
from homonym_corpus.catalogue import catalogue

_FINDINGS_SHOWN, _FILES_SHOWN = 20, 6


def as_json(outcome: Audited, cpu_seconds: float) -> dict[str, object]:
    return {
        "entries": outcome.entries,
        "unused": outcome.unused,
        "unreadable": len(outcome.unreadable),
        "undecided": len(outcome.undecided),
        "unchecked": [
            *_unreadable(outcome),
            *(f"{python_name(symbol)}: undecided: {symbol}" for symbol in outcome.undecided),
        ],
        "cpu_seconds": round(cpu_seconds, 2),
        "findings": list(map(_finding_as_json, outcome.findings)),
    }


def _finding_as_json(finding: Defect) -> dict[str, object]:
    problem = finding.problem
    known = catalogue().get(problem.cause)
    return {
        "id": problem.cause,
        "target": "numba",
        "oracle": problem.oracle,
        "kind": problem.kind,
        "known": known and known.known,
        "status": known and known.status,
        "function": finding.function,
        "symbol": finding.symbol,
        "files": list(map(str, finding.files)),
        "message": f"{problem.title}: {finding.message}",
        "advice": problem.advice,
    }


def as_text(outcome: Audited, writer: Callable[[Path], str] | None = None) -> Iterator[str]:
    """Lines that a terminal will not act on. `writer` says who wrote a file."""
    by_problem = defaultdict(list)
    for finding in outcome.findings:
        by_problem[finding.problem].append(finding)
    for problem, findings in by_problem.items():
        yield from map(printable, _section(problem, findings, writer))
    yield from map(printable, _totals(outcome))


def _section(
    problem: Problem, findings: list[Defect], writer: Callable[[Path], str] | None
) -> Iterator[str]:
    for finding in findings[:_FINDINGS_SHOWN]:
        yield f"{problem.title}: {finding.function}"
        yield f"  evidence  {finding.message}"
        for file in finding.files[:_FILES_SHOWN]:
            yield f"  file      {file}"
            if writer:
                yield f"            {writer(file)}"
        yield from _more(len(finding.files) - _FILES_SHOWN, "            ")
        yield ""
    yield from _more(len(findings) - _FINDINGS_SHOWN, "")
    known = catalogue().get(problem.cause)
    label = (
        f" ({', '.join(filter(None, [known.known, known.status, known.report]))})" if known else ""
    )
    yield f"Likely cause: {problem.cause}{label}"
    yield f"  {problem.why}"
    yield f"What to do: {problem.advice}"
    yield ""


def _totals(outcome: Audited) -> Iterator[str]:
    for line in _unreadable(outcome)[:_FILES_SHOWN]:
        yield f"Could not read {line}"
    yield from _more(len(outcome.unreadable) - _FILES_SHOWN, "")
    yield (
        f"Read {_count(outcome.entries, 'entry', 'entries')} in "
        f"{_count(outcome.folders, 'folder')}, and compared the bodies of "
        f"{_count(outcome.shared, 'shared symbol')}. "
        f"{_count(len(outcome.unreadable), 'file')} could not be read."
    )
    if outcome.unused:
        yield (
            f"Left out {_count(outcome.unused, 'entry', 'entries')} that Numba would not load: "
            "the source has changed, or no readable index names them."
        )
    if outcome.undecided:
        yield (
            f"Undecided for {_count(len(outcome.undecided), 'symbol')}, whose copies differ in "
            "ways that optimization may explain. That is usual."
        )
    if outcome.findings:
        yield f"{_count(len(outcome.findings), 'finding')}."
    else:
        yield "No findings." if outcome.checked_something else "Nothing was checked."


def _unreadable(outcome: Audited) -> list[str]:
    return [f"{path}: {why}" for path, why in outcome.unreadable.items()]


def _more(count: int, indent: str) -> Iterator[str]:
    if count > 0:
        yield f"{indent}and {count} more, which `homonym audit --json` lists"


def _count(count: int, one: str, several: str = "") -> str:
    return f"{count} {one if count == 1 else several or one + 's'}"
