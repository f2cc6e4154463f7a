"""What the options of a called function say about its way through the compiler."""

from dataclasses import dataclass

from homonym.case.model import Call, Case
from homonym.programs.graph.meaning.reference import Instance, instantiate
from homonym.programs.graph.ops import PRODUCTS
from homonym_oracles.evidence import Evidence, Shown

OPTIONS = (("optimizer",), ("inliner",), ("name-taken", "main-taken"), ("twice", "nested", "gpu"))


@dataclass(frozen=True)
class Route:
    nests: bool
    inlines: bool
    optimizes: bool
    outlinings: int
    taken: tuple[str, ...]  # The names that the caller's module already has.
    to_gpu: bool

    @classmethod
    def of(cls, entry: Instance) -> "Route":
        """With no option, the outliner runs alone, and its output runs on the CPU.

        A caller has already used the first function that the entry does. A whole program has
        `main` too.
        """
        options = entry.function.options
        optimizes, to_gpu = "optimizer" in options, "gpu" in options and bool(PRODUCTS & entry.ops)
        taken = ["main"] if "main-taken" in options else []
        jitted = [i.function.name for i in entry.reachable() if i.function.kind == "jit"]
        if taken or "name-taken" in options:
            taken += jitted[1:2] or jitted
        return cls(
            nests="nested" in options,
            inlines=optimizes and "inliner" in options,
            optimizes=optimizes,
            outlinings=2 if "twice" in options else 1,
            taken=tuple(dict.fromkeys(taken)),
            to_gpu=to_gpu,
        )


def entry_at(case: Case, step: int) -> Instance | None:
    call = case.steps[step]
    return instantiate(case)[call.callee] if isinstance(call, Call) else None


def failed_pipeline(evidence: Evidence, step: int) -> str | None:
    """The passes that began in a step and gave no valid output. "" is renaming for a caller."""
    shown = [event for event in evidence if isinstance(event, Shown) and event.step == step]
    when, _, pipeline = shown[-1].name.partition(" ") if shown else ("", "", "")
    return pipeline if when == "before" else None
