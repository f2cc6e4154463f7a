"""Finding the cause of a library's failure by experiment, or that the case itself is at fault."""

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field

import msgspec

from homonym.case.files import digest
from homonym.library.alone import Alone, Entry, Unusable, function_and_flags, survey, unsteady
from homonym.library.execute import FLAGS_REMEDY, Library, Run, execute
from homonym.library.history import Fork, History, cases, last_case, steps, up_to
from homonym.library.judge import verdicts
from homonym.run.runner import Runner
from homonym.targets.numba.patches import PATCHES
from homonym.triage.identity import patch_id
from homonym_corpus.catalogue import catalogue
from homonym_oracles.evidence import Began, Defined, Loaded, Stored
from homonym_oracles.symbols import Clash, clashes
from homonym_oracles.verdict import Verdict

_LABELS = {entry.patch: id_ for id_, entry in catalogue().items() if "numba" in entry.targets}
# The patch that cures each cause, the specific before the broad. A broad one names no single bug.
_CAUSES = {
    (not patch.broad and _LABELS.get(patch.name)) or patch_id("numba", patch): patch.name
    for patch in PATCHES
}
_TITLES = {
    "numba-shared-name": "Different functions get the same symbol",
    "numba-stale-entry": "The cache serves one function's entry to another",
}


class Suspect(msgspec.Struct, frozen=True):
    """A verdict from a warm run, on the last step of `history`. Not yet confirmed."""

    history: History
    verdict: Verdict
    cause: str | None = None
    needs_cache: bool = True
    shared_name: str = ""

    @property
    def case(self) -> str | None:
        return last_case(self.history)

    @property
    def remedy(self) -> str | None:
        """The one that cures it."""
        if self.cause:
            return _CAUSES[self.cause]
        return "cache-off" if self.needs_cache else None

    @property
    def needs(self) -> list[str]:
        forks = any(isinstance(step, Fork) for p in self.history for step in p.steps)
        features = {
            "the disk cache": self.needs_cache,
            "several processes": forks or len(self.history) > 1,
            "several cases": len(cases(self.history)) > 1,
            "loading the library": self.case is None,
        }
        return [feature for feature, present in features.items() if present]

    @property
    def id(self) -> str:
        """With no remedy to go by, a cause is its symptom and what its history needs."""
        return self.cause or f"library-{self.verdict.kind}-{digest(self.needs)[:8]}"

    @property
    def title(self) -> str:
        if self.cause:
            return _TITLES.get(self.cause) or catalogue()[self.cause].title
        return f"Unexplained {self.verdict.kind} with {', '.join(self.needs) or 'a repeated call'}"


@dataclass
class Blamed:
    suspects: list[Suspect] = field(default_factory=list)
    unusable: dict[str, Unusable] = field(default_factory=dict)
    steady: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Failure:
    """One verdict with all that a cause's predicate may read."""

    verdict: Verdict
    history: History
    run: Run
    alone: Mapping[str, Alone]

    def clashes(self) -> list[Clash]:
        """One in an earlier process counts too: it may have left a wrong cache entry."""
        return [c for c in clashes(self.run.evidence) if c.met.step <= self.verdict.step]

    def fits(self, cause: str | None) -> bool:
        if cause is None:
            return True
        predicate = _PREDICATES.get(_CAUSES[cause])
        return predicate is not None and predicate(self)

    def suspect(self, cause: str | None, needs_cache: bool) -> Suspect:
        shared = (
            self._shared_name() if cause in ("numba-uid-collision", "numba-shared-name") else ""
        )
        history = up_to(self.history, self.verdict.step)
        return Suspect(history, self.verdict, cause, needs_cache, shared)

    def _shared_name(self) -> str:
        """The latest clash, and one between the library's functions before one between Numba's."""
        clash = max(
            self.clashes(), key=lambda c: (not c.first.symbol.startswith("_ZN5numba"), c.met.step)
        )
        names = steps(self.history)
        a, b = (
            "the library's start" if names[side.step] is None else repr(names[side.step])
            for side in (clash.first, clash.second)
        )
        return f"{a} and {b} each compiled another body as {clash.first.symbol}"


