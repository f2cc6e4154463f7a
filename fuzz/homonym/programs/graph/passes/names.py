"""Passes over names and ids. They come last, since the minimizer knows parts by their ids."""

import itertools
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from homonym.case import edit
from homonym.case.model import Call, Case, Factory, Function, Make, Process, Ref

_PLAIN = tuple("fghkmnpqrs")


def simpler_names(case: Case, failing: int) -> Iterator[Case]:
    """A letter for a name: wherever it occurs, then where it begins a name, then on its own."""
    functions = case.functions.values()
    if all(function.kind != "kernel" for function in functions):
        return  # Only kernels have names that derive from others.
    names = [*dict.fromkeys(name for f in functions for name in (f.name, f.scope) if name)]
    letter = next((letter for letter in _PLAIN if letter not in names), None)
    for name in sorted(names, key=len):
        if letter and name not in _PLAIN:
            yield _respelled(case, re.escape(name), letter)
            yield _respelled(case, rf"^{re.escape(name)}(?![^\W_])", letter)
            yield _respelled(case, rf"^{re.escape(name)}$", letter)


def _respelled(case: Case, pattern: str, letter: str) -> Case:
    def change(function: Function) -> Function:
        name, scope = (re.sub(pattern, letter, old) for old in (function.name, function.scope))
        return replace(function, name=name, scope=scope)

    return edit.rewrite(case, Function, change)


def plain_names(case: Case, failing: int) -> Iterator[Case]:
    """Distinct, ordinary names, and short ids."""
    case = _renumbered(case)
    yield _renamed(case, lambda function: function.id)
    yield _renamed(case, lambda function: function.name)  # Those that shared a name still do.


def short_ids(case: Case, failing: int) -> Iterator[Case]:
    """In the order in which they are read."""
    yield _renumbered(case)


def _renamed(case: Case, key: Callable[[Function], str]) -> Case:
    functions = case.functions.values()
    names = dict(zip(dict.fromkeys(map(key, functions)), _sequence("fgh", "f_"), strict=False))
    old_scopes = dict.fromkeys(function.scope for function in functions if function.scope)
    scopes = dict(zip(old_scopes, _sequence("mn", "m_"), strict=False))

    def rename(function: Function) -> Function:
        name, scope = names[key(function)], scopes.get(function.scope, "")
        factories = tuple(Factory(f"make_{name}", f.captures) for f in function.factories)
        return replace(function, name=name, scope=scope, factories=factories)

    return edit.rewrite(case, Function, rename)


def _sequence(letters: str, prefix: str) -> Iterator[str]:
    return itertools.chain(letters, (f"{prefix}{n}" for n in itertools.count(1)))


def _renumbered(case: Case) -> Case:
    ids = dict(zip(case.functions, _sequence("", "f"), strict=False))
    ids |= zip((make.id for make in case.makes), _sequence("abcde", "a"), strict=False)

    def function(old: Function) -> Function:
        called = {callee for node in old.body for callee in node.callees}
        new = dict(zip(old.params, _sequence("xyz", "x"), strict=False))
        new |= zip((c for c in old.captures if c in called), _sequence("pqr", "p"), strict=False)
        new |= zip(
            (c for c in old.captures if c not in called), _sequence("kmn", "k"), strict=False
        )
        new |= zip((node.id for node in old.body), _sequence("", "t"), strict=False)
        old = edit.substitute(old, ids | new)
        return replace(
            old,
            id=ids[old.id],
            params=tuple(new[param] for param in old.params),
            body=tuple(replace(node, id=new[node.id]) for node in old.body),
            factories=tuple(
                Factory(f.name, tuple(new[c] for c in f.captures)) for f in old.factories
            ),
        )

    case = edit.rewrite(case, Function, function)
    case = edit.rewrite(case, Ref, lambda ref: Ref(ids[ref.id]))
    case = edit.rewrite(case, Make, lambda m: Make(ids[m.id], ids[m.function], m.captures))
    case = edit.rewrite(case, Call, lambda call: Call(ids[call.callee], call.args))
    return edit.rewrite(
        case, Process, lambda p: replace(p, receives=tuple(ids[id_] for id_ in p.receives))
    )
