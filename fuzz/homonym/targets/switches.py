"""What triage can switch in a compiler, and what it learns by that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import NDArray

from homonym_oracles.evidence import Evidence, Offered, Shown
from homonym_oracles.verdict import Kind, Verdict

# What can follow when a process runs the wrong code.
CONSEQUENCES: tuple[Kind, ...] = ("wrong-result", "crash", "hang", "rejected", "misbound")


@dataclass(frozen=True)
class Patch:
    """A change of Homonym's own that takes one mechanism out of a compiler, or out of its way.

    Any change may cure a failure by chance, as by shifting a counter. So a patch is tried only on
    a failure that has all the signs of one of the sets in `when`, which say that its mechanism was
    at work, and only if it changes the script. `triage/signature.py` lists the signs.
    """

    name: str  # As a case's `patches` have it.
    when: tuple[str, ...] = ("",)  # Each is a set of signs, with spaces between them.
    kinds: tuple[Kind, ...] = ()  # Those that it can cure, if not all.
    broad: bool = False  # It removes a whole mechanism, and may hide several bugs in it.
    is_for_graphs: bool = False  # It changes how a graph is spelled, and does nothing to a tree.
    finds: str = ""  # What it cures goes by this name, if not by the patch's own.
    ships: bool = False  # It is fit for `homonym mitigate` to hand to users.
    needs: tuple[str, ...] = ()  # Shipped without these, it would make their causes likelier.


STALE_ENTRY = Patch(
    "cache-off", ("stale",), ("stale-hit", *CONSEQUENCES), broad=True, finds="stale-entry"
)
# A user's own code has no reference, so only these show that the compiler has a part in a failure.
NO_CACHE = Patch(
    "never-cache", ("user-code any-load !missed-hit",), broad=True, finds="needs-cache"
)
# With no JIT no worker halts, so that would also cure code that cannot bear to be interrupted.
NO_JIT = Patch("jit-off", ("user-code !pause !kill",), CONSEQUENCES, broad=True, finds="needs-jit")


class Guilt(msgspec.Struct, frozen=True):
    """Where in the compiler a failure arises."""

    # The compiler's own names of the passes, patterns or options at fault.
    names: tuple[str, ...] = ()
    # Turning these off, as a probe's `switch_off` takes them, makes the case pass. It is empty
    # where the failure arises in a pass that cannot be left out.
    off: tuple[str, ...] = ()
    before: str = ""  # The IR that went into the first of `names`.
    after: str = ""  # And the IR that came out, if any did.
    trace: str = ""  # A Python traceback, or a native backtrace with symbols.
    # Of the flags that Homonym gives the compiler, those that the failure needs, as NAME=VALUE.
    flags: tuple[str, ...] = ()
    is_indirect: bool = False  # It stops in some other pass, so these may only lead up to it.


@dataclass(frozen=True)
class Switch:
    """A pass, a pattern or an option of the compiler's own."""

    name: str
    off: str  # What the probe takes to turn it off. Empty for a pass that nothing works without.
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class TracedRun:
    """A failing run, made again with the compiler's passes in view."""

    verdict: Verdict
    evidence: Evidence
    log: str
    dumps: Path
    compiles: Sequence[int]  # The steps that may have compiled what the failing call runs.
    arguments: Sequence[NDArray[Any]]  # Of that call.
    is_wrong: Callable[[Sequence[NDArray[Any]]], bool]  # As the outputs of that call.

    def offered(self, sort: str) -> list[str]:
        offers = (e for e in self.evidence if isinstance(e, Offered) and e.sort == sort)
        return list(dict.fromkeys(name for offer in offers for name in offer.names))

    def shown_passes(self) -> tuple[list[Switch], list[Switch]]:
        """The passes that a probe showed: those that ended, and those that were cut short."""
        ended: list[Switch] = []
        begun: list[tuple[int, Switch]] = []
        for event in self.evidence:
            if not isinstance(event, Shown) or event.step > self.verdict.step:
                continue
            when, _, name = event.name.partition(" ")
            if when == "before":
                begun.append((event.step, Switch(name, name, event.text)))
            elif when == "after":
                latest = max(n for n, (_, switch) in enumerate(begun) if switch.name == name)
                ended.append(replace(begun.pop(latest)[1], after=event.text))
        return ended, [switch for step, switch in begun if step == self.verdict.step]


@dataclass(frozen=True)
class Leads:
    """What a traced run says about where a failure arises."""

    # To be searched one after the other. Each has its switches in the order in which they ran.
    layers: Sequence[Sequence[Switch]] = ()
    evident: Switch | None = None  # The pass in which it stopped, or whose output is first wrong.
    is_proof: bool = False  # Whether `evident` is guilty, whatever else may hide the failure.
    parts: Mapping[str, Sequence[Switch]] = field(default_factory=dict)  # Of a pass, by its name.


def each_once(switches: Iterable[Switch]) -> list[Switch]:
    """A pass that ran several times, as it last ran with any effect."""
    found: dict[str, Switch] = {}
    for switch in switches:
        if switch.off not in found or switch.before != switch.after:
            found.pop(switch.off, None)
            found[switch.off] = switch
    return list(found.values())
