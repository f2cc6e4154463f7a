"""A finding at a glance, for the terminal."""

import itertools
import re
from typing import TYPE_CHECKING

from packaging.version import InvalidVersion, Version

from homonym.case.model import Call, Make
from homonym.text import one_line
from homonym.triage.identity import patch_of
from homonym.triage.messages import gist, last_words
from homonym.triage.title import culprits
from homonym.triage.words import KINDS, STATUSES
from homonym_corpus.catalogue import Entry
from homonym_oracles.verdict import rank

if TYPE_CHECKING:
    from homonym.triage.finding import Finding

_BITS = re.compile(r" \((?:bfloat16|float32|float64) 0x[0-9a-f]+\)")
_MOST_CALLS = 4  # A longer list of nothing but calls tells a reader nothing.
_NOTATION = {
    r"\w\{[^{}]+\}": "f{7} is the closure f over 7",
    r"\bfork\b[^;]*\[": "fork [...] runs in a forked child",
    r"\bfresh\b[^;]*\[": "fresh [...] runs in a new interpreter",
}
_EVALUATED = {
    "lowered": "the HLO that JAX emits",
    "compiled": "the optimized HLO for an H100",
    "graph": "the optimized HLO and the cuDNN graphs for an H100",
}


def headline(finding: "Finding") -> str:
    known = standing(finding.entry, finding.version)
    if finding.case.workload:
        place = f"{entry_point(finding)} on {finding.target} {finding.version}"
        return f"{KINDS[finding.kind].name} in {place}: {known}"
    return f"{KINDS[finding.kind].name} in {finding.case.target} {finding.version}: {known}"


def entry_point(finding: "Finding") -> str:
    """The part of a user's own code that fails."""
    workload, step = finding.case.workload, finding.case.steps[finding.step]
    assert workload
    if workload.kind == "script":
        return "the script"
    if not isinstance(step, Call):
        return "loading the library" if workload.kind == "library" else "collecting the tests"
    return f"entry point {step.callee!r}" if workload.kind == "library" else step.callee


def facts(finding: "Finding") -> list[tuple[str, str]]:
    expected, actual = outcomes(finding)
    names, patches = finding.guilt.names, ", ".join(finding.case.patches)
    others = finding.elsewhere.items()
    facts = [
        ("cause", finding.title),
        ("expected", expected if finding.oracle != "outcome" else ""),
        ("got", actual),
        ("how often", how_often(finding)),
        ("symbol", finding.shared_name),
        ("steps", _history(finding)),
        ("at fault", culprits(finding.target, names) if names else ""),
        ("flags", ", ".join(finding.guilt.flags)),
        ("to avoid", _advice(finding)),
        ("also", "; ".join(f"the target {name} {how}" for name, how in others if "fails" in how)),
        ("no GPU", _evaluated(finding)),
        ("patched", f"it ran with {patches}, to get past other bugs" if patches else ""),
        ("case", "the catalogue's own; the generated one is found.json" if finding.found else ""),
    ]
    lines = [(label, one_line(text, 600)) for label, text in facts if text]
    shown = " ".join(text for label, text in lines if label in ("expected", "symbol", "steps"))
    if legend := [words for sign, words in _NOTATION.items() if re.search(sign, shown)]:
        lines.append(("notation", "; ".join(legend)))
    return lines


def _advice(finding: "Finding") -> str:
    patch = patch_of(finding.target, finding.id)
    if finding.case.workload and patch and patch.ships:
        return "`homonym mitigate` writes a module that cures it, and checks that."
    if finding.entry:
        return finding.entry.workaround
    workload = finding.case.workload
    if workload and patch is None and workload.right is None and finding.kind != "missed-hit":
        return "It fails with the disk cache off too, so look for state that the calls share."
    return ""


def outcomes(finding: "Finding") -> tuple[str, str]:
    """What was expected and what came, with the bits of a number only where it is nearly right."""
    expected, actual = finding.expected, finding.actual
    if finding.oracle == "outcome":
        actual, why = gist(actual), last_words(finding.output) if finding.kind == "crash" else ""
        return expected, actual if why in actual else f"{actual}: {why}"
    actual = re.sub(r", \d{3,} ulps away", "", actual)  # As earlier releases stored it.
    if " ulp" in actual:
        return expected, actual
    return _BITS.sub("", expected), _BITS.sub("", actual)


def how_often(finding: "Finding") -> str:
    """Empty for a failure that always shows."""
    if finding.failure_rate < 1:
        percent = 100 * finding.failure_rate
        return f"fails in about {min(percent, 99):.2g}% of tries"
    if finding.failed_reruns < finding.reruns:
        return f"failed in {finding.failed_reruns} of {finding.reruns} runs"
    return ""


def standing(entry: Entry | None, version: str) -> str:
    if entry is None:
        return "new to Homonym"
    if not entry.until:
        return f"{entry.known} ({entry.status})"
    fix = f"fixed in {entry.until}"
    if entry.status not in ("fixed", "unreported", "open"):
        fix = f"{entry.status}; gone in {entry.until}"
    if reaches(version, entry.until):
        fix += f", yet it fails in {version}"
    # An earlier number is that of another package, through which this one was reached.
    elif reaches(version, entry.since or "0"):
        fix += f"; you have {version}"
    return f"{entry.known} ({fix})"


def status(finding: "Finding") -> str:
    """A key of `STATUSES`."""
    entry = finding.entry
    if entry is None:
        return "new"
    if entry.until and reaches(finding.version, entry.until):
        return "back"
    return entry.status


def urgency(finding: "Finding") -> tuple[bool, int, bool, int]:
    """The worst sorts first. What is by design is no bug, so it goes last whatever its symptom.

    Of equally bad findings, one that is ready to file comes first, and then the least known.
    """
    news = list(STATUSES).index(status(finding))
    return status(finding) == "documented", rank(finding.kind), not finding.minimized, news


def reaches(version: str, release: str) -> bool:
    """A development build may be from before a fix. A label that is no version has reached none."""
    try:
        return Version(version) >= Version(release)
    except InvalidVersion:
        return False


def never_on_a_gpu(finding: "Finding") -> bool:
    """Whether a wrong value has only ever come from an evaluator."""
    seen_on_one = finding.entry is not None and "device" in finding.entry.depths
    return finding.oracle == "results" and finding.depth in _EVALUATED and not seen_on_one


def _evaluated(finding: "Finding") -> str:
    if finding.oracle != "results" or finding.depth not in _EVALUATED:
        return ""
    text = f"these values come from evaluating {_EVALUATED[finding.depth]}"
    return f"{text}; this case has not run on a GPU" if never_on_a_gpu(finding) else text


def _history(finding: "Finding") -> str:
    if finding.case.workload:  # A second run of the same code is the one on a warm cache.
        return one_line(finding.history)
    steps = [step for step, _ in itertools.groupby(finding.history.split("; "))]
    if all(isinstance(step, Call | Make) for step in finding.case.steps[1:]):
        steps = list(dict.fromkeys(steps))
        if not 1 < len(steps) <= _MOST_CALLS:
            return ""
    return one_line("; ".join(steps))
