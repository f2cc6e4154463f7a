"""What each step's process was started with: its settings, and the sources that it imported."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from homonym.case.model import Case, Edit, Process, numbered
from homonym.errors import BadInput


@dataclass(frozen=True)
class Surroundings:
    settings: tuple[str, ...] = ()
    revisions: Mapping[str, int] = field(default_factory=dict)  # By module, where it is not 0.


def surroundings(case: Case) -> dict[int, Surroundings]:
    """By step number. A fresh process imports every library as it starts."""
    found: dict[int, Surroundings] = {}
    on_disk: dict[str, int] = {}

    def visit(process: Process, number: int, parent: Surroundings) -> None:
        own = parent
        if process.start == "fresh":
            own = Surroundings(process.settings, {m: r for m, r in on_disk.items() if r})
        if process.receives and own.revisions != parent.revisions:
            raise BadInput(f"step {number}: is sent functions from another revision of a library")
        found[number] = own
        for inner, step in numbered(process, number):
            found[inner] = own
            if isinstance(step, Edit):
                on_disk[step.module] = step.revision
            elif isinstance(step, Process):
                visit(step, inner, own)

    visit(case.history, 0, Surroundings())
    return found
