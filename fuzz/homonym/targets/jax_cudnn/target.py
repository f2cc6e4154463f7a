"""The `jax-cudnn` target."""

import sys
from collections.abc import Mapping
from dataclasses import replace

from homonym.case.model import Call, Case
from homonym.errors import BadInput
from homonym.programs.graph.meaning.legal import Licence
from homonym.programs.graph.meaning.reference import Instance, Meaning
from homonym.programs.graph.ops import PRODUCTS
from homonym.targets.interface import Conditions, Example
from homonym.targets.jax.target import Jax
from homonym.targets.jax_cudnn import example
from homonym.targets.jax_cudnn.dialect import BACKENDS, DEFAULT, CudnnDialect, depth_of
from homonym.targets.jax_cudnn.patches import PATCHES
from homonym.targets.jax_cudnn.rules import FUSIBLE, breaks_a_rule, is_fused
from homonym.targets.script.dialect import Dialect
from homonym.targets.script.excerpts import Selection
from homonym.targets.script.graphs import GraphSource
from homonym_oracles.verdict import Verdict

_TRANSFORMS = ("vmap", "grad", "jvp", "custom_vjp")


class JaxCudnn(Jax):
    name = "jax-cudnn"
    patches = PATCHES
    probe = "homonym.targets.jax_cudnn.probe.watch"
    last_resort = "lowered"
    platform = "cuda"
    packages = ("jaxlib", "jax-cuda13-plugin", "jax-cuda12-plugin")
    profile = replace(
        Jax.profile,
        ops=Jax.profile.ops - {"export"},
        kinds=("jit", "plain", "fused"),
        fusible=FUSIBLE,
        options=(BACKENDS,),
        entry_options={DEFAULT: 0},
        share_with_options=0.8,
        caches=False,  # A compile with no device never hits.
        share_with_processes=0.05,
        families={"tensors": 8, "fusions": 5, "lax": 6, "models": 1},
    )

    def dialect(self, case: Case, meaning: Meaning, depth: str, verdict: Verdict | None) -> Dialect:
        compile_only = verdict is not None and verdict.oracle != "results"
        return CudnnDialect(case, meaning, depth, compile_only)

    def listing(self, case: Case, meaning: Meaning) -> str:
        return self.unchecked(GraphSource(case, meaning, example.Called(case, meaning), self))

    def examples(
        self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions
    ) -> list[Example]:
        depth = self.depth_at(case, meaning, verdict.step, under.depth)
        called = example.Called(case, meaning)
        text = example.with_helpers(self.listing(case, meaning), called)
        found = [Example(text, method=example.method(depth, verdict))]
        if verdict.kind in ("crash", "rejected") and depth in ("compiled", "graph"):

            def script(off: tuple[str, ...]) -> str:
                dialect = example.Compiled(case, meaning, under.guilt.flags, off)
                return example.with_helpers(
                    self.unchecked(GraphSource(case, meaning, dialect, self)), dialect
                )

            text, off = script(()), script(under.guilt.off) if under.guilt.off else ""
            found.insert(0, Example(text, "python", "bug.py", "python bug.py", text, off))
        return found

    def ways_to_compile(self, entry: Instance) -> dict[str, tuple[str, ...]]:
        backends = {"cudnn": (), **{name: (name,) for name in BACKENDS}}
        return {"default flags": (DEFAULT,), **(backends if PRODUCTS & entry.ops else {})}

    def takes_flags(self, case: Case, step: int) -> bool:
        return True

    def attachments(
        self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions
    ) -> dict[str, str]:
        """With a GPU, a wrong result needs no interpreter of HLO, and its script is far shorter."""
        if verdict.oracle != "results" or under.depth not in ("compiled", "graph"):
            return {}
        title = f"{under.title}. This form needs a GPU, and has not been run."
        on_gpu = replace(under, title=title, depth="device")
        return {"repro_gpu.py": self.reproducer(case, meaning, verdict, on_gpu)}

    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        return super().environment(cache, settings) | {
            "TF_CPP_MIN_LOG_LEVEL": "3",  # Depth `graph` logs an error for each fusion.
        }

    def licences(self, entry: Instance) -> Licence:
        return super().licences(entry) | Licence.GPU

    def companions(self, versions: Mapping[str, str]) -> list[str]:
        if "jaxlib" not in versions or sys.platform != "linux":
            return []
        plugin = [f"jax-cuda13-{part}=={versions['jaxlib']}" for part in ("plugin", "pjrt")]
        return [*plugin, "nvidia-cuda-nvcc"]

    def requirements(self, imported: set[str], used: Selection) -> list[str]:
        """A plugin is loaded without an import."""
        others = super().requirements(imported - {"jax"}, used)
        if "use_gpu" in used.names:
            return [*others, "jax[cuda13]", "an NVIDIA GPU"]
        if "absent_h100" not in used.names:
            return [*others, "jax"]
        jax = "jax>=0.11.1" if "dump_graphs" in used.names else "jax"
        return [*others, jax, "jax-cuda13-plugin", "jax-cuda13-pjrt", "nvidia-cuda-nvcc"]

    def restrict(self, case: Case, meaning: Meaning) -> None:
        super().restrict(case, meaning)
        for function in case.functions.values():
            if function.kind == "fused" and any(node.callees for node in function.body):
                raise BadInput(f"{function.id}: a fusion cannot call a function")
        for instance in meaning.instances.values():
            mapped = (n.callees[0] for n in instance.function.body if n.op in _TRANSFORMS)
            inner = (i for callee in mapped for i in instance.callees[callee].reachable())
            if any(i.function.kind == "fused" for i in inner):
                raise BadInput(
                    f"{instance.function.id}: a fusion cannot be mapped or differentiated"
                )

    def breaks_a_rule(self, case: Case, meaning: Meaning) -> bool:
        fused = (f for f in case.functions.values() if is_fused(f, case, meaning))
        return any(breaks_a_rule(function, meaning) for function in fused)

    def depth_at(self, case: Case, meaning: Meaning, step: int, deepest: str) -> str:
        call = case.steps[step]
        if not isinstance(call, Call):
            return deepest
        return depth_of(meaning.instances[call.callee].function, deepest)
