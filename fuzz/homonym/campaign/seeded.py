"""A campaign over a user's own modules: each as it is, and then perhaps mutants of them."""

import contextlib
import random
from collections import deque
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from homonym.campaign.account import capped
from homonym.campaign.agenda import Agenda, Drawn, Guidance, steering
from homonym.campaign.campaign import Campaign
from homonym.campaign.jobs import Pool
from homonym.campaign.ledger import CauseRecord
from homonym.campaign.shards import Shard
from homonym.campaign.store import State, Store
from homonym.campaign.summary import Summary
from homonym.case.files import digest
from homonym.case.model import Case
from homonym.errors import BadInput, HomonymError
from homonym.importing import launches, mutants
from homonym.importing.imported import Imported, Result
from homonym.programs.kinds import program_of
from homonym.run.toolchain import Description
from homonym.triage.examine import Examination

_MOST_TRIES = 2000  # In a row, after which the modules are taken to have no more mutants.
_NOT_RUN = Result(obstacle="it has not run")


class SeededCampaign(Campaign):
    _measures = False  # It would cost more than the cases, where each seed shows a new pattern.

    def __init__(
        self,
        store: Store,
        pool: Pool,
        targets: dict[str, Description],
        seed: int | None,
        modules: Sequence[Imported],
        mutates: bool,
    ) -> None:
        self._modules, self._mutates, self._is_own = modules, mutates, not mutates
        self._results = [[_NOT_RUN] * len(module.cases) for module in modules]
        self._accounts = [m.account(r) for m, r in zip(modules, self._results, strict=True)]
        # By the digest of a case: each module that has it, and which of its cases it is.
        self._places: dict[str, list[tuple[int, int]]] = {}
        for number, module in enumerate(modules):
            for nth, case in enumerate(module.cases):
                self._places.setdefault(digest(case), []).append((number, nth))
        super().__init__(store, pool, targets, seed)

    def _agenda(self, guidance: Guidance, shard: Shard | None, shared_cases: int | None) -> Agenda:
        cases = [case for module in self._modules for case in module.cases]
        # A resume runs them again: only a run says which are fit to mutate, and with what names.
        return _SeededAgenda(self.store, self.state, cases, self._mutates)

    def _examined(self, drawn: Drawn, result: Examination | HomonymError) -> None:
        super()._examined(drawn, result)
        if isinstance(result, HomonymError):
            outcome = Result(obstacle=str(result)[-300:])
        else:
            outcome = Result.of(result.refusal, result.counts, result.suspects)
        for number, nth in self._places.get(drawn.digest, []):
            self._results[number][nth] = outcome
            self._accounts[number] = self._modules[number].account(self._results[number])

    def _summary(self) -> Summary:
        summary, entries = super()._summary(), list(self._accounts)
        summary.extra["modules"], summary.can_go_on = entries, self._mutates
        lacking = [f"{e['name']}: {e['not_checked']}" for e in entries if e["not_checked"]]
        if self._mutates:
            summary.left_out = lacking
            count = f"{len(entries) - len(lacking)} of {len(entries)}"
            summary.remarks += capped([f"Not checked in full: {line}" for line in lacking], "  ")
            summary.remarks.append(f"{count} functions in the seeds were checked in full.")
            return summary
        for entry in (entry for entry in entries if entry["outputs"]):
            summary.remarks.append(f"{entry['name']}: {entry['summary']}")
            summary.remarks += capped([f"  {words}" for words in entry["outputs"]], "  ")
            summary.remarks += [f"  not compiled as written: {why}" for why in entry["changes"]]
        summary.unchecked += lacking
        return summary

    def _unchecked(self, summary: Summary) -> list[str]:
        """Where there are no mutants, each module says why it was not checked."""
        return super()._unchecked(summary) if self._mutates else []


class _SeededAgenda(Agenda):
    def __init__(self, store: Store, state: State, cases: Sequence[Case], mutates: bool) -> None:
        super().__init__(store, state, (), (), Guidance(), None, None)
        self._waiting = deque({digest(case): case for case in cases}.items())
        self._mutates = mutates
        self._parents: list[tuple[Case, list[str]]] = []  # Each passed, and has its symbols.
        self._source = random.Random(f"{state.seed} {state.seconds}")

    @property
    def open_targets(self) -> list[str]:
        if self._waiting:
            return [self._waiting[0][1].target]
        return [case.target for case, _ in self._parents[:1]]

    def draw(
        self, targets: Collection[str], under_way: Sequence[Drawn], records: Sequence[CauseRecord]
    ) -> Drawn | None:
        if self._waiting:
            key, case = self._waiting.popleft()
            return Drawn(case, 0, key)
        for _ in range(_MOST_TRIES):
            parent, symbols = self._source.choice(self._parents)
            mutate = mutants.mutant if parent.functions else launches.mutant
            with contextlib.suppress(BadInput):
                mutant = mutate(parent, symbols, self._source) or parent
                program_of(mutant).validate()
                key = digest(mutant)
                if not (self._store.has_run(key) or any(d.digest == key for d in under_way)):
                    patches, off = steering(mutant.target, random.Random(key).random(), records)
                    return Drawn(replace(mutant, patches=patches), None, key, off)
        self._parents.clear()
        return None

    def learn(self, drawn: Drawn, result: Examination | None, cpu_seconds: float) -> None:
        """A seed that fails is not mutated, since its mutants would only fail again."""
        is_seed = drawn.index is not None
        if self._mutates and is_seed and result and not (result.suspects or result.refusal):
            self._parents.append((drawn.case, result.symbols))
