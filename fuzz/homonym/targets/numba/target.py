"""The `numba` target."""

from collections.abc import Mapping
from types import MappingProxyType

from homonym.case.model import Case
from homonym.case.spelling import string
from homonym.programs.graph.meaning.calls import BASIC_CALLS
from homonym.programs.graph.meaning.effects import Guards
from homonym.programs.graph.meaning.forms import FORMS
from homonym.programs.graph.meaning.legal import Licence, Value
from homonym.programs.graph.meaning.reference import Instance, Meaning
from homonym.programs.graph.ops import BASIC
from homonym.targets.interface import FILL
from homonym.targets.numba import rules
from homonym.targets.numba.dialect import OPTIONS, NumbaDialect
from homonym.targets.numba.leads import leads
from homonym.targets.numba.patches import PATCHES
from homonym.targets.profile import DISRUPTIONS, SPELLINGS, Profile
from homonym.targets.script.checks import (
    CACHE_COMPLAINTS,
    Additions,
    equal,
    fail_if,
    keeping,
    unchanged,
)
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.target import ScriptTarget
from homonym_oracles.verdict import Site, Verdict

_REGROUP = Licence.REASSOCIATE | Licence.FMA | Licence.ZERO_SIGN
_LICENCES = {
    "fastmath": _REGROUP | Licence.RECIPROCAL,
    "fastmath-contract": Licence.FMA,
    "fastmath-reassoc": _REGROUP,
    "fastmath-approximate": Licence.RECIPROCAL | Licence.FMA | Licence.ZERO_SIGN,
}
_MEASURED = ("core", "parfors", "cpython", "np", "typed", "experimental")
# Each needs a fork server of its own, so there are few, and a process has at most one.
_SETTINGS = {
    "check-bounds": {"NUMBA_BOUNDSCHECK": "1"},
    "no-optimization": {"NUMBA_OPT": "0"},
    "generic-cpu": {"NUMBA_CPU_NAME": "generic"},
}


class Numba(ScriptTarget):
    name = "numba"
    patches = PATCHES
    leads = staticmethod(leads)
    probe = "homonym.targets.numba.probe"
    user_probe = "homonym.targets.numba.user_probe"
    tidy_lines = 60
    package = "numba"
    packages = ("llvmlite", "numpy")
    install = "pip install numba"
    scrubbed = ("NUMBA_",)
    measured = tuple(f"numba.{name}" for name in _MEASURED)
    # glibc then fills each block that it hands out or frees, which its cache would skip.
    allocator = MappingProxyType(
        {"GLIBC_TUNABLES": f"glibc.malloc.perturb={FILL}:glibc.malloc.tcache_count=0"}
    )
    profile = Profile(
        ops=frozenset([*BASIC, *BASIC_CALLS, *FORMS, "item"]) - {"grad"},
        dtypes=("bool", "int32", "int64", "bfloat16", "float32", "float64"),
        kinds=("jit",),
        options=tuple(tuple(group) for group in OPTIONS.values()),
        settings=(tuple(_SETTINGS),),
        share_with_settings=0.12,
        special_kinds=("ufunc", "gufunc", "inner"),
        ufunc_options=frozenset([*OPTIONS["fastmath"], "boundscheck"]),
        extras=SPELLINGS | DISRUPTIONS | {"signatures"},
        caches=True,
        sends=True,
        families={"trees": 100, "closures": 24, "tensors": 1},
    )

    def dialect(self, case: Case, meaning: Meaning, depth: str, verdict: Verdict | None) -> Dialect:
        return NumbaDialect(case, meaning)

    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        return {
            "NUMBA_CACHE_DIR": cache,
            **{k: v for s in settings for k, v in _SETTINGS[s].items()},
        }

    def companions(self, versions: Mapping[str, str]) -> list[str]:
        return ["multiprocess"] if "numba" in versions else []

    def licences(self, entry: Instance) -> Licence:
        """Callees inherit fastmath and inlining mixes it, so one function's holds for the call."""
        licence = Licence.NONE
        for instance in entry.reachable():
            for option in instance.function.options:
                licence |= _LICENCES.get(option, Licence.NONE)
        return licence

    def carrier(self, value: Value) -> str:
        python = {"float32": "float64", "int32": "int64", "bfloat16": "int64"}
        return ({"bfloat16": "uint16"} if value.shape else python).get(value.dtype, value.dtype)

    @property
    def guards(self) -> Guards:
        return rules.guards

    def restrict(self, case: Case, meaning: Meaning) -> None:
        rules.restrict(case, meaning)

    def observations(self, verdict: Verdict) -> Additions:
        first, last = verdict.sites[0], verdict.sites[-1]
        subjects = [site.subject.expression for site in verdict.sites if site.subject]
        unnamed = any(expression.startswith("COMPILING") for expression in subjects)
        additions = Additions(setup=("record_compiles()",) if unnamed else ())
        if verdict.kind == "misbound":
            additions.setup += ("record_references()",)
            return additions.after(last, equal(f"strangers({_subject(last)})", []))
        if verdict.oracle == "cache":
            stale = verdict.kind == "stale-hit"
            if subjects[-1].startswith("WRAPPER_LOADED"):
                additions = Additions(setup=("record_wrappers()",))
                wrong = subjects[-1] if stale else f"not {subjects[-1]}"
            elif unnamed:
                wrong = f"{'' if stale else 'not '}was_loaded({_subject(last)})"
            else:
                assert last.subject is not None
                counter = f"{subjects[-1]}.stats.cache_{'hits' if stale else 'misses'}"
                wrong = f"{string(last.subject.signature)} in map(str, {counter})"
            return additions.after(last, fail_if(wrong, *CACHE_COMPLAINTS[verdict.kind]))
        name = "symbol({})"
        if verdict.kind == "unstable-name" and verdict.aspect != "serial":
            name = f"without_uid({name})"
        keep, earlier = keeping(name.format(_subject(first)), first, last)
        check = unchanged(name.format(_subject(last)), earlier)
        if verdict.kind == "collision":
            same = f"(got := {name.format(_subject(last))}) == {earlier}"
            check = fail_if(same, "a symbol for each function", "{got} for both")
        return additions.after(first, keep).after(last, check)


def _subject(site: Site) -> str:
    assert site.subject is not None
    return f"{site.subject.expression}, {string(site.subject.signature)}"
