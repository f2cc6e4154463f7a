"""What an upstream issue needs beyond the reproducer. Making it takes runs."""

import msgspec

from homonym.case.model import Case
from homonym.run.runner import Runner
from homonym.targets.interface import Conditions
from homonym_oracles.verdict import Verdict


class Issue(msgspec.Struct, frozen=True):
    """It is stored with a finding, so every field has a default."""


def compose(runner: Runner, case: Case, verdict: Verdict, under: Conditions) -> Issue:
    """For a small case whose reproducer has just failed."""
    return Issue()
