"""The causes that an experiment can tell apart in Numba. Their remedies are in `remedies.py`."""

from homonym.case.describe import features
from homonym.case.edit import find
from homonym.case.forms import STORES
from homonym.case.model import Call, Case, Record
from homonym.targets.causes import CONSEQUENCES, stale_entry, until
from homonym.targets.interface import Cause
from homonym.targets.numba.cache_causes import CACHE_CAUSES
from homonym.targets.numba.dialect import OPTIONS
from homonym_oracles.evidence import Defined, Evidence, Loaded, Missed
from homonym_oracles.symbols import Clash, clashes
from homonym_oracles.verdict import Verdict


def _clashes_behind(verdict: Verdict, evidence: Evidence) -> list[Clash]:
    """A clash in an earlier process counts too: it may have left a wrong cache entry."""
    if verdict.kind == "collision":
        return [clash for clash in clashes(evidence) if clash.met.step == verdict.step]
    if verdict.kind in CONSEQUENCES:
        return clashes(until(verdict, evidence))
    return []


def _uid_reused(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    if any(clash.crosses_processes for clash in _clashes_behind(verdict, evidence)):
        return True
    # A caller with the symbol of a callee that it has just loaded fails before it is defined.
    names = [function.name for function in case.functions.values()]
    loads = any(isinstance(event, Loaded) and event.step == verdict.step for event in evidence)
    return verdict.kind == "rejected" and loads and len(set(names)) < len(names)


def _name_shared(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    return bool(_clashes_behind(verdict, evidence))


def _flags_inherited(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """A recursive call is named with its caller's flags, so other flags leave it unresolved."""
    kinds = ["wrong-result", "unstable-name", *["rejected"] * ("recur" in features(case))]
    if verdict.kind not in kinds or verdict.aspect == "serial":
        return False
    definitions = (event for event in until(verdict, evidence) if isinstance(event, Defined))
    return any("inherited-flags" in definition.traits for definition in definitions)


def _set_order(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """The order changes with the hash seed, and also when the set is pickled."""
    options = {option for function in case.functions.values() for option in function.options}
    has_a_set = any("," in OPTIONS["fastmath"].get(option, "") for option in options)
    renamed = verdict.kind == "unstable-name" and verdict.aspect != "serial"
    return has_a_set and (renamed or _dispatcher_captured(verdict, case, evidence))


def _dispatcher_captured(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    if verdict.kind != "missed-hit":
        return False
    misses = (e for e in evidence if isinstance(e, Missed) and e.step == verdict.step)
    subject = verdict.sites[0].subject
    return any(miss.subject == subject and "captures-function" in miss.traits for miss in misses)


def _class_by_value(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    step = case.steps[verdict.step]
    records = find(step, Record) if isinstance(step, Call) else ()
    return verdict.kind == "missed-hit" and any(not record.imported for record in records)


def _classes_share_a_name(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    names = [record.name for record in set(find(case.history, Record))]
    step = case.steps[verdict.step]
    passes_one = isinstance(step, Call) and any(find(step, Record))
    return verdict.kind in CONSEQUENCES and passes_one and len(set(names)) < len(names)


def _store_removed(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    return verdict.kind == "wrong-result" and bool(features(case) & STORES)


def _enclosed_variable_raised(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    inner = (function for function in case.functions.values() if function.kind == "inner")
    raises = any(n.op == "raise_if" and {*n.args[2:]} & {*f.params} for f in inner for n in f.body)
    encloses = bool(features(case) & {"call_closed", "call_nonlocal"})
    return verdict.aspect == "exception" and raises and encloses


def _nonlocal_written(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    return verdict.kind == "wrong-result" and "call_nonlocal" in features(case)


def _inner_default_computed(verdict: Verdict, case: Case, evidence: Evidence) -> bool:
    """A default of these dtypes is spelled as a call."""
    inner = (function for function in case.functions.values() if function.kind == "inner")
    dtypes = {default.dtype for function in inner for default in function.defaults}
    return verdict.kind == "rejected" and bool(dtypes & {"int32", "float32"})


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
        "numba-captured-dispatcher",
        "A captured jitted function puts a random uuid into the cache key, which never matches",
        _dispatcher_captured,
        "keys-without-uuids",
    ),
    Cause(
        "numba-fastmath-order",
        "A set of fastmath flags goes into symbols and cache keys in no fixed order",
        _set_order,
        "sorted-fastmath",
    ),
    *CACHE_CAUSES,
    Cause(
        "numba-class-by-value",
        "A class that the script defines is pickled by value, so a signature with it never hits",
        _class_by_value,
        "importable-classes",
    ),
    Cause(
        "numba-class-name",
        "Dispatch takes two classes with one name for one class",
        _classes_share_a_name,
        "distinct-class-names",
    ),
    Cause(
        "numba-inner-raise",
        "An inner function raises None in place of a variable of the function around it",
        _enclosed_variable_raised,
        "no-enclosed-variables",
    ),
    Cause(
        "numba-dead-store",
        "Dead-code elimination removes a store through an alias that it does not track",
        _store_removed,
        "stores-stay-live",
    ),
    Cause(
        "numba-nonlocal-twice",
        "An inlined closure keeps only its first write to a nonlocal variable",
        _nonlocal_written,
        "one-nonlocal-write",
    ),
    Cause(
        "numba-inner-default",
        "An inner function whose default is a call fails an assertion once it is inlined",
        _inner_default_computed,
        "inner-defaults-passed",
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
