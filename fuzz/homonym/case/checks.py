"""The small checks that validating any part of a case is made of. Each raises BadInput."""

import re
from collections.abc import Iterable, Set

from homonym.errors import BadInput

# Ids go into rendered source as they are. No keyword, builtin or helper has this form.
ID = re.compile(r"[a-z][0-9]{0,6}")


def need(condition: object, problem: str) -> None:
    if not condition:
        raise BadInput(problem)


def at_most(count: int, limit: int, what: str) -> None:
    need(count <= limit, f"{count} {what} is over the limit of {limit}")


def distinct_ids(ids: Iterable[str], taken: Set[str] = frozenset()) -> set[str]:
    seen: set[str] = set()
    for id_ in ids:
        need(ID.fullmatch(id_), f"id {id_[:40]!r} must be a lower-case letter and up to 6 digits")
        need(id_ not in seen and id_ not in taken, f"id {id_} is defined twice")
        seen.add(id_)
    return seen


def defined(id_: str, scope: Set[str], where: str) -> None:
    if id_ not in scope:
        raise BadInput(f"{where}: {id_[:40]!r} is not defined here")
