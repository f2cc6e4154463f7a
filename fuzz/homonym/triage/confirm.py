"""Making a finding of a suspect: its reproducer has to fail in a cold interpreter."""

from dataclasses import replace

import msgspec

from homonym.case.describe import features, history_line
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.run.cold import run_cold
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits
from homonym.targets.interface import Conditions
from homonym.targets.registry import target_named
from homonym.triage.blame import Suspect
from homonym.triage.finding import Finding
from homonym.triage.issue import compose
from homonym_oracles.verdict import Kind

_RERUNS = 3
# A step that is merely slow is no hang.
_COLD_FACTOR = 3
_MOST_ATTACHED = 1 << 20  # Characters in a file. This is what bounds the disk for a cause.


class Unconfirmed(msgspec.Struct, frozen=True):
    statuses: list[int | None]
    output: str
    reproducer: str


def unexplained_id(case: Case, kind: Kind) -> str:
    """With no remedy to go by, a cause is its symptom and the features that its case needs."""
    return f"{case.target}-{kind}-{digest(sorted(features(case)))[:8]}"


def hang_seconds(limits: Limits) -> float:
    return _COLD_FACTOR * limits.seconds


def confirm(runner: Runner, suspect: Suspect, thorough: bool) -> Finding | Unconfirmed:
    """Rerun until the reproducer fails; if `thorough`, go on, to learn how often it does."""
    case, verdict = suspect.case, suspect.verdict
    target = target_named(case.target)
    meaning, description = target.interpret(case), runner.describe(target)
    finding = described(runner, suspect)
    seconds = hang_seconds(runner.limits)
    toolchain, megabytes = runner.toolchain, runner.limits.megabytes
    under = Conditions(
        finding.title, toolchain.preload, seconds, megabytes, description.depth, toolchain.opt
    )
    under = replace(under, rerun=lambda: runner.run(case).evidence)
    reproducer = target.reproducer(case, meaning, verdict, under)
    runs = []
    for _ in range(1 if verdict.kind == "hang" else _RERUNS):
        runs.append(run_cold(runner, target, reproducer, 5 * seconds + 60))
        if runs[-1].status == 1 and not thorough:
            break
    failed = [run for run in runs if run.status == 1]
    if not failed:
        return Unconfirmed([run.status for run in runs], runs[-1].output, reproducer)
    attachments = suspect.attachments | target.attachments(case, meaning, verdict, under)
    return msgspec.structs.replace(
        finding,
        reproducer=reproducer,
        output=failed[0].output,
        failed_reruns=len(failed),
        reruns=len(runs),
        issue=compose(runner, case, verdict, under) if thorough else None,
        attachments={k: text for k, text in attachments.items() if len(text) <= _MOST_ATTACHED},
    )


def described(runner: Runner, suspect: Suspect) -> Finding:
    """What there is to say of a suspect before any script has run."""
    case, verdict = suspect.case, suspect.verdict
    target = target_named(case.target)
    meaning, description = target.interpret(case), runner.describe(target)
    cause = next((cause for cause in target.causes if cause.id == suspect.cause), None)
    needs = ", ".join(sorted(features(case))) or "nothing but a call"
    return Finding(
        id=suspect.cause or unexplained_id(case, verdict.kind),
        kind=verdict.kind,
        case=case,
        title=cause.title if cause else f"Unexplained {verdict.kind} in a case with {needs}",
        remedy=cause.remedy if cause else None,
        expected=verdict.expected,
        actual=verdict.actual,
        shared_name=suspect.shared_name,
        step=verdict.step,
        history=history_line(case, meaning),
        version=description.version,
        python=description.python,
        depth=target.depth_at(case, meaning, verdict.step, description.depth),
    )
