"""The optimizer's patterns, and which of them change a module.

Enzyme-JAX does not say. But it can run any list of patterns, so a search finds them.
"""

import json
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from homonym.channel import emit

from .modules import ir_context

_KNOWN = Path("../patterns.json")  # Those found so far. It outlasts a case, and ends with its job.
_MOST_NEW = 2  # For one module, which keeps the start of a campaign quick.
_MOST_CHARACTERS = 20_000
_SECONDS = 5


def patterns() -> dict[str, str]:
    """Those of Enzyme-JAX's default pipeline: each as the pipeline spells it, and its bare name."""
    from enzyme_ad.jax import primitives

    listed = primitives.optimization_passes().partition("patterns=")[2].partition("}")[0]
    return {text: re.split("[<(]", text)[0] for text in listed.replace("\n", "").split(";")}


def pipeline_of(chosen: Sequence[str]) -> str:
    passes = "transform-interpreter,enzyme-hlo-remove-transform"
    return f"enzyme-hlo-generate-td{{patterns={';'.join(chosen)}}},{passes}"


def measure(text: str, run_passes: Callable[[str, str], str]) -> None:
    """In a fork, since a list of patterns that no user runs may crash or never settle."""
    if len(text) > _MOST_CHARACTERS:
        return
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        signal.alarm(_SECONDS)
        ir_context().enable_multithreading(False)  # A fork has none of the pool's threads.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        names = patterns()
        known = json.loads(_KNOWN.read_text()) if _KNOWN.exists() else []
        for _, new in zip(range(_MOST_NEW), _firing(text, known, names, run_passes), strict=False):
            known.append(new)
            _KNOWN.write_text(json.dumps(known))
            emit("Reached", lines={names[new]: "1"})
    finally:
        os._exit(0)


def _firing(
    text: str, known: list[str], names: dict[str, str], run_passes: Callable[[str, str], str]
) -> Iterator[str]:
    """Other patterns than the known that change the module, as it is or as those leave it."""

    def within(module: str, group: list[str]) -> Iterator[str]:
        if _plain(run_passes(module, pipeline_of(group))) != _plain(module):
            if not group[1:]:
                yield group[0]
                return
            yield from within(module, group[: len(group) // 2])
            yield from within(module, group[len(group) // 2 :])

    for first in ([], list(known)):
        settled = run_passes(text, pipeline_of(first))  # Even no pattern folds constants.
        yield from within(settled, [pattern for pattern in names if pattern not in known])


def _plain(text: str) -> str:
    return re.sub(r"^#loc.*\n| loc\(.*\)", "", text, flags=re.MULTILINE)
