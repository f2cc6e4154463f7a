"""A campaign of tensor programs alone, whose findings are there to be read for false alarms."""

from dataclasses import replace
from pathlib import Path

from homonym.cli.conclusion import Conclusion
from homonym.cli.fuzz import fuzz
from homonym.run.toolchain import Limits, Toolchain
from homonym.targets.registry import TARGETS


def tensors(
    target: str, out: Path, cases: int = 1000, seed: int = 1, python: str | None = None
) -> None:
    """`homonym fuzz` on one lane, with every other family of programs switched off."""
    TARGETS[target].profile = replace(TARGETS[target].profile, families={"tensors": 1})
    toolchain, limits = Toolchain.select(python), Limits()
    summary = fuzz([target], toolchain, limits, None, cases, seed, 1, out)
    Conclusion(toolchain, limits, as_json=False).conclude(summary)
