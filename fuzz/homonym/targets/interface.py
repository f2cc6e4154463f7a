"""What the rest of Homonym needs from a target."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Literal

from msgspec.structs import replace

from homonym.case.edit import rewrite
from homonym.case.model import Case, Function, Process
from homonym.errors import BadInput
from homonym.programs.graph.meaning.effects import Guards, unguarded
from homonym.programs.graph.meaning.legal import Licence, Value
from homonym.programs.graph.meaning.reference import Instance, Meaning, evaluate
from homonym.targets.profile import Profile
from homonym.targets.switches import Guilt, Leads, Patch, TracedRun
from homonym_oracles.evidence import Evidence
from homonym_oracles.verdict import Verdict

# The byte that a checking allocator writes over freed memory. New memory gets its complement.
FILL = 0xA5


@dataclass(frozen=True)
class Script:
    """A case as files. The worker and the reproducer run the same ones."""

    main: str
    files: Mapping[str, str]


@dataclass(frozen=True)
class Conditions:
    """What a reproducer needs to know beyond the case."""

    title: str
    preload: str | None
    seconds: float
    megabytes: int
    depth: str
    opt: str | None = None
    rerun: Callable[[], Evidence] | None = None  # Runs the case once more, in a worker.
    guilt: Guilt = field(default_factory=Guilt)
    # A failure that comes and goes needs a loop: over the checked call, or over the whole run.
    calls: int = 1
    runs: int = 1
    # Start again under the case's own hash seed and a worker's allocator, even where nothing in
    # the case calls for that.
    relaunch: bool = False
    env: Mapping[str, str] = field(default_factory=dict)  # That a user's own code starts with.


@dataclass(frozen=True)
class Example:
    """A failure in the compiler's own terms, for a report whose reproducer is too long to read."""

    text: str
    language: str = "python"
    # Where the text runs by itself: the file to save it in, and the command. `script` is Python
    # that does just the same, and `script_off` does so with the guilty passes off.
    file: str = ""
    command: str = ""
    script: str = ""
    script_off: str = ""
    # Or else what the reproducer does with it, as Markdown that goes on from "`python repro.py`".
    method: str = ""


