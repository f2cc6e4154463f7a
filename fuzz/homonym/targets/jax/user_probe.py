"""Watches JAX's persistent cache around a user's own code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
from jax._src import compilation_cache, xla_bridge

from homonym.channel import emit, observing
from homonym.targets import private
from homonym.targets.jax import probe, watching
from homonym.targets.jax.watching import COMPILING

PACKAGES = probe.PACKAGES
is_refusal = probe.is_refusal
switch = probe.switch


def describe() -> dict[str, Any]:
    return {"version": jax.__version__, "depth": "full"}


def warm() -> None:
    probe.load()
    watching.private_caches()
    watching.follow_compiles(_began)
    probe.wrap(compilation_cache, "get_executable_and_time", _load)
    probe.wrap(compilation_cache, "put_executable_and_time", _save)
    watching.late_settings()


def watch_children() -> None:
    private.private_children(lambda: emit("Shown", name="own environment", text=""))


def patch(name: str) -> None:
    getattr(watching, name.replace("-", "_"))()


def may_fork() -> bool:
    return not xla_bridge.backends_are_initialized()


def forked() -> None:
    """No back end has started, so a child has nothing to take over."""


def called() -> None:
    """All that a call does has been reported as it compiled."""


def _began() -> None:
    """Names are local to a module, so this one only says that something is compiled."""
    emit("Defined", symbol=f"{COMPILING.name} {COMPILING.code}", body=COMPILING.code)


def _subject(key: str) -> dict[str, Any]:
    return {
        "construction": COMPILING.code,
        "signature": "",
        "label": COMPILING.name,
        "expression": "",
        "parts": [("key", private.digest(key))],
        "context": COMPILING.context,
    }


def _load(original: Callable[..., Any], key: str, *args: Any, **kwargs: Any) -> Any:
    found = original(key, *args, **kwargs)
    with observing():
        if found[0] is not None:
            emit("Loaded", subject=_subject(key), entry=key)
        elif compilation_cache.is_persistent_cache_enabled():
            emit("Missed", subject=_subject(key), repeatable=COMPILING.has_one_key)
    return found


def _save(original: Callable[..., Any], key: str, *args: Any, **kwargs: Any) -> None:
    """The event comes first, since another process may load the entry at once."""
    with observing():
        if compilation_cache.is_persistent_cache_enabled():
            emit("Stored", subject=_subject(key), entry=key)
            emit("Counted", name="cache_writes", count=1)
    original(key, *args, **kwargs)
