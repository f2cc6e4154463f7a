"""The table of rules. A case file names its rules, so a released row keeps its name and its holes.

What Numba supports is taken from its manual: "Supported Python features", "Supported NumPy
features", "Automatic parallelization with @jit" and "Deviations from Python Semantics".
"""

from homonym.programs.tree.rules import (
    arguments,
    arrays,
    builtins,
    containers,
    control,
    definitions,
    dtypes,
    functions,
    indexing,
    numpy,
    parallel,
    scalars,
    text,
)
from homonym.programs.tree.table import Rule, Section

_MODULES: tuple[object, ...] = (
    functions,
    scalars,
    control,
    text,
    containers,
    arrays,
    numpy,
    parallel,
    definitions,
)
_MODULES += (builtins, indexing, dtypes, arguments)
SECTIONS: tuple[Section, ...] = tuple(
    dict.fromkeys(s for module in _MODULES for s in vars(module).values() if isinstance(s, Section))
)
RULES: dict[str, Rule] = {rule.name: rule for section in SECTIONS for rule in section.rules}
