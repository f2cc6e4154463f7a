"""A campaign over a user's own code: a first look at each entry point, and then histories."""

import hashlib
import itertools
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from homonym.campaign import library_json
from homonym.campaign.account import account
from homonym.campaign.agenda import Agenda, Drawn, Guidance, steering
from homonym.campaign.campaign import Campaign, Triaging
from homonym.campaign.jobs import Pool, Reply
from homonym.campaign.ledger import CauseRecord
from homonym.campaign.shards import Shard
from homonym.campaign.store import Hosted, State, Store, is_library
from homonym.campaign.summary import Summary
from homonym.case.files import digest
from homonym.case.model import Call, Case, Workload
from homonym.disk import require_utf8
from homonym.errors import BadInput
from homonym.programs.user import generate as workloads
from homonym.programs.user.endings import Ending, alone
from homonym.programs.user.usage import LOADING, Aside, Observed, Usage
from homonym.run.host import Opened, UnknownEntries
from homonym.run.runner import Runner
from homonym.run.toolchain import Description
from homonym.targets.registry import HOSTS
from homonym.triage.examine import Examination

_MOST_REPEATS = 300  # In a row, after which small code is taken to have no more histories.


class HostedCampaign(Campaign):
    _hosts = True

    def __init__(
        self,
        store: Store,
        pool: Pool,
        target: str,
        workload: Workload,
        opened: Opened,
        description: Description,
        python: str,
        seed: int | None,
    ) -> None:
        identity = _identity(workload, opened, description, python)
        state, records, usage = store.state(), store.records(), store.usage()
        if is_library(store.folder):
            old = library_json.read(store.folder)
            state, records, usage = old.state, old.records, old.usage
        if state is None:
            hosted = Hosted(workload, identity, opened.entries)
            state = State(random.SystemRandom().randrange(2**32), hosted=hosted)
            _note_sources(hosted, opened.sources)
        _require_the_same(store, state, identity)
        assert state.hosted
        # What was broken gets another chance, since the limits may be wider now.
        for name in [name for name, how in state.hosted.aside.items() if how.sort == "broken"]:
            del state.hosted.aside[name]
            state.hosted.surveyed.discard(name)
        store.note_usage(usage)
        store.commit(state, records)
        self._target, self._usage = target, usage
        super().__init__(store, pool, {target: description}, seed)

    def status(self, summary: Summary) -> str:
        hosted = self.state.hosted
        assert hosted
        run = f"{len(hosted.surveyed)} of {len(hosted.entries)}"
        return f"{run} have run, {summary.total('cases')} histories"

    def _agenda(self, guidance: Guidance, shard: Shard | None, shared_cases: int | None) -> Agenda:
        return _HostedAgenda(self.store, self.state, self._target, self._usage)

    def _summary(self) -> Summary:
        summary = super()._summary()
        assert self.state.hosted
        account(summary, self.state.hosted, self._usage)
        return summary

    def _submit(
        self, tag: Drawn | Triaging, target: str, task: Callable[..., object], *args: object
    ) -> None:
        """Each job would otherwise find out for itself what an entry point does alone."""
        assert self.state.hosted
        steps = tag.case.steps
        usage = {s.callee: self._usage.get(s.callee) for s in steps if isinstance(s, Call)}
        answers = {name: seen.answer for name, seen in usage.items() if seen and seen.answer}
        self.pool.submit(tag, _knowing, target, self.state.hosted.workload, answers, task, *args)

    def _record(self, reply: Reply) -> None:
        if isinstance(reply.value, UnknownEntries) and isinstance(reply.tag, Drawn):
            varying = Aside("nondeterministic", "its name changes from one import to the next")
            names = reply.value.names
            seen = Observed({name: Usage() for name in names}, aside=dict.fromkeys(names, varying))
            reply.value = Examination(observed=seen)
        if type(reply.value) is BadInput:  # The code itself is unfit, whatever the history.
            self._save()
            raise reply.value
        super()._record(reply)


def _knowing(
    runner: Runner,
    target: str,
    workload: Workload,
    answers: dict[str, Ending],
    task: Callable[..., object],
    *args: object,
) -> object:
    for name, ending in answers.items():
        runner.host(target).references(workload).know(name, ending)
    return task(runner, *args)


