"""Cases of trees: wide functions, single operations, or small twins under a history."""

from homonym.case.model import Case
from homonym.generate.draft import Draft
from homonym.programs.tree.generate.repair import repaired, without_traps
from homonym.programs.tree.generate.singles import singles
from homonym.programs.tree.generate.twins import twins
from homonym.programs.tree.generate.wide import wide
from homonym.programs.tree.generate.workshop import Shape, Workshop
from homonym.programs.tree.grow import Stuck

_SHAPES: dict[Shape, int] = {"small": 5, "narrow": 8, "broad": 3, "singles": 4}
_HISTORIES = {"small": twins, "narrow": wide, "broad": wide, "singles": singles}


def trees(draft: Draft, target: str) -> Case | None:
    """A case whose every call has a meaning, unless this draft came to nothing."""
    shape: Shape = "small" if draft.profile.is_core else draft.choose.weighted(_SHAPES)
    shop = Workshop(draft, shape)
    try:
        history = _HISTORIES[shape](shop)
    except Stuck:
        return None
    case = Case(target, shop.modules(), history)
    return without_traps(case) if shape == "singles" else repaired(case, shop.author)
