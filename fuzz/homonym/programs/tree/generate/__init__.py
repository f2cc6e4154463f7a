"""Cases of trees: wide functions on many inputs, or small twins under a history."""

from homonym.case.model import Case
from homonym.generate.draft import Draft
from homonym.programs.tree.generate.repair import repaired
from homonym.programs.tree.generate.twins import twins
from homonym.programs.tree.generate.wide import wide
from homonym.programs.tree.generate.workshop import Shape, Workshop
from homonym.programs.tree.grow import Stuck

_SHAPES: dict[Shape, int] = {"small": 5, "narrow": 10, "broad": 5}


def trees(draft: Draft, target: str) -> Case | None:
    """A case whose every call has a meaning, unless this draft came to nothing."""
    shape: Shape = "small" if draft.profile.is_core else draft.choose.weighted(_SHAPES)
    shop = Workshop(draft, shape)
    try:
        history = twins(shop) if shape == "small" else wide(shop)
    except Stuck:
        return None
    return repaired(Case(target, shop.modules(), history), shop.author)
