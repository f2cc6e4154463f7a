"""Making a finding of a suspect: its reproducer has to fail in a cold interpreter."""

from dataclasses import replace

import msgspec

from homonym.history.line import history_line
from homonym.programs.kinds import program_of
from homonym.run.cold import ColdRun, run_cold
from homonym.run.runner import Runner
from homonym.run.toolchain import Limits
from homonym.targets.interface import Conditions
from homonym.targets.registry import target_named
from homonym.targets.switches import Guilt
from homonym.triage.aside import is_luck
from homonym.triage.blame import steadied
from homonym.triage.finding import Finding
from homonym.triage.guilt import guilt_of
from homonym.triage.identity import Identity, patch_of
from homonym.triage.issue import compose
from homonym.triage.suspect import Suspect
from homonym.triage.title import title
from homonym_corpus.catalogue import catalogue

# A step that is merely slow is no hang.
_COLD_FACTOR = 3
_MOST_COLD_RUNS = 6  # For a failure that comes and goes only in a new interpreter.
_MOST_ATTACHED = 1 << 20  # Characters in a file. This is what bounds the disk for a cause.


class Unconfirmed(msgspec.Struct, frozen=True):
    statuses: list[int | None]
    output: str
    reproducer: str


def hang_seconds(limits: Limits) -> float:
    return _COLD_FACTOR * limits.seconds


def explained(runner: Runner, suspect: Suspect) -> Finding | Unconfirmed:
    """Confirmed as it stands, with its guilty pass."""
    suspect = steadied(runner, suspect)
    return confirm(runner, suspect, thorough=False, guilt=guilt_of(runner, suspect))


def confirm(
    runner: Runner, suspect: Suspect, thorough: bool, guilt: Guilt | None = None
) -> Finding | Unconfirmed:
    """`thorough` is for a small case: it gets its guilty pass, and all that a report needs."""
    suspect = steadied(runner, suspect)
    if is_luck(suspect):
        return Unconfirmed([], "only some runs fail, and no patch explains that", "")
    if guilt is None and thorough:
        guilt = guilt_of(runner, suspect)
    case, verdict, rate = suspect.case, suspect.verdict, suspect.rate
    target = target_named(case.target)
    program, finding = program_of(case), described(runner, suspect, guilt)
    seconds = hang_seconds(runner.limits)
    plain = Conditions(
        finding.title,
        runner.toolchain.preload,
        seconds,
        runner.limits.megabytes,
        suspect.depth or runner.describe(target, case.workload).depth,
        runner.toolchain.opt,
        rerun=lambda: runner.run(case).evidence,
        guilt=finding.guilt,
        calls=rate.calls_needed,
        runs=rate.runs_needed,
        env=runner.host(case.target).environment(case.workload) if case.workload else {},
    )
    # A user's own steps may each take as long as a whole case.
    patience = (5 + (len(case.steps) if case.workload else 0)) * seconds + 60
    runs: list[ColdRun] = []

    def fails(conditions: Conditions) -> bool:
        script = program.reproducer(verdict, conditions)
        runs.append(run_cold(runner, target, script, patience))
        return runs[-1].status == 1

    under, shown = plain, fails(plain)
    if not (shown or suspect.is_slow or plain.runs > 1):
        # Its hash seed may matter, or else it may fail only now and then.
        under = replace(plain, relaunch=True)
        tries = next((n for n in range(1, _MOST_COLD_RUNS + 1) if fails(under)), 0)
        shown = tries == 1
        if tries > 1:
            rate = msgspec.structs.replace(rate, runs=1 / tries)
            under = replace(under, runs=rate.runs_needed)
            shown = fails(under)
    reproducer = program.reproducer(verdict, under)
    if not shown:
        return Unconfirmed([run.status for run in runs], runs[-1].output, reproducer)
    attachments = suspect.attachments | program.attachments(verdict, under)
    return msgspec.structs.replace(
        finding,
        reproducer=reproducer,
        output=runs[-1].output,
        failed_reruns=1,
        reruns=1,
        failure_rate=rate.share,
        rate=rate,
        issue=compose(runner, case, verdict, under) if thorough else None,
        attachments={k: text for k, text in attachments.items() if len(text) <= _MOST_ATTACHED},
    )


def described(runner: Runner, suspect: Suspect, guilt: Guilt | None = None) -> Finding:
    """What there is to say of a suspect before any script has run."""
    case, verdict = suspect.case, suspect.verdict
    program = program_of(case)
    description = runner.describe(program.target, case.workload)
    entry, patch = catalogue().get(suspect.cause or ""), patch_of(case.target, suspect.cause)
    return Finding(
        id=suspect.cause or Identity.of(case, verdict.kind, suspect.place, guilt).id,
        kind=verdict.kind,
        case=case,
        title=entry.title if entry else title(case, verdict, guilt or Guilt(), patch),
        patch=patch.name if patch else None,
        expected=verdict.expected,
        actual=verdict.actual,
        shared_name=suspect.shared_name,
        step=verdict.step,
        history=history_line(case.history, program),
        version=description.version,
        python=description.python,
        depth=program.depth_at(verdict.step, suspect.depth or description.depth),
        guilt=guilt or Guilt(),
        place=suspect.place,
        is_searched=guilt is not None,
        failure_rate=suspect.rate.share,
        rate=suspect.rate,
    )
