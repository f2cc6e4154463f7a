"""Cases of trees: one wide function on many inputs, or small twins under a history."""

from homonym.case.model import Case
from homonym.generate.draft import Draft
from homonym.generate.trees.repair import repaired
from homonym.generate.trees.twins import twins
from homonym.generate.trees.wide import wide
from homonym.generate.trees.workshop import Workshop
from homonym.programs.tree.grow import Stuck

_TWINS = 0.25


def trees(draft: Draft, target: str) -> Case | None:
    """A case whose every call has a meaning, unless this draft came to nothing."""
    are_twins = draft.profile.is_core or draft.choose.chance(_TWINS)
    shop = Workshop(draft, is_small=are_twins)
    try:
        history = twins(shop) if are_twins else wide(shop)
    except Stuck:
        return None
    return repaired(Case(target, shop.modules(), history), shop.author)
