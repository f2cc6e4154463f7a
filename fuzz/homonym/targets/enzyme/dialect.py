"""How a program is spelled for Enzyme-JAX: as for JAX, and called through a list of stages."""

import functools
from pathlib import Path

from homonym.case.model import Call, Case
from homonym.case.spelling import Code, call, string
from homonym.programs.graph.meaning.reference import Meaning
from homonym.targets.enzyme.route import Route
from homonym.targets.jax.dialect import JaxDialect
from homonym.targets.jax_cudnn.dialect import CudnnDialect
from homonym.targets.script.excerpts import Excerpts
from homonym_oracles.verdict import Verdict

_PROBE = Path(__file__).with_name("probe")
_PATCHED = {
    "outline": ("unique-fusion-names", "outline_with_unique_names"),
    "optimize": ("whole-dots", "optimize_with_whole_dots"),
    "rename_around": ("own-names-taken", "rename_all_around"),
}
_AROUND_THE_OPTIMIZER = {"slices-apart": "with_slices_apart", "opaque-bits": "with_opaque_bits"}
_BEFORE_XLA = {
    "unfuse-unfusible": "unfuse_if_the_dot(is_no_matrix_product)",
    "unfuse-two-batch-axes": "unfuse_if_the_dot(has_two_batch_axes)",
    "unfuse-scalar-products": "unfuse_if_the_dot(is_scalar_product)",
    "row-major-fusions": "pin_fusion_layouts",
    "opaque-scales": "hide_constants",
    "opaque-slices": "hide_what_is_sliced",
    "opaque-vectors": "hide_broadcasts",
}
_COMPILE_ONLY = {"compiled": "compile_for_gpu", "graph": "dump_graphs"}


def _excerpts(compiler: str) -> Excerpts:
    copied = ("modules", compiler, "stages", "workarounds", "running", "shown")
    return Excerpts(*CudnnDialect.excerpts.paths, *(_PROBE / f"{name}.py" for name in copied))


_FOR_THE_LIBRARY, _FOR_A_TOOL = _excerpts("library"), _excerpts("tool")


class EnzymeDialect(JaxDialect):
    from_probe = (
        "homonym.targets.enzyme.probe.calls",
        (
            *("on_cpu", "on_gpu", "at_depth_compiled", "at_depth_graph", "at_depth_device"),
            *("nest", "unnest", "inline_calls", "pin_fusion_layouts", "hide_constants"),
            *("unfuse_if_the_dot", "is_no_matrix_product", "has_two_batch_axes"),
            *("hide_what_is_sliced", "hide_broadcasts", "is_scalar_product"),
            *_AROUND_THE_OPTIMIZER.values(),
            *(name for plain, (_, patched) in _PATCHED.items() for name in (plain, patched)),
        ),
    )

    def __init__(
        self, case: Case, meaning: Meaning, deepest: str, verdict: Verdict | None, has_tool: bool
    ) -> None:
        super().__init__(case, meaning)
        self.deepest, self.verdict = deepest, verdict
        self.excerpts = _FOR_A_TOOL if has_tool else _FOR_THE_LIBRARY

    def prologue(self) -> list[str]:
        calls = (step for step in self.case.steps if isinstance(step, Call))
        to_gpu = any(Route.of(self.meaning.instances[step.callee]).to_gpu for step in calls)
        return ["use_gpu()"] if to_gpu and self.deepest == "device" else []

    def runs_compiled_code(self, step: Call) -> bool:
        to_gpu = Route.of(self.meaning.instances[step.callee]).to_gpu
        return not to_gpu or self.deepest in ("cpu", "device")

    def entry(self, step: Call, callee: str, args: list[Code]) -> Code:
        """A reproducer goes no further than its verdict needs."""
        route, verdict = Route.of(self.meaning.instances[step.callee]), self.verdict
        arguments, stages = f"[{', '.join(map(str, args))}]", self._stages(route)
        operands = callee, arguments, f"[{', '.join(stages)}]"
        is_alone = sum(isinstance(other, Call) for other in self.case.steps) == 1
        pass_failed = verdict and verdict.actual.startswith("PassFailed:")
        if pass_failed and is_alone:
            module = call("stablehlo_of", callee, arguments)
            return functools.reduce(lambda text, stage: call(stage, text), stages, module)
        if pass_failed or (verdict and verdict.oracle == "symbols"):
            return call("transformed", *operands)
        if not route.to_gpu or self.deepest == "cpu":
            return call("on_cpu", *operands)
        depth = f"at_depth_{self.deepest}"
        if verdict and verdict.oracle != "results":
            depth = _COMPILE_ONLY.get(self.deepest, depth)
        rest = [] if depth == "dump_graphs" else ['"cudnn"']
        if "no-deduplication" in self.case.patches:
            rest.append("NO_DEDUPLICATION")
        return call("on_gpu", depth, *operands, *rest)

    def _stages(self, route: Route) -> list[str]:
        def spelled(stage: str) -> str:
            patch, patched = _PATCHED[stage]
            return patched if patch in self.case.patches else stage

        optimizer = spelled("optimize")
        for patch, guard in _AROUND_THE_OPTIMIZER.items():
            if patch in self.case.patches:
                optimizer = call(guard, optimizer).text
        passes = ["inline_calls"] if route.inlines else []
        if route.optimizes:
            passes.append(optimizer)
        passes += [spelled("outline")] * route.outlinings
        stages = ["nest", *passes, "unnest"] if route.nests else passes
        if route.taken:
            stages.append(call(spelled("rename_around"), *map(string, route.taken)).text)
        patches = self.case.patches if route.to_gpu else ()
        return stages + [stage for patch, stage in _BEFORE_XLA.items() if patch in patches]