class _HostedAgenda(Agenda):
    def __init__(self, store: Store, state: State, target: str, usage: dict[str, Usage]) -> None:
        super().__init__(store, state, (), (), Guidance(), None, None)
        assert state.hosted
        self._hosted, self._usage = state.hosted, usage
        self._target, self._host = target, HOSTS[target]
        self._unsurveyed = [n for n in state.hosted.entries if n not in state.hosted.surveyed]
        self._surveys = 0  # Under way.
        self._stream: Iterator[workloads.Planned] | None = None
        self._is_spent = False
        self._numbers = itertools.count(state.targets[target].cases)

    @property
    def open_targets(self) -> list[str]:
        return [self._target] if self._unsurveyed or not (self._surveys or self._is_spent) else []

    def draw(
        self, targets: Collection[str], under_way: Sequence[Drawn], records: Sequence[CauseRecord]
    ) -> Drawn | None:
        if self._unsurveyed:
            self._surveys += 1
            return self._survey()
        workload = self._hosted.workload
        for sort, history in itertools.islice(self._histories(), _MOST_REPEATS):
            case = Case(self._target, (), history, workload=workload)
            # A script's own processes may interleave in another way each time.
            key = digest((history, next(self._numbers)) if workload.kind == "script" else history)
            if not (self._store.has_run(key) or any(drawn.digest == key for drawn in under_way)):
                patches, _ = steering(self._target, random.Random(key).random(), records)
                return Drawn(replace(case, patches=patches), None, key, sort=sort)
        self._is_spent = True
        return None

    def _survey(self) -> Drawn:
        """It is no history that counts. A library's entry point runs alone, for its answer."""
        workload = self._hosted.workload
        count = workloads.GROUP // 2 if workload.kind == "tests" else 1
        names, self._unsurveyed = self._unsurveyed[:count], self._unsurveyed[count:]
        if workload.kind == "tests":
            case = Case(
                self._target, (), workloads.each_apart(names, self._host), workload=workload
            )
        else:
            is_compared = workload.kind == "library" and self._host.runs_as_python
            case = alone(replace(workload, against_python=is_compared), names[0], self._target)
        return Drawn(case, 0, digest(case.history), counts=False)

    def _histories(self) -> Iterator[workloads.Planned]:
        if self._stream is None:
            hosted = self._hosted
            names = [name for name in hosted.entries if name not in hosted.aside]
            usage = {name: self._usage.get(name, Usage()) for name in (*names, LOADING)}
            is_worth = names and any(seen.compiles or seen.shuns_forks for seen in usage.values())
            stream = workloads.histories(hosted.workload.kind, usage, self._state.seed, self._host)
            self._stream = stream if is_worth else iter(())
        return self._stream

    def learn(self, drawn: Drawn, result: Examination | None, cpu_seconds: float) -> None:
        hosted, seen = self._hosted, result.observed if result else Observed()
        if drawn.index is not None:
            self._surveys -= 1
            names = [step.callee for step in drawn.case.steps if isinstance(step, Call)]
            begun = seen.usage.keys() & names
            hosted.surveyed |= begun
            if begun:  # A test that hangs keeps those after it from running.
                self._unsurveyed += [name for name in names if name not in begun]
        if drawn.sort and result:
            hosted.histories[drawn.sort] = hosted.histories.get(drawn.sort, 0) + 1
            hosted.checked |= seen.checked
        before = self._outline()
        hosted.aside |= seen.aside
        hosted.against_python |= seen.against_python
        hosted.floats |= seen.floats
        hosted.cached |= seen.cached
        _note_sources(hosted, seen.sources)
        for name, usage in seen.usage.items():
            # A patch changes symbols and keys.
            learnt = Usage(unraced=usage.unraced) if drawn.case.patches else usage
            self._usage.setdefault(name, Usage()).add(learnt)
        self._store.note_usage(
            {name: self._usage[name] for name in seen.usage.keys() & self._usage}
        )
        if self._outline() != before:
            self._stream, self._is_spent = None, False

    def _outline(self) -> object:
        """All whose change calls for a new plan."""
        usage = self._usage.values()
        functions = {function for seen in usage for function in seen.functions}
        limits = sum(seen.shuns_forks for seen in usage) + sum(len(seen.unraced) for seen in usage)
        return len(self._hosted.aside), limits, len(functions)


def _identity(workload: Workload, opened: Opened, description: Description, python: str) -> str:
    place = (python, " ".join(workload.paths), opened.env, tuple(opened.entries))
    return digest((description.fingerprint, ascii(place), *workload.args))


def _require_the_same(store: Store, state: State, identity: str) -> None:
    """Right answers and findings hold only for the code that gave them."""
    folder, hosted = store.folder, state.hosted
    if hosted is None:
        raise BadInput(f"{folder}: holds a campaign of generated cases; choose a new --out")
    for file, was in hosted.sources.items():
        if _content(file) != was:
            raise BadInput(f"{folder}: {file} has changed since this campaign; choose a new --out")
    if hosted.identity != identity:
        raise BadInput(
            f"{folder}: this campaign ran other code, or another toolchain or preload; "
            "choose a new --out"
        )


def _note_sources(hosted: Hosted, files: Iterable[str]) -> None:
    for file in files:
        require_utf8(file)
        if file not in hosted.sources:
            hosted.sources[file] = _content(file)


def _content(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()[:16]
    except OSError:
        return ""
