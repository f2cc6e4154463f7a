"""What a target accepts, as data. The generator reads this and nothing else about a compiler."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from homonym.case.model import Case, DType, Forget, Kind, Process
from homonym.errors import BadInput
from homonym.programs.graph.meaning.describe import features
from homonym.programs.graph.meaning.forms import FORMS
from homonym.programs.graph.meaning.reference import Meaning

# The features of a case, as `describe.features` names them, that a profile has to opt in to.
SPELLINGS = frozenset(["lambda", "defaults", "eager", "parallel", "namedtuple", "struct"])
DISRUPTIONS = frozenset(["edit", "same-stamp", "lost-index", "lost-data", "pause", "kill"])
FORGETTING = frozenset(["clear-caches", "many-traces"])
_BASIC_RANK = 4


@dataclass(frozen=True)
class Profile:
    ops: frozenset[str]
    dtypes: tuple[DType, ...]
    kinds: tuple[Kind, ...]
    # Options of a function and settings of a process, in groups of which at most one may be used.
    options: tuple[tuple[str, ...], ...] = ()
    # Further options, for a function that only a history calls, and how often each is drawn.
    entry_options: Mapping[str, float] = field(default_factory=dict)
    settings: tuple[tuple[str, ...], ...] = ()
    special_kinds: tuple[Kind, ...] = ()  # Those that cannot stand in for one of `kinds`.
    ufunc_options: frozenset[str] = frozenset()  # Those of `options` that a ufunc may have.
    extras: frozenset[str] = frozenset()  # Of SPELLINGS, DISRUPTIONS, FORGETTING and "signatures".
    has_any_shape: bool = False  # Or else it has up to four axes, none empty, and no attributes.
    caches: bool = False
    sends: bool = False
    forks_after_compiling: bool = True
    fusible: frozenset[str] = frozenset()  # What a fused function may hold beside its one matmul.
    most_layers: int = 1
    share_with_options: float = 0.2  # Of generated cases, those that use any one group.
    share_with_settings: float = 1.0  # Below 1, only fresh children have any, and few at a time.
    share_with_processes: float = 0.8  # Of generated cases, those with more than one process.
    share_with_feedback: float = 0.05  # Of cases run, those that run again under a harvested name.
    # How often the generator draws each family of programs.
    families: Mapping[str, int] = field(default_factory=dict)
    is_core: bool = False

    @property
    def takes_trees(self) -> bool:
        return "trees" in self.families

    @property
    def option_groups(self) -> tuple[tuple[str, ...], ...]:
        return (*self.options, *((option,) for option in self.entry_options))

    def core(self) -> "Profile":
        """Small programs and processes, with no further feature of Python or of a history."""
        return replace(
            self,
            ops=self.ops - FORMS.keys(),
            special_kinds=(),
            extras=frozenset(),
            settings=(),
            families={name: weight for name, weight in self.families.items() if name != "models"},
            is_core=True,
        )

    def check(self, case: Case, meaning: Meaning) -> None:
        """Raise BadInput if the case uses anything that the target lacks."""
        for function in case.functions.values():
            _within({node.op for node in function.body}, self.ops, "op")
            _within({function.kind}, frozenset(self.kinds + self.special_kinds), "kind of function")
            _choices(function.options, self.option_groups, "option")
            if function.cached and not self.caches:
                raise BadInput("it has no cache")
        _within(set(features(case) & (SPELLINGS | DISRUPTIONS)), self.extras, "feature")
        dtypes = {type_.dtype for types in meaning.types.values() for type_ in types}
        _within({str(dtype) for dtype in dtypes}, frozenset(self.dtypes), "dtype")
        if not (self.has_any_shape or _has_basic_shapes(case, meaning)):
            raise BadInput(f"it has no attributes, no empty axis, and up to {_BASIC_RANK} axes")

    def check_processes(self, case: Case) -> None:
        for process in (step for step in case.steps if isinstance(step, Process)):
            _choices(process.settings, self.settings, "setting")
            _within({s.by for s in process.steps if isinstance(s, Forget)}, self.extras, "step")
            if process.receives and not self.sends:
                raise BadInput("its functions cannot be sent to another process")
            if not self.forks_after_compiling and forks_late(process):
                raise BadInput("a process cannot fork once it has used the compiler")


def _has_basic_shapes(case: Case, meaning: Meaning) -> bool:
    shapes = (type_.shape for types in meaning.types.values() for type_ in types)
    nodes = (node for function in case.functions.values() for node in function.body)
    return all(len(s) <= _BASIC_RANK and all(s) for s in shapes) and not any(n.attrs for n in nodes)


def forks_late(process: Process) -> bool:
    used = False
    for step in process.steps:
        if isinstance(step, Process) and step.start == "fork" and used:
            return True
        used = used or not isinstance(step, Process)
    return False


def _within(used: set[str], allowed: frozenset[str], what: str) -> None:
    if not used <= allowed:
        raise BadInput(f"it has no {what} {min(used - allowed)[:40]!r}")


def _choices(chosen: tuple[str, ...], groups: tuple[tuple[str, ...], ...], what: str) -> None:
    _within(set(chosen), frozenset(name for group in groups for name in group), what)
    for group in groups:
        clashing = [name for name in chosen if name in group]
        if len(clashing) > 1:
            raise BadInput(f"{what}s {' and '.join(clashing)} exclude each other")
