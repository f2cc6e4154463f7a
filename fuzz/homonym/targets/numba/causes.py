"""The causes that an experiment can tell apart in Numba. Their remedies are in `helpers.py`."""

from homonym.case.model import Case
from homonym.targets.causes import CONSEQUENCES, stale_entry
from homonym.targets.interface import Cause
from homonym.targets.numba.dialect import OPTIONS
from homonym_oracles.evidence import Defined, Evidence, Missed
from homonym_oracles.symbols import Clash, clashes
from homonym_oracles.verdict import Verdict


def _clashes_behind(verdict: Verdict, evidence: Evidence) -> list[Clash]:
    """A clash in an earlier process counts too: it may have left a wrong cache entry."""
    if verdict.kind == "collision":
        return [clash for clash in clashes(evidence) if clash.met.step == verdict.step]
    if verdict.kind in CONSEQUENCES:
        return [clash for clash in clashes(evidence) if clash.met.step <= verdict.step]
    return []


def _uid_reused(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    return any(clash.crosses_processes for clash in _clashes_behind(verdict, evidence))


def _name_shared(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    return bool(_clashes_behind(verdict, evidence))


def _flags_inherited(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    if verdict.kind not in ("wrong-result", "unstable-name") or verdict.aspect == "serial":
        return False
    definitions = (e for e in evidence if isinstance(e, Defined) and e.step <= verdict.step)
    return any("inherited-flags" in definition.traits for definition in definitions)


def _set_order(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """The order changes with the hash seed, and also when the set is pickled."""
    options = {option for function in case.functions.values() for option in function.options}
    has_a_set = any("," in OPTIONS["fastmath"].get(option, "") for option in options)
    return verdict.kind == "unstable-name" and verdict.aspect != "serial" and has_a_set


def _dispatcher_captured(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    if verdict.kind != "missed-hit":
        return False
    misses = (e for e in evidence if isinstance(e, Missed) and e.step == verdict.step)
    subject = verdict.sites[0].subject
    return any(miss.subject == subject and "captures-function" in miss.traits for miss in misses)


def _uid_drifted(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    return verdict.aspect == "serial"


CAUSES = (
    Cause(
        "numba-uid-collision",
        "Processes that share a cache give different functions the same uid, and so one symbol",
        _uid_reused,
        "random-uids",
    ),
    Cause(
        "numba-inherited-flags",
        "A function takes its compiler flags from whichever caller compiles it first",
        _flags_inherited,
        "own-flags",
    ),
    Cause(
        "numba-fastmath-order",
        "A set of fastmath flags goes into the symbol in no fixed order",
        _set_order,
        "sorted-fastmath",
    ),
    Cause(
        "numba-captured-dispatcher",
        "A captured jitted function puts a random uuid into the cache key, which never matches",
        _dispatcher_captured,
        "keys-without-uuids",
    ),
    Cause(
        "numba-uid-drift",
        "The uid in a symbol counts what its process compiled before",
        _uid_drifted,
        None,
    ),
    Cause(
        "numba-shared-name",
        "Different functions get the same symbol",
        _name_shared,
        "fresh-names",
        broad=True,
    ),
    stale_entry("numba"),
)
