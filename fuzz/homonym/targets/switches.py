"""What triage can switch in a compiler, and what it learns by that."""

from dataclasses import dataclass

import msgspec

from homonym_oracles.verdict import Kind


@dataclass(frozen=True)
class Patch:
    """A change of Homonym's own that takes one mechanism out of a compiler, or out of its way.

    Any change may cure a failure by chance, as by shifting a counter. So a patch is tried only on
    a failure that has all the signs of one of the sets in `when`, which say that its mechanism was
    at work. `triage/signature.py` lists the signs.
    """

    name: str  # As a case's `remedies` have it.
    when: tuple[str, ...]  # Each is a set of signs, with spaces between them.
    kinds: tuple[Kind, ...] = ()  # Those that it can cure, if not all.
    broad: bool = False  # It removes a whole mechanism, and may hide several bugs in it.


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
