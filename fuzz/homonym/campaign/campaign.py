"""A campaign of generated cases: what its jobs do next, and what their replies mean."""

import random
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from homonym.campaign.agenda import Agenda, Drawn, Guidance
from homonym.campaign.coordinator import Budget, Coordinator
from homonym.campaign.jobs import Pool, Reply
from homonym.campaign.ledger import CauseRecord, Ledger
from homonym.campaign.shards import Shard
from homonym.campaign.store import (
    ERRORS,
    RUN_AGAIN,
    UNCONFIRMED,
    State,
    Store,
    Totals,
    finding_folder,
    halting,
    is_library,
    set_aside,
)
from homonym.campaign.summary import Summary, summarized
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.errors import BadInput, Fatal, HarnessError, HomonymError
from homonym.programs.kinds import program_of
from homonym.programs.user.places import placed
from homonym.run.probing import THOROUGH, Probing
from homonym.run.runner import TOO_SLOW, Meaningless, Runner, Skipped
from homonym.run.toolchain import Description
from homonym.targets.registry import TARGETS
from homonym.triage.confirm import Unconfirmed, hang_seconds
from homonym.triage.examine import RUNS_OF_A_FAILING_CASE, Examination, examine
from homonym.triage.first_look import Look, first_look
from homonym.triage.folder import is_whole
from homonym.triage.shrink import Progress, Repeat, Shrunk, shrink_some
from homonym.triage.suspect import Suspect
from homonym_corpus.catalogue import catalogue
from homonym_oracles.verdict import rank

_SAMPLE_SECONDS = 2
_LONGEST_ENDGAME_SECONDS = 120
_MINIMIZE_SECONDS = 10  # Roughly, for one finding.
_RUNS_AT_A_TIME = 20  # Of a minimization. It is all that a kill can lose.
_SPARE_SHARE = 0.25  # Of all CPU. While triage has had less, there is some to spare.


@dataclass(frozen=True)
class Triaging:
    record: CauseRecord
    suspect: Suspect

    @property
    def case(self) -> Case:
        return self.suspect.case


