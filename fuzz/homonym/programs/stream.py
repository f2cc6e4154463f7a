"""Whole cases: as a strategy, and as a seeded stream."""

import random
from collections.abc import Callable

from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st

from homonym.case.edit import find, prune
from homonym.case.model import Case, Tensor
from homonym.errors import BadInput
from homonym.generate.choices import Choices
from homonym.generate.draft import Draft
from homonym.history.generate.processes import history
from homonym.programs.graph.generate.closures import closures
from homonym.programs.graph.generate.draft import GraphDraft
from homonym.programs.graph.generate.kernels import kernels
from homonym.programs.graph.generate.lax import fusions, lax
from homonym.programs.graph.generate.lax.models import models
from homonym.programs.graph.generate.lax.twins import twins
from homonym.programs.graph.generate.tensors import tensors
from homonym.programs.graph.meaning.shapes import check_size
from homonym.programs.graph.validate import validate
from homonym.programs.tree.generate import trees
from homonym.targets.interface import Target

FAMILIES: dict[str, Callable[[GraphDraft], None]] = {
    "closures": closures,
    "tensors": tensors,
    "kernels": kernels,
    "lax": lax,
    "fusions": fusions,
    "models": models,
}
_BUFFER_BYTES = 16384
_ATTEMPTS = 200


@st.composite
def drafts(draw: st.DrawFn, target: Target) -> Case:
    """Well-formed cases, a few of which overflow an integer or pass a limit."""
    choose = Choices(draw)
    family = choose.weighted(target.profile.families)
    if family == "trees":
        return trees(Draft(choose, target.profile), target.name) or reject()
    draft = GraphDraft(choose, target.profile, target.licences)
    try:
        case = _graphs(draft, family, target.name)
        for shape in {tensor.shape for tensor in find(case, Tensor)}:
            check_size(shape)
    except BadInput:  # Nothing that was drawn suits the rest.
        reject()
    return case


def _graphs(draft: GraphDraft, family: str, target: str) -> Case:
    if family == "twins":
        root = twins(draft)
    else:
        FAMILIES[family](draft)
        root = history(draft)
    return prune(Case(target, draft.program(), root))


@st.composite
def cases(draw: st.DrawFn, target: Target) -> Case:
    case = draw(drafts(target))
    try:
        if not case.has_trees:  # Those have been run already, to repair them.
            validate(case)
            target.interpret(case)
    except BadInput:
        reject()
    return case


class Stream:
    """Case `index` depends only on the seed and the index.

    Each is drawn from its own random buffer. Under `@given`, Hypothesis would mutate earlier
    examples, and three quarters of them would be duplicates once dead code is gone.
    """

    def __init__(
        self,
        target: Target,
        seed: int,
        strategy: Callable[[Target], st.SearchStrategy[Case]] = cases,
    ) -> None:
        self._key = f"{target.name} {seed}"
        self._drawn: list[Case] = []

        @settings(database=None, deadline=None, suppress_health_check=list(HealthCheck))
        @given(strategy(target))
        def keep(case: Case) -> None:
            self._drawn.append(case)

        self._draw = keep.hypothesis.fuzz_one_input  # type: ignore[attr-defined]

    def case(self, index: int) -> Case:
        source = random.Random(f"{self._key} {index}")
        for _ in range(_ATTEMPTS):
            self._draw(source.randbytes(_BUFFER_BYTES))
            if self._drawn:
                return self._drawn.pop()
        raise RuntimeError(f"no valid case in {_ATTEMPTS} attempts")
