"""The `jax` target."""

from homonym.case.legal import Licence
from homonym.case.model import Call, Case, Function
from homonym.case.ops import OPS
from homonym.case.reference import CALLS, Instance, Meaning
from homonym.errors import BadInput
from homonym.targets.jax.dialect import JaxDialect
from homonym.targets.jax.leads import leads
from homonym.targets.jax.patches import PATCHES
from homonym.targets.profile import Profile
from homonym.targets.script.checks import CACHE_COMPLAINTS, Additions, fail_if, unchanged
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.target import ScriptTarget
from homonym.targets.switches import Patch
from homonym_oracles.verdict import Verdict


class Jax(ScriptTarget):
    name = "jax"
    patches: tuple[Patch, ...] = PATCHES
    leads = staticmethod(leads)
    probe = "homonym.targets.jax.probe"
    package = "jax"
    packages: tuple[str, ...] = ("jaxlib",)
    install = "pip install jax"
    scrubbed = ("JAX_", "XLA_")
    profile = Profile(
        ops=frozenset([*OPS, *CALLS, "item"]) - {"call_symbol"},
        dtypes=("bool", "int32", "int64", "bfloat16", "float32", "float64"),
        kinds=("jit", "plain"),
        options=(("static",), ("inline",)),
        share_with_options=0.7,
        caches=True,
        forks_after_compiling=False,
        share_with_processes=0.25,
        most_layers=100,
        families={"tensors": 1, "closures": 1},
    )

    def dialect(self, case: Case, meaning: Meaning, depth: str, verdict: Verdict | None) -> Dialect:
        return JaxDialect(case, meaning)

    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        return {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_X64": "1"}

    def licences(self, entry: Instance) -> Licence:
        return ~Licence.GPU

    def restrict(self, case: Case, meaning: Meaning) -> None:
        for step in case.steps:
            if isinstance(step, Call) and meaning.instances[step.callee].function.kind != "jit":
                raise BadInput("a history can call only jitted functions")
        for function in case.functions.values():
            _require_traced(function)

    def observations(self, verdict: Verdict) -> Additions:
        first, last = verdict.sites[0], verdict.sites[-1]
        if verdict.oracle == "symbols":
            additions = Additions(setup=("record_symbols()",)).after(first, "remember(SYMBOLS[-1])")
            return additions.after(last, unchanged("str(SYMBOLS[-1])", "remembered()"))
        event = "cache_hits" if verdict.kind == "stale-hit" else "cache_misses"
        check = fail_if(f'"{event}" in EVENTS', *CACHE_COMPLAINTS[verdict.kind])
        additions = Additions(setup=("record_cache_events()",))
        return additions.around(last.step, f"EVENTS.clear()\n<call>\n{check}")


def _require_traced(function: Function) -> None:
    """An op on nothing but constants would be NumPy's work, under NumPy's rules."""
    traced = set(function.params)
    for node in function.body:
        flags = [arg in traced for arg in node.args]
        if all(flags) if node.callees else any(flags):
            traced.add(node.id)
        elif node.op not in ("const", "item"):
            raise BadInput(f"{function.id}, {node.id}: does not depend on an argument")
    if not traced.issuperset(function.results):
        raise BadInput(f"{function.id}: a result does not depend on an argument")