class Campaign(Coordinator):
    state: State
    _hosts = False  # A user's own code.
    _is_own = False  # Whether findings keep their own cases, and never take the catalogue's.
    _measures = True  # Its reach.

    def __init__(
        self,
        store: Store,
        pool: Pool,
        targets: dict[str, Description],
        seed: int | None,
        guidance: Guidance = Guidance(),  # noqa: B008
        shard: Shard | None = None,
        shared_cases: int | None = None,
    ) -> None:
        super().__init__(store.folder, pool, targets)
        self.store = store
        self.state = store.state() or State(0 if shard else random.SystemRandom().randrange(2**32))
        self.state.seed = self.state.seed if seed is None else seed
        self.ledger = Ledger(store.records())
        if (self.state.hosted or is_library(store.folder)) and not self._hosts:
            raise BadInput(
                f"{store.folder}: holds a campaign over your own code; choose a new --out"
            )
        for name, description in targets.items():
            totals = self.state.targets.setdefault(name, Totals(description))
            if totals.description.fingerprint != description.fingerprint:
                raise BadInput(
                    f"{store.folder}: this campaign ran {name} on another toolchain or preload; "
                    "choose a new --out"
                )
            totals.description = description  # An earlier release may have noted less.
        self.agenda = self._agenda(guidance, shard, shared_cases)
        self._again: list[Drawn] = []  # Their jobs died.
        self._kept = self._take_up_kept_cases()  # By digest, with its folder, until it has run.
        self._again += (Drawn(case, None, key) for key, (case, _) in self._kept.items())
        self._asked = set() if self._hosts else set(self.agenda.open_targets)
        self._remarks: set[str] = set()
        self._fuzzing_cpu = self._triage_cpu = 0.0
        self._sampled = time.monotonic()
        self._written = {
            record.id: record.finding
            for record in self.ledger.records
            if record.finding and is_whole(finding_folder(store.folder, record.id))
        }
        with halting(store.folder):
            self._commit()

    def _agenda(self, guidance: Guidance, shard: Shard | None, shared_cases: int | None) -> Agenda:
        records, targets = self.ledger.records, list(self.targets)
        return Agenda(self.store, self.state, records, targets, guidance, shard, shared_cases)

    def _summary(self) -> Summary:
        summary = summarized(self.folder, self.state, self.ledger.records)
        summary.unchecked = self._unchecked(summary)
        if self._kept:
            summary.unchecked.append(
                f"{len(self._kept)} cases in {self.folder} have yet to run again"
            )
        summary.unfinished = len(self._fuzzing())
        summary.remarks = sorted(self._remarks) if summary.waiting else []
        for sort, count in ((ERRORS, summary.harness_errors), (UNCONFIRMED, summary.unconfirmed)):
            if count:
                summary.remarks.append(f"See {self.folder / sort}. A resume runs those again.")
        return summary

    def _unchecked(self, summary: Summary) -> list[str]:
        failing = {r.suspect.case.target for r in self.ledger.records if r.suspect}
        failing |= {r.finding.target for r in self.ledger.records if r.finding}
        idle = [
            f"{name} checked no call"
            for name in sorted(self._asked - failing)
            if not self.state.targets[name].counts.get("calls")
        ]
        if not (idle or summary.total("cases") or self._hosts):
            return ["this shard has no case"]
        return idle

    def _take_up_kept_cases(self) -> dict[str, tuple[Case, Path]]:
        """Those that were neither a pass nor a finding run again, and that run speaks for them."""
        for name in self.targets:
            self.state.targets[name].harness_errors = 0
        if all(case.target in self.targets for case, _ in self.store.kept(UNCONFIRMED)):
            self.ledger.records = [r for r in self.ledger.records if r.finding or r.suspect]
        kept = [*self.store.kept(ERRORS), *self.store.kept(UNCONFIRMED)]
        place = self.state.hosted.workload if self.state.hosted else None
        kept = [(placed(case, place), path) for case, path in kept]
        return {digest(case): (case, path) for case, path in kept if case.target in self.targets}

    def _fuzzing(self) -> list[Drawn]:
        return [tag for tag in (*self.pool.running, *self._again) if isinstance(tag, Drawn)]

    def _is_triage(self, tag: Drawn | Triaging) -> bool:
        return isinstance(tag, Triaging)

    def _identity(self, tag: Drawn | Triaging) -> str:
        return tag.digest if isinstance(tag, Drawn) else tag.record.id

    def _take_back(self, tag: Drawn | Triaging) -> None:
        if isinstance(tag, Drawn):  # A suspect stays in the ledger until its triage is over.
            self._again.append(tag)

    def _start(self, budget: Budget, left: float) -> bool:
        """Confirming comes first. Minimizing gets half the CPU, and all of it towards the end.

        Until then, a finding that shows no failure yet is minimized only with CPU to spare. A
        sample of a cause with a name is reduced only with CPU to spare, also at the end.
        """
        fuzzing = left > 0 and self.started < budget.cases and bool(self.agenda.open_targets)
        endgame = min(budget.seconds / 3, _LONGEST_ENDGAME_SECONDS)
        busy = [tag.record for tag in self.pool.running if isinstance(tag, Triaging)]
        for record in self.ledger.waiting(busy):
            suspect = record.suspect
            assert suspect
            target, tag = suspect.case.target, Triaging(record, suspect)
            if target not in self.targets or not self._has_room(target):
                continue
            needed = hang_seconds(budget.limits) if suspect.verdict.kind == "hang" else 0
            if record.stage == "confirm" and needed > max(left, 0):
                self._remarks.add(f"Confirming a hang takes a --time of over {needed:g}s.")
                continue
            if record.stage == "confirm" and (left > 0 or not record.finding):
                self._submit(
                    tag, target, first_look, suspect, self.ledger.seen(target), self._is_own
                )
                return True
            minor = rank(suspect.verdict.kind) > rank("rejected")
            due = 2 * (self._triage_cpu + _MINIMIZE_SECONDS) if minor else self._triage_cpu
            its_turn = due <= self._fuzzing_cpu and len(busy) < max(self.pool.count // 2, 1)
            wanted = its_turn or not fuzzing or left < endgame
            if record.is_sample and suspect.cause:
                triage = self.state.triage_cpu_seconds + _MINIMIZE_SECONDS
                wanted = its_turn and triage < _SPARE_SHARE * self.state.cpu_seconds
            if record.stage == "minimize" and wanted and left > 2:
                seen = self.ledger.seen(target)
                args = (suspect, record.progress, left - 1, _RUNS_AT_A_TIME, seen)
                self._submit(tag, target, shrink_some, *args)
                return True
        open_ = [name for name in self.agenda.open_targets if fuzzing and self._has_room(name)]
        if self._again and left > 0:
            self._start_case(self._again.pop())
            return True
        if open_ and (drawn := self.agenda.draw(open_, self._fuzzing(), self.ledger.records)):
            if drawn.counts:
                self.started += 1
            self._start_case(drawn)
        return bool(open_)

    def _start_case(self, drawn: Drawn) -> None:
        """A collision is escalated only where no wrong result is in hand, or in the catalogue."""
        latent_ok = set(catalogue())
        for record in self.ledger.records:
            if record.finding and record.finding.kind == "wrong-result":
                latent_ok.add(record.id)
            elif record.finding:
                latent_ok.discard(record.id)
        target, probing, runs = drawn.case.target, Probing(drawn.off, measures=self._measures), 1
        if drawn.digest in self._kept:
            probing, runs = THOROUGH, RUNS_OF_A_FAILING_CASE
        is_brief = True  # Steering has later cases run past this failure.
        args = drawn.case, latent_ok, self.ledger.seen(target), probing, runs, is_brief
        self._submit(drawn, target, examine, *args)

    def _submit(
        self, tag: Drawn | Triaging, target: str, task: Callable[..., object], *args: object
    ) -> None:
        self.pool.submit(tag, _on_toolchain, target, self.targets[target], task, *args)

    def _has_room(self, target: str) -> bool:
        """Jobs that use a GPU share its memory."""
        most = self.targets[target].most_jobs or self.pool.count
        return sum(tag.case.target == target for tag in self.pool.running) < most

    def _record(self, reply: Reply) -> None:
        tag, value, done = reply.tag, reply.value, None
        if isinstance(tag, Drawn):
            self._fuzzing_cpu += reply.cpu_seconds
            self.state.targets[tag.case.target].cpu_seconds += reply.cpu_seconds
            kept = self._kept.pop(tag.digest, None)
            self._examined(tag, value)
            if kept and isinstance(value, HarnessError):
                self._errors_in_a_row = 0  # An old error says nothing of the cases to come.
            elif kept:
                set_aside(kept[1], self.folder / RUN_AGAIN)
            result = value if isinstance(value, Examination) else None
            self.agenda.learn(tag, result, reply.cpu_seconds)
            done = tag.digest
        else:
            self._triage_cpu += reply.cpu_seconds
            self.state.triage_cpu_seconds += reply.cpu_seconds
            self.agenda.charge(tag.case.target, reply.cpu_seconds)
            self._triaged(tag, value)
        self._commit(done, sample=time.monotonic() - self._sampled > _SAMPLE_SECONDS)

    def _examined(self, drawn: Drawn, result: Examination | HomonymError) -> None:
        case, totals = drawn.case, self.state.targets[drawn.case.target]
        if isinstance(result, Skipped):
            totals.skip(str(result))
        elif isinstance(result, Meaningless):
            totals.discarded += 1
            self.started -= 1
        elif isinstance(result, HomonymError):
            self._error(case, result)
        else:
            totals.add(result)
            if not drawn.counts:
                totals.cases -= 1
            for feature in program_of(case).features:
                totals.features[feature] = totals.features.get(feature, 0) + 1
            self.state.triage_cpu_seconds += result.triage_cpu_seconds
            for suspect in result.suspects:
                self.ledger.note(suspect, self._spent().cpu_seconds)

    def _triaged(self, tag: Triaging, value: object) -> None:
        record, suspect = tag.record, tag.suspect
        if isinstance(value, HomonymError):
            self._error(suspect.case, value)
            self.ledger.abandoned(record, suspect)
        elif isinstance(value, Progress):
            self.ledger.paused(record, suspect, value)
        elif isinstance(value, Shrunk):
            self.ledger.shrunk(record, suspect, value)
        elif isinstance(value, Repeat):
            self.ledger.repeated(record, suspect, value)
        elif isinstance(value, Look):
            self.ledger.looked(record, suspect, value)
        if isinstance(value, Look | Shrunk):
            value = value.result
        if isinstance(value, Unconfirmed) and not (record.finding or suspect.repeats):
            if suspect.verdict.kind == "hang" and value.statuses == [0]:
                self.state.targets[suspect.case.target].skip(TOO_SLOW)
                self.ledger.drop(record)
            else:
                notes = f"{suspect.verdict}\ncold statuses: {value.statuses}\n{value.output}"
                texts = {"repro.py": value.reproducer, "notes.txt": notes}
                self.store.keep(UNCONFIRMED, suspect.case, texts)

    def _error(self, case: Case, error: HomonymError) -> None:
        self.state.targets[case.target].harness_errors += 1
        self._note_error(error)
        self.store.keep(ERRORS, case, {"error.txt": str(error)})

    def _save(self) -> None:
        self._commit(sample=True)

    def _commit(self, done: str | None = None, sample: bool = False) -> None:
        self._spent()
        if sample:
            self._sampled = time.monotonic()
        self.agenda.mark_place(self._fuzzing())
        self.store.commit(self.state, self.ledger.records, done, sample)
        findings = {r.id: r.finding for r in self.ledger.records if r.finding}
        for id_, finding in findings.items():
            if self._written.get(id_) is not finding:
                finding.write(finding_folder(self.folder, id_))
        self._written = findings

    def _reload(self) -> None:
        self.state = self.store.state() or self.state
        self.ledger = Ledger(self.store.records())


def _on_toolchain(
    runner: Runner, target: str, wanted: Description, task: Callable[..., object], *args: object
) -> object:
    """A job may be on another machine, or have started after an upgrade."""
    try:
        found = runner.describe(TARGETS[target])
    except HomonymError as error:
        raise Fatal(f"on {socket.gethostname()}, {error}") from None
    if (found.fingerprint, found.depth) != (wanted.fingerprint, wanted.depth):
        raise Fatal(
            f"{socket.gethostname()} has another build of {target} than the campaign: "
            f"{found.version} at depth {found.depth}, not {wanted.version} at depth {wanted.depth}"
        )
    return task(runner, *args)
