"""report.md: a finding as an issue that can be filed with the compiler's maintainers as it is."""

import difflib
import itertools
import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from homonym.case.model import Workload
from homonym.programs.kinds import program_of
from homonym.targets import ir
from homonym.targets.registry import target_named
from homonym.targets.switches import NO_CACHE, NO_JIT
from homonym.text import code, fenced, printable, prose
from homonym.triage.glance import (
    entry_point,
    facts,
    headline,
    how_often,
    never_on_a_gpu,
    outcomes,
    reaches,
)
from homonym.triage.issue import Issue
from homonym.triage.messages import innermost_frames, without_paths
from homonym.triage.title import culprits, listed
from homonym_corpus.catalogue import Entry

if TYPE_CHECKING:
    from homonym.triage.finding import Finding

__all__ = ["facts", "headline", "report"]

MOST_LINES = 80
_MOST_IR_LINES = 14
_IR_WIDTH = 400
_COMPLAINT = re.compile(r"^expected (?!status )(.*?), got (.*)$", re.MULTILINE)
_DOCSTRING = re.compile(r'\A""".*?"""\n', re.DOTALL)


def report(finding: "Finding") -> str:
    issue = finding.issue or Issue()
    head = [f"# {prose(finding.title)}", "", _versions(finding, issue), ""]
    tail = ["", *_outcome(finding), *_cause(finding), *_control(finding), *_setting(finding, issue)]
    tail += known(finding.entry, finding.version)
    return "\n".join([*head, *_program(finding, issue, MOST_LINES - len(head + tail)), *tail, ""])


def item(label: str, text: str) -> str:
    return f"- **{label}:** {text}"


def known(entry: Entry | None, version: str) -> list[str]:
    if entry is None:
        return []
    notes = [f"See {entry.report} ({prose(entry.status)})."] if entry.report else []
    if not entry.report and entry.status != "unreported":
        notes.append(f"Status: {prose(entry.status)}.")
    if entry.until and reaches(version, entry.until):
        notes.append(f"It was thought to be gone in {entry.until}.")
    elif entry.until:
        notes.append(f"It no longer fails in {entry.until}.")
    notes += [prose(entry.note)] if entry.note else []
    lines = [item("Known", " ".join(notes))] if notes else []
    return [*lines, item("Workaround", prose(entry.workaround))] if entry.workaround else lines


def _versions(finding: "Finding", issue: Issue) -> str:
    target = target_named(finding.target)
    compiler = f"{target.package or 'MLIR'} {finding.version}"
    if not finding.version[:1].isdigit():  # A tool of the user's own, by its name.
        compiler = finding.version
    parts = [compiler, *(p for p in issue.packages if finding.depth != "cpu" or "cuda" not in p)]
    if target.package or not issue.command:
        parts.append(f"Python {finding.python}")
    return prose(", ".join(filter(None, [*parts, issue.system]))) + "."


def _program(finding: "Finding", issue: Issue, room: int) -> list[str]:
    """The best form that fits."""
    if issue.command:
        forms = [
            (f"Save this as {code(issue.file)}, and run {code(issue.command)}:", issue.program)
        ]
    elif issue.program:
        forms = [(f"`python repro.py` (attached) {issue.method}:", issue.program)]
    else:
        script = _DOCSTRING.sub("", finding.reproducer)
        lead = "Save this as `repro.py`, and run `python repro.py`:"
        forms = [(lead, script), (lead, re.sub(r"\n\n+", "\n", script))]
    for lead, text in forms:
        if len(lines := [lead, "", *fenced(text, issue.language)]) <= room:
            return lines
    if workload := finding.case.workload:
        needs = f"It needs {listed([code(os.path.basename(path)) for path in workload.paths])}"
        return [
            f"Run `python repro.py` (attached). {needs}, and fails in {code(entry_point(finding))}."
        ]
    target = target_named(finding.target)
    listing = program_of(finding.case).listing()
    lead = "Run `python repro.py` (attached). Without its helpers and its check, the program is:"
    lines = [lead, "", *fenced(listing, "python" if target.package else "mlir")]
    return lines if len(lines) <= room else ["Run `python repro.py` (attached)."]


def _outcome(finding: "Finding") -> list[str]:
    expected, actual = outcomes(finding)
    often = how_often(finding)
    rate = [item("How often", f"It {often}.")] if often else []
    if finding.oracle == "outcome":
        death, _, message = (
            actual.partition(": ") if finding.kind != "rejected" else ("", "", actual)
        )
        said = prose(death[:1].upper() + death[1:])
        lines = [item("Expected", "It compiles and runs, or is refused as unsupported.")]
        if not message:
            return [*lines, item("Actual", f"{said}."), *rate]
        return [*lines, item("Actual", f"{said or 'It fails'}:"), *fenced(message), *rate]
    # The script's own words need no knowledge of how Homonym labels functions.
    if complaints := _COMPLAINT.findall(finding.output):
        wanted, got = complaints[-1]
        if wanted == "[]":  # It lists what is amiss.
            wanted = finding.expected
        remarks = re.findall(r"\d+ ulps? away|\d+ of \d+ elements are wrong", actual)
        remark = f" ({'; '.join(remarks)})" if remarks else ""
        return [item("Expected", _said(wanted)), item("Actual", _said(got) + remark), *rate]
    return [item("Expected", code(expected)), item("Actual", code(actual)), *rate]


