"""Running a case, and naming the cause of each failure as far as that is cheap."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from msgspec.structs import replace

from homonym.case.model import Call, Case
from homonym.errors import BadInput
from homonym.programs.kinds import program_of
from homonym.programs.user.usage import LOADING, Aside, Observed, Usage, observed
from homonym.run import reach
from homonym.run.probing import THOROUGH, Probing
from homonym.run.runner import TOO_SLOW, Runner, Skipped
from homonym.triage.aside import sifted, unraceable
from homonym.triage.blame import blame
from homonym.triage.identity import Seen
from homonym.triage.repeats import recognized
from homonym.triage.suspect import Suspect
from homonym_oracles.evidence import Defined, Reached

# Runs that must pass before a case that is said to fail is said not to.
RUNS_OF_A_FAILING_CASE = 8


@dataclass
class Examination:
    suspects: list[Suspect] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    refusal: str | None = None
    triage_cpu_seconds: float = 0
    symbols: list[str] = field(default_factory=list)
    reached: reach.Lines = field(default_factory=dict)
    observed: Observed = field(default_factory=Observed)  # Of a user's own code.

    @property
    def left_out(self) -> str:
        """Why the first entry point that could not be judged was left out, if any was."""
        if not self.observed.aside:
            return ""
        name, how = next(iter(self.observed.aside.items()))
        return f"{name!r} is {how.sort}: {how.why}"


def examine(
    runner: Runner,
    case: Case,
    latent_ok: Set[str] | None = frozenset(),
    seen: Seen = (),
    probing: Probing = THOROUGH,
    runs: int = 1,
    is_brief: bool = False,
) -> Examination:
    """Run a case, up to `runs` times until it fails, and blame what fails.

    A collision is escalated unless its cause is in `latent_ok`; None stands for every cause.
    `seen` has the earlier findings that no patch cures. `is_brief` is as for `blame`.
    """
    for _ in range(runs):
        outcome = runner.run(case, probing=probing)
        failed = any(verdict.aspect != "serial" for verdict in outcome.verdicts)
        if failed or outcome.refusal or outcome.too_slow:
            break
    started = runner.cpu_seconds() if outcome.verdicts else 0
    if probing.off and failed:  # A compiler that lacks a pass may fail for that alone.
        outcome = runner.run(case, probing=replace(probing, off=()))
    if case.original and case.functions and outcome.verdicts:
        # Only a graph can be reduced, and only there can a patch act on a spelling.
        respelled = runner.run(replace(case, original=""), probing=replace(probing, off=()))
        if [v.kind for v in respelled.verdicts[:1]] == [outcome.verdicts[0].kind]:
            outcome = respelled
    if outcome.too_slow and not outcome.verdicts:
        raise Skipped(TOO_SLOW)
    result = Examination([], dict(outcome.counts()), outcome.refusal)
    result.symbols = [event.symbol for event in outcome.evidence if isinstance(event, Defined)]
    result.reached = reach.union(e.lines for e in outcome.evidence if isinstance(e, Reached))
    if case.workload:
        result.observed = observed(case, outcome.evidence)
    for suspect in sifted_suspects(
        runner, blame(runner, outcome, is_brief=is_brief), result.observed
    ):
        wanted = latent_ok is not None and suspect.cause not in latent_ok
        if wanted and suspect.verdict.kind == "collision":
            suspect = _escalated(runner, suspect)
        result.suspects.append(recognized(runner, suspect, seen))
    if started:
        result.triage_cpu_seconds = runner.cpu_seconds() - started
    return result


def sifted_suspects(runner: Runner, suspects: list[Suspect], seen: Observed) -> Iterator[Suspect]:
    """Those that are set aside are noted in `seen`."""
    for suspect in suspects:
        if functions := unraceable(suspect):
            seen.usage.setdefault(LOADING, Usage()).unraced |= functions
            continue
        found, step = sifted(runner, suspect), suspect.case.steps[suspect.verdict.step]
        if isinstance(found, Suspect):
            yield found
        if isinstance(step, Call) and isinstance(found, Aside):
            seen.aside[step.callee] = found
        elif isinstance(step, Call):
            seen.checked.add(step.callee)


def _escalated(runner: Runner, suspect: Suspect) -> Suspect:
    for witness in map(program_of, program_of(suspect.case).witnesses(suspect.verdict.step)):
        try:
            witness.validate()
            after = runner.run(witness.pruned())
        except BadInput:
            continue
        if after.verdicts and after.verdicts[0].kind == "wrong-result":
            worse = blame(runner, after)[0]
            if worse.cause == suspect.cause and worse.verdict.kind == "wrong-result":
                return worse
    return suspect