class Target(ABC):
    name: str
    profile: Profile
    patches: tuple[Patch, ...]  # The specific before the broad: they are tried in this order.
    probe: str  # The module that a worker imports; see `run/worker/serve.py`.
    user_probe = ""  # The one for a user's own code, if the target takes any.
    most_servers = 16  # Enough for each way in which generated cases start. Each holds 80 MiB.
    tidy_lines: int | None = None  # A longer reproducer is worth another try, with another case.
    package: str = ""  # Whose releases `bisect` tries, if the compiler has any to install.
    packages: tuple[str, ...] = ()  # The others whose versions a report gives, if installed.
    install: str  # The command that makes the target available.
    scrubbed: tuple[str, ...]  # Prefixes of the environment variables that workers do not inherit.
    measured: tuple[str, ...] = ()  # The compiler's packages in which reach is counted by line.
    # Whether what it compiles at a call is that call's function, which its probe cannot name.
    compiles_at_calls = False
    reads: Literal["", "tensors", "launches"] = ""  # The kind of a user's module that it takes.
    platform = "cpu"  # For which JAX lowers a user's function.
    last_resort = ""  # The depth at which a case is still checked if a deeper one refuses it.
    allocator: Mapping[str, str] = MappingProxyType({})  # Variables that make misused memory show.

    @abstractmethod
    def environment(self, cache: str, settings: tuple[str, ...]) -> dict[str, str]:
        """The start-up environment of a process with these settings and this cache folder."""

    @staticmethod
    @abstractmethod
    def leads(run: TracedRun) -> Leads:
        """What can be turned off to find the pass at fault."""

    @abstractmethod
    def licences(self, entry: Instance) -> Licence:
        """What the compiler may do to floating point in a call of `entry`."""

    @abstractmethod
    def render(self, case: Case, meaning: Meaning, depth: str) -> Script:
        """The script that a worker runs."""

    @abstractmethod
    def reproducer(self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions) -> str:
        """A script that needs only the compiler, and exits 1 while `verdict` holds."""

    @abstractmethod
    def listing(self, case: Case, meaning: Meaning) -> str:
        """The program and its history for a reader, with no checks and no helpers."""

    def examples(
        self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions
    ) -> list[Example]:
        """The best first. With none, a report shows the reproducer itself."""
        return []

    def takes_flags(self, case: Case, step: int) -> bool:
        """Whether Homonym gives the compiler flags at this step, which a report accounts for."""
        return False

    def attachments(
        self, case: Case, meaning: Meaning, verdict: Verdict, under: Conditions
    ) -> dict[str, str]:
        """More files for a finding's folder, by name."""
        return {}

    def companions(self, versions: Mapping[str, str]) -> list[str]:
        """What `--with` adds to a toolchain that has these packages, to reach further."""
        return []

    @property
    def guards(self) -> Guards:
        """Whether a bad index or a zero divisor raises."""
        return unguarded

    def carrier(self, value: Value) -> str:
        """The dtype in which a result reaches Python."""
        return value.dtype

    def restrict(self, case: Case, meaning: Meaning) -> None:  # noqa: B027
        """Raise BadInput if the case breaks a rule that a profile cannot express."""

    def breaks_a_rule(self, case: Case, meaning: Meaning) -> bool:
        """Whether the compiler may refuse the case. Then only a crash or a hang counts."""
        return False

    def depth_at(self, case: Case, meaning: Meaning, step: int, deepest: str) -> str:
        """The depth at which one step is checked."""
        return deepest

    def depths(self, case: Case, meaning: Meaning, deepest: str) -> tuple[str, ...]:
        """The runs that check all that a toolchain can. Each is made if those before it pass."""
        return (deepest,)

    def ways_to_compile(self, entry: Instance) -> dict[str, tuple[str, ...]]:
        """By name, the options with which a user's function runs. The last has most licences."""
        return {"default flags": ()}

    def adopt(self, case: Case) -> Case:
        """Another target's case, less the options that only that target has."""
        if case.target == self.name:
            return case
        profile = self.profile

        def function(old: Function) -> Function:
            groups = profile.option_groups
            options = tuple(o for o in old.options if any(o in group for group in groups))
            kind = old.kind if old.kind in profile.kinds else "jit"
            old = replace(old, anonymous=False, eager=False, parallel=False)
            return replace(old, kind=kind, cached=old.cached and profile.caches, options=options)

        case = rewrite(
            rewrite(case, Function, function), Process, lambda p: replace(p, settings=())
        )
        return replace(case, target=self.name, patches=())

    @cached_property
    def hosting(self) -> "Target":
        """For a user's own code. It runs as it would at home, and each server may hold much."""
        other = copy.copy(self)
        other.probe, other.measured, other.allocator = self.user_probe, (), {}
        other.most_servers = 8
        return other

    @cached_property
    def patch_names(self) -> frozenset[str]:
        return frozenset(patch.name for patch in self.patches)

    def check_patches(self, case: Case) -> None:
        if unknown := set(case.patches) - self.patch_names:
            raise BadInput(f"it has no patch {min(unknown)[:40]!r}")

    def check_history(self, case: Case) -> None:
        """Raise BadInput for a patch, a setting or a kind of process that the target lacks."""
        self.check_patches(case)
        self.profile.check_processes(case)

    def interpret(self, case: Case) -> Meaning:
        """The meaning of a well-formed case of graphs here. Raises BadInput if it has none."""
        meaning = evaluate(case, self.licences, self.guards)
        try:
            self.profile.check(case, meaning)
            self.check_history(case)
            self.restrict(case, meaning)
        except BadInput as error:
            raise BadInput(f"target {self.name} cannot run this case: {error}") from None
        return meaning
