"""A module of patches, for a user to ship with their own code."""

import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path

from homonym.targets.numba.patches import PATCHES
from homonym.targets.script.excerpts import Excerpts

_PATCH_SOURCE = Excerpts(Path(__file__).with_name("workarounds.py"))
_BY_NAME = {patch.name: patch for patch in PATCHES}
_MODULE = '''\
"""Works around bugs in Numba. Import it before anything is decorated or compiled.

{reasons}

It changes Numba's private classes for the whole process. `homonym mitigate` wrote it, and checked
these patches together: to add a version, or to drop a patch, run that again.
"""

{imports}

import numba

CHECKED = ({version!r},)


def apply():
{other_imports}

{definitions}

    def ignore_older_entries():
        key = caching.Cache._index_key
        caching.Cache._index_key = lambda *args: (key(*args), applied_so_far)

    applied = vars(caching).setdefault("mitigations", set())  # Another copy may have some.
    wanted = [{names}]
    new = [patch for patch in wanted if patch.__name__ not in applied]
    applied.update(patch.__name__ for patch in new)
    applied_so_far = tuple(sorted(applied))
    for patch in new and [*new, ignore_older_entries]:
        patch()


if numba.__version__ in CHECKED:
    apply()
else:
    warnings.warn(
        f"{{__name__}} was not checked on Numba {{numba.__version__}}, and so does nothing",
        stacklevel=2,
    )
'''


def with_needs(names: Iterable[str]) -> list[str]:
    """In the order in which they are applied."""
    wanted = {needed for name in names for needed in (name, *_BY_NAME[name].needs)}
    return [name for name in _BY_NAME if name in wanted]


def module(reasons: Mapping[str, str], version: str) -> str:
    """`reasons` says of each patch what it is for."""
    functions = [name.replace("-", "_") for name in reasons]
    needs = _PATCH_SOURCE.needed_by(*functions, "caching")
    lines = (
        textwrap.fill(f"- {function}: {reason}", 100, subsequent_indent="  ")
        for function, reason in zip(functions, reasons.values(), strict=True)
    )
    return _MODULE.format(
        reasons="\n".join(lines),
        imports="\n".join(["import warnings", *needs.standard_imports]),
        version=version,
        other_imports=textwrap.indent("\n".join(needs.other_imports), "    "),
        definitions=textwrap.indent("\n\n".join(needs.definitions), "    "),
        names=", ".join(functions),
    )
