"""The patches for Numba. Most are functions in `workarounds.py`; the others change the spelling."""

from homonym.targets.switches import CONSEQUENCES, NO_CACHE, NO_JIT, STALE_ENTRY, Patch

_STALE = ("stale-hit", *CONSEQUENCES)
_CLASH = ("collision", *CONSEQUENCES)
# Numba's key and its stamp stand for these parts, so a difference in one has another cause.
_SAME_KEY = "!stale-definition !stale-source !stale-captures !stale-signature"

PATCHES = (
    # A caller with the symbol of a callee that it has just loaded fails before it is defined.
    Patch(
        "random-uids",
        ("clash-across-processes", "rejected loaded same-names !recursion-loaded"),
        _CLASH,
        ships=True,
        # Processes that compile one function then always differ in its name and in its code.
        needs=("kernel-in-wrapper-key", "unique-data-names"),
    ),
    Patch(
        "own-flags",
        # A recursive call is named with its caller's flags, so other flags leave it unresolved.
        (
            "inherited-flags !rejected !serial",
            "inherited-flags rejected recur",
            "inherited-flags user-code",
        ),
        ("wrong-result", "unstable-name", "rejected"),
        ships=True,
    ),
    Patch("keys-without-uuids", ("captures-function",), ("missed-hit",)),
    Patch(
        "sorted-fastmath",
        ("set-of-flags unstable-name !serial", "set-of-flags missed-hit captures-function"),
        ships=True,
    ),
    Patch("options-in-key", (f"stale-options {_SAME_KEY}",), _STALE, ships=True),
    # A setting that only optimizes makes no entry stale, but under fastmath it changes bits.
    Patch(
        "settings-in-key",
        (f"stale-settings {_SAME_KEY}", "history other-context"),
        _STALE,
        ships=True,
    ),
    Patch("other-files-in-stamp", (f"stale-imports {_SAME_KEY}",), _STALE),
    Patch("old-data-removed", ("stale-with-a-writer-stopped",), _STALE, ships=True),
    Patch("stamp-from-import", ("stale-source stamp-after-edit",), _STALE),
    Patch("unique-data-names", ("stale after-resume",), _STALE, ships=True),
    Patch("content-in-stamp", ("stale-source after-edit same-stamp",), _STALE, ships=True),
    Patch("kernel-in-wrapper-key", ("foreign-wrapper",), CONSEQUENCES, ships=True),
    Patch("unresolved-not-cached", ("unresolved-reference",), CONSEQUENCES, ships=True),
    Patch("recursive-not-loaded", ("recursion-loaded",), CONSEQUENCES, ships=True),
    Patch("importable-classes", kinds=("missed-hit",), is_for_graphs=True),
    Patch("distinct-class-names", ("same-class-names",), CONSEQUENCES, is_for_graphs=True),
    Patch("no-enclosed-variables", ("exception",), is_for_graphs=True),
    Patch("stores-stay-live", ("store", "store_view", "store_each"), ("wrong-result",), ships=True),
    Patch("one-nonlocal-write", kinds=("wrong-result",), is_for_graphs=True),
    Patch("inner-defaults-passed", kinds=("rejected",), is_for_graphs=True),
    Patch("fresh-names", ("clash",), _CLASH, broad=True, finds="shared-name"),
    STALE_ENTRY,
    NO_CACHE,
    NO_JIT,
)