def _said(text: str) -> str:
    """Words as they are, and a value as code."""
    if re.fullmatch(r"[a-z']+( [a-z']+)+", text):
        return text
    value = re.sub(r"( at \[[\d, ]+\]| again| for both)$", "", text)
    return code(printable(value, _IR_WIDTH)) + text[len(value) :]


def _cause(finding: "Finding") -> list[str]:
    guilt = finding.guilt
    frames = innermost_frames(guilt.trace)
    stack = [item("Innermost frames", "").rstrip(), *fenced("\n".join(frames))] if frames else []
    if not guilt.names:
        return stack
    names = culprits(finding.target, guilt.names, code)
    if "=" in guilt.names[0]:  # A setting is no culprit, and as a rule it is the control.
        is_control = finding.issue is not None and finding.issue.off == guilt.names
        return stack if is_control else [item("Cause", f"It goes away with {names}."), *stack]
    cause = item("Cause", names[:1].upper() + names[1:])
    if guilt.is_indirect:
        cause = item("Trigger", f"The failure comes later, but needs {names}")
    if tensors := ir.cudnn_tensors(guilt.after):
        return [f"{cause}, which gives cuDNN these tensors:", *_cut(tensors), *stack]
    if (
        guilt.before
        and guilt.after
        and (diff := _diff(ir.tidy(guilt.before), ir.tidy(guilt.after)))
    ):
        return [f"{cause}, which makes this change:", *_cut(diff, "diff"), *stack]
    return [f"{cause}.", *stack]


def _diff(before: str, after: str) -> list[str]:
    """With as much context as fits. If none does, a line that was only renumbered is no change."""
    old, new = (without_paths(text).splitlines() for text in (before, after))
    lines: list[str] = []
    keys: list[Callable[[str], str]] = [str, ir.skeleton]
    for key, context in itertools.product(keys, (_MOST_IR_LINES, 2, 1, 0)):
        matcher = difflib.SequenceMatcher(None, [*map(key, old)], [*map(key, new)], autojunk=False)
        diff = []
        for group in matcher.get_grouped_opcodes(context):
            diff.append("...")
            for tag, start, end, new_start, new_end in group:
                if tag != "equal":
                    diff += [f"-{line}" for line in old[start:end]]
                diff += [(" " if tag == "equal" else "+") + line for line in new[new_start:new_end]]
        lines = diff[1:] or lines
        if len(lines) <= _MOST_IR_LINES:
            break
    return lines


def _cut(lines: Sequence[str], language: str = "") -> list[str]:
    kept = [printable(line, _IR_WIDTH) for line in lines]
    if len(kept) > _MOST_IR_LINES:
        kept[_MOST_IR_LINES - 1 :] = [f"... and {len(kept) - _MOST_IR_LINES + 1} more lines"]
    return fenced("\n".join(kept), language)


def _control(finding: "Finding") -> list[str]:
    issue, workload = finding.issue, finding.case.workload
    if workload and not (issue and issue.off):
        return [item("Control", _own_control(finding, workload))]
    if issue is None:
        state = "" if finding.minimized else " The program is not fully minimized."
        return [item("Control", f"None was tried.{state}")]
    if issue.control:
        diff = fenced("\n".join(issue.control), "diff")
        return [item("Control", "With this change, it works as it should:"), *diff]
    if not issue.off:
        return [item("Control", "None. No small change was found with which it works.")]
    if "=" in issue.off[0]:
        switch = f"with {listed(list(map(code, issue.off)))}"
    elif finding.target in ("jax", "jax-cudnn"):
        switch = f"with {code('xla_disable_hlo_passes=' + ','.join(issue.off))}"
    else:
        switch = f"without {culprits(finding.target, issue.off, code)}"
    return [item("Control", f"It works as it should {switch}.")]


def _own_control(finding: "Finding", workload: Workload) -> str:
    cures = {NO_JIT.name: "with `NUMBA_DISABLE_JIT=1`", NO_CACHE.name: "with the disk cache off"}
    if finding.patch:
        return f"It works {cures.get(finding.patch, f'with the patch {code(finding.patch)}')}."
    if workload.right is not None:
        return "It works on the other toolchain."
    return "It works in a process of its own, on an empty cache."


def _setting(finding: "Finding", issue: Issue) -> list[str]:
    """All in which the run differed from a user's."""
    lines = []
    if finding.case.workload and finding.case.steps[3:]:
        lines.append(item("Steps", f"On one empty cache: {code(printable(finding.history, 600))}."))
    flags = finding.guilt.flags
    if flags and (finding.kind == "hang" or " of memory" in finding.actual):  # Too slow to search.
        lines.append(item("Flags", f"It ran with {listed(list(map(code, flags)))}."))
    elif flags:
        needs = listed(list(map(code, flags)))
        lines.append(item("Flags", f"It needs {needs}, and does not fail with the defaults."))
    elif target_named(finding.target).takes_flags(finding.case, finding.step):
        # Flags are dropped in the search for the guilty pass, and a short program has none.
        if issue.command or finding.guilt.names:
            lines.append(item("Flags", "It fails with the default flags."))
        else:
            lines.append(item("Flags", "Those that `repro.py` sets."))
    if never_on_a_gpu(finding):
        lines.append(item("Hardware", "This program has not run on a GPU."))
    if issue.preloaded:
        lines.append(
            item("Setup", "`repro.py` first runs extra code that is no part of the compiler.")
        )
    if finding.case.patches:
        lines.append(
            item("Setup", "`repro.py` works around another bug, which would hide this one.")
        )
    return lines