def _compiled_with_other_flags(failure: Failure) -> bool:
    case, step = steps(failure.history)[failure.verdict.step], failure.verdict.step
    own = {} if case is None else failure.alone[case].flags
    defined = (e for e in failure.run.evidence if isinstance(e, Defined) and e.step <= step)
    pairs = (function_and_flags(event.symbol) for event in defined)
    return any(function in own and flags not in own[function] for function, flags in pairs)


def _entries_served(failure: Failure) -> Iterator[tuple[Entry, Entry]]:
    """For each cache hit, the entry that its case makes alone, and the one that its writer does."""
    names = steps(failure.history)
    writers: dict[str, str] = {}
    for event in failure.run.evidence:
        case = names.get(event.step)
        if case is None or event.step > failure.verdict.step:
            continue
        if isinstance(event, Stored):
            writers[event.entry] = case
        elif isinstance(event, Loaded) and event.entry in writers:
            sides = (failure.alone[name] for name in (case, writers[event.entry]))
            ours, theirs = (side.entries.get(event.entry) for side in sides)
            if ours and theirs:
                yield ours, theirs


def _saw(name: str) -> Callable[[Failure], bool]:
    return lambda f: any(event.step <= f.verdict.step for event in f.run.shown(name))


# By remedy. A cause of the target's is blamed when its predicate holds and its remedy cures.
_PREDICATES: dict[str | None, Callable[[Failure], bool]] = {
    "random-uids": lambda f: any(clash.crosses_processes for clash in f.clashes()),
    FLAGS_REMEDY: _compiled_with_other_flags,
    "options-in-key": lambda f: any(ours != theirs for ours, theirs in _entries_served(f)),
    "kernel-in-wrapper-key": _saw("gufunc wrapper"),
    "unresolved-not-cached": _saw("unresolved reference"),
    "fresh-names": lambda f: bool(f.clashes()),
    "cache-off": lambda f: any(ours.body != theirs.body for ours, theirs in _entries_served(f)),
}


class Experiments:
    """One history under each remedy, run at most once."""

    def __init__(
        self, runner: Runner, library: Library, history: History, alone: Mapping[str, Alone]
    ) -> None:
        self._runner, self._library, self._history, self._alone = runner, library, history, alone
        self._runs: dict[str | None, Run] = {}

    def cures(self, remedy: str | None, step: int) -> bool:
        """A step that was never reached has not been cured."""
        if remedy not in self._runs:
            self._runs[remedy] = execute(self._runner, self._library, self._history, remedy)
        run, case = self._runs[remedy], steps(self._history)[step]
        if case is None:
            reached = any(isinstance(e, Began) and e.step == step for e in run.evidence)
            failed = any(v.step == step for v in verdicts(run, self._history, self._alone))
            return reached and not failed and not run.too_slow
        if remedy != FLAGS_REMEDY or run.answer(step) is None:
            return run.answer(step) == self._alone[case].answer
        remedied = survey(self._runner, self._library, case, remedy).result
        return isinstance(remedied, Alone) and remedied.answer == run.answer(step)


def blame(
    runner: Runner,
    library: Library,
    history: History,
    run: Run,
    alone: Mapping[str, Alone],
    steady: Set[str],
) -> Blamed:
    """One suspect for each cause. An unexplained one ends the search: the rest may be echoes."""
    result, names = Blamed(), steps(history)
    found = verdicts(run, history, alone)
    last = up_to(history, max(verdict.step for verdict in found))
    experiments = Experiments(runner, library, last, alone)
    for verdict in found:
        case = names[verdict.step]
        if case is not None and case not in {*steady, *result.steady, *result.unusable}:
            if unusable := unsteady(runner, library, case, alone[case].answer):
                result.unusable[case] = unusable
            else:
                result.steady.add(case)
        if case in result.unusable:
            continue
        failure = Failure(verdict, history, run, alone)
        cause = next(
            (
                cause
                for cause in _CAUSES
                if failure.fits(cause) and experiments.cures(_CAUSES[cause], verdict.step)
            ),
            None,
        )
        if cause is None:
            needs_cache = experiments.cures("cache-off", verdict.step)
            result.suspects.append(failure.suspect(None, needs_cache))
            break
        if all(suspect.cause != cause for suspect in result.suspects):
            result.suspects.append(failure.suspect(cause, True))
    return result
