"""The `numba` target."""

from collections.abc import Mapping

from homonym.case.legal import Licence, Value
from homonym.case.model import Case, Function, Make, Process
from homonym.case.ops import OPS
from homonym.case.reference import CALLS, Instance, Meaning
from homonym.errors import BadInput
from homonym.targets.numba.causes import CAUSES
from homonym.targets.numba.dialect import OPTIONS, NumbaDialect
from homonym.targets.profile import Profile
from homonym.targets.script.checks import Additions
from homonym.targets.script.program import Dialect
from homonym.targets.script.target import ScriptTarget
from homonym.targets.script.values import string
from homonym_oracles.verdict import Site, Verdict

_REGROUP = Licence.REASSOCIATE | Licence.FMA | Licence.ZERO_SIGN
_LICENCES = {
    "fastmath": _REGROUP | Licence.RECIPROCAL,
    "fastmath-contract": Licence.FMA,
    "fastmath-reassoc": _REGROUP,
    "fastmath-approximate": Licence.RECIPROCAL | Licence.FMA | Licence.ZERO_SIGN,
}


class Numba(ScriptTarget):
    name = "numba"
    causes = CAUSES
    probe = "homonym.targets.numba.probe"
    tidy_lines = 60
    install = "pip install numba"
    scrubbed = ("NUMBA_",)
    profile = Profile(
        ops=frozenset([*OPS, *CALLS, "item"]) - {"vmap", "grad"},
        dtypes=("bool", "int32", "int64", "bfloat16", "float32", "float64"),
        kinds=("jit",),
        options=tuple(tuple(group) for group in OPTIONS.values()),
        caches=True,
        sends=True,
        families={"closures": 24, "tensors": 1},
    )

    def dialect(self, case: Case, meaning: Meaning, depth: str, verdict: Verdict | None) -> Dialect:
        return NumbaDialect()

    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        return {"NUMBA_CACHE_DIR": cache}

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

    def restrict(self, case: Case, meaning: Meaning) -> None:
        for function in case.functions.values():
            _check_body(function, meaning)
        invoked = {invocation.instance for invocation in meaning.invocations}
        for instance in set(meaning.instances.values()) - invoked:
            if any(node.op == "call_symbol" for node in instance.function.body):
                raise BadInput(f"{instance.id} binds a symbol but is never called, so has no types")
        # A symbol means something only in the process that bound it and in its forks. It is safe
        # in a cached caller only as a capture, since globals are not part of the cache key.
        exported = [i.id for module in case.program for i in module.items if isinstance(i, Make)]
        exported += [id_ for p in case.steps if isinstance(p, Process) for id_ in p.receives]
        for id_ in exported:
            for instance in meaning.instances[id_].reachable():
                if any(node.op == "call_symbol" for node in instance.function.body):
                    raise BadInput(f"{id_} binds a symbol, so it cannot be global or be sent")

    def observations(self, verdict: Verdict) -> Additions:
        first, last = verdict.sites[0], verdict.sites[-1]
        if verdict.kind == "misbound":
            additions = Additions(setup=("record_references()",))
            return additions.after(last, f"expect(strangers({_subject(last)}), [])")
        if verdict.oracle == "cache":
            counter = "cache_hits" if verdict.kind == "stale-hit" else "cache_misses"
            check = f"expect(count({_subject(last, f'.stats.{counter}')}), 0)"
            return Additions().after(last, check)
        name = "symbol({})"
        if verdict.kind == "unstable-name" and verdict.aspect != "serial":
            name = f"without_uid({name})"
        compare = "expect_another" if verdict.kind == "collision" else "expect"
        additions = Additions().after(first, f"remember({name.format(_subject(first))})")
        return additions.after(last, f"{compare}({name.format(_subject(last))}, remembered())")


def _subject(site: Site, attribute: str = "") -> str:
    assert site.subject is not None
    return f"{site.subject.expression}{attribute}, {string(site.subject.signature)}"


def _check_body(function: Function, meaning: Meaning) -> None:
    signatures: dict[str, object] = {}
    for node in function.body:
        if node.value and node.value.shape:
            raise BadInput("an array must be a capture or an argument, not a constant")
        if node.op in ("matmul", "sum", "amax", "pad"):
            operands = [meaning.types[function.id, arg] for arg in node.args]
            stacks = {t[0].shape[:-2] for t in operands} - {()}
            if any(len(types) > 1 for types in operands) or len(stacks) > 1:
                raise BadInput(f"{node.op} needs operands of one size, in equal stacks")
        if node.op == "call_symbol":
            types = [meaning.types.get((function.id, id_), []) for id_ in (*node.args, node.id)]
            if not all(len(t) == 1 and not t[0].shape and t[0].dtype[0] != "b" for t in types):
                raise BadInput("call_symbol needs scalars of one dtype each, not bool or bfloat16")
            (callee,) = node.callees
            if callee not in function.captures or signatures.setdefault(callee, types) != types:
                raise BadInput("call_symbol needs a captured callee, at one signature")
