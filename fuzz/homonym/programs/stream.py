"""Whole cases: as a strategy, and as a seeded stream."""

import copy
import random
from collections.abc import Callable

from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st

from homonym.case.edit import find, prune
from homonym.case.model import Case, Tensor
from homonym.errors import BadInput
from homonym.generate.choices import Choices
from homonym.generate.draft import Draft
from homonym.history.generate.disruptions import disrupted_history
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
_EARLY = 60  # So many cases of a stream may keep to the core of their profile.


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
        return prune(Case(target, draft.program(), root))
    FAMILIES[family](draft)
    if draft.disruptions:
        program = draft.program()
        root = disrupted_history(draft, [module.name for module in program[:-1]])
    else:
        root, program = history(draft), draft.program()
    return prune(Case(target, program, root))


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

    Early cases are small and have fewer features. What needs little is then met first, and a short
    run is not spent on a few large programs.
    """

    def __init__(
        self,
        target: Target,
        seed: int,
        strategy: Callable[[Target], st.SearchStrategy[Case]] = cases,
    ) -> None:
        self._key = f"{target.name} {seed}"
        self._drawn: list[Case] = []
        core = copy.copy(target)
        core.profile = target.profile.core()
        self._wide, self._core = self._drawer(strategy(target)), self._drawer(strategy(core))

    def _drawer(self, strategy: st.SearchStrategy[Case]) -> Callable[[bytes], object]:
        @settings(database=None, deadline=None, suppress_health_check=list(HealthCheck))
        @given(strategy)
        def keep(case: Case) -> None:
            self._drawn.append(case)

        return keep.hypothesis.fuzz_one_input  # type: ignore[attr-defined,no-any-return]

    def case(self, index: int) -> Case:
        source = random.Random(f"{self._key} {index}")
        wide = random.Random(f"{self._key} {index} wide").random() <= (index / _EARLY) ** 2
        for _ in range(_ATTEMPTS):
            (self._wide if wide else self._core)(source.randbytes(_BUFFER_BYTES))
            if self._drawn:
                return self._drawn.pop()
        raise RuntimeError(f"no valid case in {_ATTEMPTS} attempts")
