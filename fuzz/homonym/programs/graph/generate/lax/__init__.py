"""Programs drawn from the whole table of ops."""

import contextlib

from homonym.case.checks import need
from homonym.errors import BadInput
from homonym.programs.graph.generate.draft import GraphDraft, Recipe
from homonym.programs.graph.generate.inputs import Slot
from homonym.programs.graph.generate.lax.growth import UNSUITABLE, ChainGrower
from homonym.programs.graph.generate.lax.sketch import Sketch
from homonym.programs.graph.generate.lax.studio import Studio
from homonym.programs.graph.meaning import legal
from homonym.programs.graph.meaning.legal import Value

_FUSED_DTYPES = ("float32", "float32", "bfloat16", "bfloat16", "float16", "float64", "int8")


def chains(studio: Studio, share_of_calls: float) -> Recipe:
    """Several that do not depend on each other, since a compile costs far more than an op."""
    source, root = studio.source, Sketch(studio)
    grower, results = ChainGrower(studio, share_of_calls), list[Value]()
    count = source.choice([1, 2] if studio.scale == "large" or share_of_calls else [3, 4, 5])
    for _ in range(count):
        if results and source.random() < 0.3:
            start = root.values[source.choice(root.traced)]
        elif results and source.random() < 0.25:
            start = root.known(Slot(root.dtype(legal.DTYPES), studio.shape()))
        else:
            start = root.argument(Slot(root.dtype(legal.DTYPES), studio.shape()))
        result = grower.chain(root, start, source.choice([2, 3, 3, 4, 6]), studio.fewer_ops())
        if result is not start:
            results.append(result)
    need(results, "no op suits it")
    return studio.entry(root, results)


def lax(draft: GraphDraft) -> None:
    studio = Studio(draft)
    draft.choose.feature("processes", min(draft.profile.share_with_processes, 0.05))
    draft.entries.append(chains(studio, studio.source.choice([0, 0, 0, 0.2, 0.4])))


def fusions(draft: GraphDraft) -> None:
    """cuDNN fusions, with any ops between them."""
    studio = Studio(draft)
    source, root, grower = studio.source, Sketch(studio), ChainGrower(studio, 0)
    studio.dtypes = [*source.choices(_FUSED_DTYPES, k=2)]  # type: ignore[list-item]
    studio.sizes = [max(min(size, 256), 2) for size in studio.sizes]
    shape = source.choices(studio.sizes, k=source.choice([2, 2, 2, 3]))
    value, count = root.argument(Slot(studio.dtypes[0], tuple(shape))), 0
    for _ in range(source.choice([1, 2, 3])):
        if count and source.random() < 0.5:
            value = grower.chain(root, value, 1)
        with contextlib.suppress(*UNSUITABLE), root.attempt():
            value, count = grower.fusion(root, value), count + 1
    if not count:
        raise BadInput("no fusion suits it")
    draft.entries.append(studio.entry(root, [value]))
