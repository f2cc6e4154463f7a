"""The ways in which Numba's cache serves the wrong entry. Their remedies are in `remedies.py`.

Each predicate asks how a stale entry differs from the one that was wanted, and what came before.
"""

from collections.abc import Callable

from homonym.case.model import Case, Edit, Process
from homonym.targets.causes import CONSEQUENCES, until
from homonym.targets.interface import Cause
from homonym_oracles.cache import differences, loads, stale_loads, with_outdated
from homonym_oracles.evidence import Disturbed, Evidence, Loaded, Noted, Stored
from homonym_oracles.verdict import Verdict

# Takes the load, the write that it read, and the evidence up to the load.
_Reason = Callable[[Loaded, Stored, Case, Evidence], bool]
_Predicate = Callable[[Verdict, Case, Evidence], bool]


def _stale(reason: _Reason) -> _Predicate:
    def explains(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
        if verdict.kind not in ("stale-hit", *CONSEQUENCES):
            return False
        return any(
            reason(load, store, case, evidence[: evidence.index(load)])
            for load, store in stale_loads(until(verdict, evidence))
            if verdict.kind != "stale-hit" or load.step == verdict.step
        )

    return explains


def _one_key(load: Loaded, store: Stored, part: str) -> bool:
    """Whether they differ in `part`, and in nothing that Numba's key or stamp stands for."""
    differing = differences(load.subject, store.subject)
    alike = load.subject.signature == store.subject.signature
    return alike and part in differing and differing <= {"options", "settings", "imports"}


def _options(load: Loaded, store: Stored, case: Case, before: Evidence) -> bool:
    return _one_key(load, store, "options")


def _other_file(load: Loaded, store: Stored, case: Case, before: Evidence) -> bool:
    return _one_key(load, store, "imports")


def _settings(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """A setting that only optimizes makes no entry stale, but under fastmath it changes bits."""
    if verdict.aspect != "history":
        stale = _stale(lambda load, store, *_: _one_key(load, store, "settings"))
        return stale(verdict, case, evidence)
    shared = (
        load.subject.context != stores[-1].subject.context
        for load, stores in loads(until(verdict, evidence))
    )
    return any(isinstance(s, Process) and s.settings for s in case.steps) and any(shared)


def _torn(load: Loaded, store: Stored, case: Case, before: Evidence) -> bool:
    """Since the entry was written, a writer has stopped short of its data, and not gone on."""
    since = (e for e in before[before.index(store) :] if isinstance(e, Disturbed))
    for number, last in {event.process: event.by for event in since}.items():
        process = case.steps[number]
        assert isinstance(process, Process)
        if last in ("pause", "kill") and any(halt.point != "index" for halt in process.halts):
            return True
    return False


def _raced(load: Loaded, store: Stored, case: Case, before: Evidence) -> bool:
    return any(isinstance(event, Disturbed) and event.by == "resume" for event in before)


def _stamped_late(load: Loaded, store: Stored, case: Case, before: Evidence) -> bool:
    late = (event for event, outdated in with_outdated(before) if outdated)
    stamped = any(isinstance(event, Noted) and event.trait == "stamp" for event in late)
    return stamped and "source" in differences(load.subject, store.subject)


def _same_stamp(load: Loaded, store: Stored, case: Case, before: Evidence) -> bool:
    steps = (case.steps[event.step] for event in before if isinstance(event, Disturbed))
    unseen = any(isinstance(step, Edit) and step.keeps_stamp for step in steps)
    return unseen and "source" in differences(load.subject, store.subject)


def _fails_after(trait: str) -> _Predicate:
    def explains(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
        noted = (e for e in until(verdict, evidence) if isinstance(e, Noted))
        return verdict.kind in CONSEQUENCES and any(event.trait == trait for event in noted)

    return explains


CACHE_CAUSES = (
    Cause(
        "numba-options-not-in-key",
        "One function under two decorators or sets of options has one cache entry",
        _stale(_options),
        "options-in-key",
    ),
    Cause(
        "numba-settings-not-in-key",
        "Processes with different NUMBA_* settings share cache entries",
        _settings,
        "settings-in-key",
    ),
    Cause(
        "numba-edit-in-other-file",
        "A cached function keeps the old code of a callee in another file",
        _stale(_other_file),
        "other-files-in-stamp",
    ),
    Cause(
        "numba-torn-save",
        "A writer that stops between the index and the data leaves the index pointing at old code",
        _stale(_torn),
        "old-data-removed",
    ),
    Cause(
        "numba-stamp-after-import",
        "A closure made after an edit is cached as the new source, though it has the old code",
        _stale(_stamped_late),
        "stamp-from-import",
    ),
    Cause(
        "numba-index-race",
        "Two writers pick one data file, and one's index ends up with the other's code",
        _stale(_raced),
        "unique-data-names",
    ),
    Cause(
        "numba-mtime-stamp",
        "An edit that keeps a file's size and time of modification goes unseen",
        _stale(_same_stamp),
        "content-in-stamp",
    ),
    Cause(
        "numba-gufunc-wrapper",
        "A gufunc's kernel and wrapper are cached apart, and the wrapper is another kernel's",
        _fails_after("foreign-wrapper"),
        "kernel-in-wrapper-key",
    ),
    Cause(
        "numba-cached-recursion",
        "A cached function that recurs at another signature is loaded with that call unresolved",
        _fails_after("unresolved-reference"),
        "unresolved-not-cached",
    ),
    Cause(
        "numba-recursion-into-cache",
        "A function that recurs at a signature that was loaded from the cache cannot find it",
        _fails_after("recursion-loaded"),
        "recursive-not-loaded",
    ),
)
