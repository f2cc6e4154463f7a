"""The `jax` target."""

from homonym.case.model import Call, Case, Function
from homonym.errors import BadInput
from homonym.programs.graph.meaning.calls import CALLS
from homonym.programs.graph.meaning.legal import DTYPES, Licence
from homonym.programs.graph.meaning.reference import Instance, Meaning
from homonym.programs.graph.ops import BASIC, OPS, PRODUCTS
from homonym.targets.jax.dialect import GPU, JaxDialect, may_use_a_gpu
from homonym.targets.jax.leads import leads
from homonym.targets.jax.patches import PATCHES
from homonym.targets.profile import FORGETTING, Profile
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
    user_probe = "homonym.targets.jax.user_probe"
    package = "jax"
    packages: tuple[str, ...] = ("jaxlib",)
    install = "pip install jax"
    compiles_at_calls = True
    reads = "tensors"
    scrubbed = ("JAX_", "XLA_")
    profile = Profile(
        ops=frozenset([*OPS, *CALLS, "item"]) - {"call_symbol"},
        dtypes=DTYPES,
        has_any_shape=True,
        extras=FORGETTING,
        kinds=("jit", "plain"),
        options=(("static",), ("inline",), ("donate",)),
        entry_options={GPU: 0.25, "unoptimized": 0.04},
        share_with_options=0.7,
        caches=True,
        forks_after_compiling=False,
        share_with_processes=0.25,
        most_layers=100,
        families={"lax": 14, "twins": 2, "models": 1, "tensors": 2, "closures": 2},
    )

    def dialect(self, case: Case, meaning: Meaning, depth: str, verdict: Verdict | None) -> Dialect:
        return JaxDialect(case, meaning, has_a_gpu=depth == "device")

    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        if self.probe == self.user_probe:  # A user's own code chooses its own precision.
            return {}
        return {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_X64": "1"}

    def licences(self, entry: Instance) -> Licence:
        return ~Licence.NONE if may_use_a_gpu(entry) else ~Licence.GPU

    def depth_at(self, case: Case, meaning: Meaning, step: int, deepest: str) -> str:
        call = case.steps[step]
        is_for_a_gpu = isinstance(call, Call) and may_use_a_gpu(meaning.instances[call.callee])
        return deepest if is_for_a_gpu else "full"

    def depths(self, case: Case, meaning: Meaning, deepest: str) -> tuple[str, ...]:
        """A compile at depth `graph` ends at cuDNN, so the rest of the pipeline needs another."""
        if deepest != "graph":
            return (deepest,)
        calls = ((n, step) for n, step in enumerate(case.steps) if isinstance(step, Call))
        entries = (
            meaning.instances[call.callee]
            for number, call in calls
            if self.depth_at(case, meaning, number, deepest) == "graph"
        )
        has_graphs = any(PRODUCTS & entry.ops for entry in entries)
        return ("graph", "compiled") if has_graphs else ("compiled",)

    def restrict(self, case: Case, meaning: Meaning) -> None:
        for step in case.steps:
            if isinstance(step, Call) and meaning.instances[step.callee].function.kind != "jit":
                raise BadInput("a history can call only jitted functions")
        for function in case.functions.values():
            _require_traced(function)
        for instance in meaning.instances.values():
            if any(
                "unoptimized" in callee.function.options for callee in instance.callees.values()
            ):
                raise BadInput("only the outermost function takes the compiler's options")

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
        is_jaxs = (
            node.op in OPS and node.op not in BASIC and str(OPS[node.op].spelling)[:3] == "lax"
        )
        if is_jaxs or (all(flags) if node.callees else any(flags)):
            traced.add(node.id)
        elif node.op not in ("const", "item"):
            raise BadInput(f"{function.id}, {node.id}: does not depend on an argument")
    if not traced.issuperset(function.results):
        raise BadInput(f"{function.id}: a result does not depend on an argument")
