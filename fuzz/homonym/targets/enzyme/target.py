"""The `enzyme` target."""

from collections.abc import Mapping
from dataclasses import replace

from homonym.case.model import Case
from homonym.programs.graph.meaning.legal import Licence
from homonym.programs.graph.meaning.reference import Instance, Meaning
from homonym.programs.graph.ops import PRODUCTS
from homonym.targets.enzyme.dialect import EnzymeDialect
from homonym.targets.enzyme.example import examples
from homonym.targets.enzyme.leads import leads
from homonym.targets.enzyme.lit import lit_test
from homonym.targets.enzyme.patches import PATCHES
from homonym.targets.enzyme.route import OPTIONS, Route, entry_at
from homonym.targets.interface import Conditions, Example
from homonym.targets.jax.target import Jax
from homonym.targets.jax_cudnn.target import JaxCudnn
from homonym.targets.script.checks import Additions, equal, fail_if, unchanged
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.excerpts import Selection
from homonym.targets.script.graphs import GraphSource
from homonym_oracles.verdict import Verdict


class Enzyme(Jax):
    name = "enzyme"
    patches = PATCHES
    leads = staticmethod(leads)
    probe = "homonym.targets.enzyme.probe.watch"
    package = "enzyme-ad"
    compiles_at_calls = False
    last_resort = "cpu"
    install = "pip install enzyme-ad (on Python 3.11), or pass --opt enzymexlamlir-opt"
    packages = ("jax", "jaxlib", "jax-cuda13-plugin", "jax-cuda12-plugin")
    profile = replace(
        Jax.profile,
        ops=Jax.profile.ops - {"export"},
        options=OPTIONS,
        # The patterns see into no call, and much of `jax.numpy` is lowered to calls.
        entry_options={"optimizer": 0.85, "inliner": 0.7},
        extras=frozenset(),
        share_with_options=0.9,
        caches=False,
        share_with_processes=0.15,
        families={"tensors": 6, "closures": 2, "lax": 10, "models": 1},
    )

    def __init__(self, opt: str | None = None) -> None:
        """`opt` is for reproducers. A worker has the tool in its environment already."""
        self._opt = opt

    def dialect(self, case: Case, meaning: Meaning, depth: str, verdict: Verdict | None) -> Dialect:
        return EnzymeDialect(case, meaning, depth, verdict, has_tool=bool(self._opt))

    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        # Captured arrays stay in the module, where the passes can fold them.
        own = {"JAX_USE_SIMPLIFIED_JAXPR_CONSTANTS": "0"}
        own |= {"HOMONYM_OPT": self._opt} if self._opt else {}
        return JaxCudnn().environment(cache, settings) | own

    def licences(self, entry: Instance) -> Licence:
        return ~Licence.NONE if Route.of(entry).to_gpu else ~Licence.GPU

    def companions(self, versions: Mapping[str, str]) -> list[str]:
        return JaxCudnn().companions(versions)

    def requirements(self, imported: set[str], used: Selection) -> list[str]:
        tool = ["enzymexlamlir-opt"] if self._opt else []
        return [*tool, *JaxCudnn().requirements(imported, used)]

    def depth_at(self, case: Case, meaning: Meaning, step: int, deepest: str) -> str:
        entry = entry_at(case, step)
        return deepest if entry and Route.of(entry).to_gpu else "cpu"

    def reproducer(self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
        return Jax.reproducer(Enzyme(under.opt), case, meaning, verdict, under)

    def listing(self, case: Case, meaning: Meaning) -> str:
        return self.unchecked(
            GraphSource(case, meaning, self.dialect(case, meaning, "cpu", None), self)
        )

    def examples(
        self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions
    ) -> list[Example]:
        depth = self.depth_at(case, meaning, verdict.step, under.depth)
        return examples(case, meaning, verdict, replace(under, depth=depth))

    def ways_to_compile(self, entry: Instance) -> dict[str, tuple[str, ...]]:
        outlined = {"the outliner and XLA:GPU": ("gpu",)} if PRODUCTS & entry.ops else {}
        return {"enzyme-hlo-opt": ("optimizer",), **outlined}

    def takes_flags(self, case: Case, step: int) -> bool:
        entry = entry_at(case, step)
        return entry is not None and Route.of(entry).to_gpu

    def observations(self, verdict: Verdict) -> Additions:
        first, last = verdict.sites[0].step, verdict.sites[-1].step
        if verdict.kind == "unstable-name":
            additions = Additions().around(first, "remember(symbols_in(<call>))")
            return additions.around(last, unchanged("str(symbols_in(<call>))", "remembered()"))
        if verdict.kind == "misbound":
            additions = Additions(setup=("apply_stage = apply_and_watch_calls",))
            return additions.around(last, f"<call>\n{equal('REBOUND', [])}")
        name = verdict.actual.removeprefix("two bodies named ")
        taken = f"(got := {name!r}) in symbols_in(<call>)"
        return Additions().around(last, fail_if(taken, "no name that the caller has"))

    def attachments(
        self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions
    ) -> dict[str, str]:
        """A tool has no caller, no back end and no patches, so it cannot show every finding."""
        entry = entry_at(case, verdict.step)
        if entry is None or under.rerun is None:
            return {}
        route = Route.of(entry)
        beyond = case.patches or route.taken or route.to_gpu
        if beyond and verdict.oracle != "outcome":
            return {}
        test = lit_test(under.title, verdict, under.rerun(), under.opt)
        return {"repro.mlir": test} if test else {}
