"""Starts Shrink Ray, in its own environment, so that it needs no network and no idle machine."""

from importlib import import_module
from typing import Any

if __name__ == "__main__":
    # It would download its grammar for Python, which is also a package.
    grammar = import_module("tree_sitter").Language(import_module("tree_sitter_python").language())
    pack: Any = import_module("tree_sitter_language_pack")
    pack.downloaded_languages = lambda: ["python"]
    pack.get_language = {"python": grammar}.__getitem__
    # Most answers come at once, so it would learn a timeout that loses those that take a run.
    policy = import_module("shrinkray.adaptive_timeout").AdaptiveTimeoutPolicy
    policy.__init__.__kwdefaults__["min_timeout"] = 120.0
    import_module("shrinkray.__main__").main(prog_name="shrinkray")
