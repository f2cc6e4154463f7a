"""Which of XLA's passes change a module. XLA tells by the names of its dumps."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable
from typing import Any

from homonym.channel import emit, observing, state

_DUMP = re.compile(r"\.\d{4}\.(?P<pipeline>.+)\.after_(?P<name>.+)\.before_.+\.txt")
_NO_PASS = ("pipeline-start", "hlo-verifier")


def options_among(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    (options,) = (arg for arg in (*args, *kwargs.values()) if hasattr(arg, "env_option_overrides"))
    return options


def dumping(folder: str, pattern: str) -> dict[str, str]:
    """XLA takes ".*" to mean the passes that change something."""
    return {"xla_dump_to": folder, "xla_dump_hlo_pass_re": pattern, "xla_dump_emitter_re": ""}


def passes_in(folder: str) -> dict[str, int]:
    """A pipeline inside another is dumped as if it were a pass."""
    dumps = list(filter(None, map(_DUMP.search, os.listdir(folder))))
    names = {dump["name"] for dump in dumps} - {dump["pipeline"] for dump in dumps}
    return dict.fromkeys(sorted(names.difference(_NO_PASS)), 1)


def all_passes(compile_with: Callable[[dict[str, str]], object]) -> dict[str, Any]:
    """For a probe's description: those that run in one compile."""
    with tempfile.TemporaryDirectory() as folder:
        compile_with(dumping(folder, ".+"))
        return {"unit": "passes", "lines": passes_in(folder)}


def measuring(compile_: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Around the back end's compile, which comes after the cache key."""
    options = options_among(args, kwargs)
    given = list(options.env_option_overrides)
    if not (state.options and state.options["measures"]) or "xla_dump_to" in dict(given):
        return compile_(*args, **kwargs)
    with tempfile.TemporaryDirectory() as folder:
        options.env_option_overrides = [*given, *dumping(folder, ".*").items()]
        try:
            return compile_(*args, **kwargs)
        finally:
            with observing():
                options.env_option_overrides = given
                emit("Reached", lines=dict.fromkeys(passes_in(folder), "1"))
