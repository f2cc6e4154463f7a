"""Running cases: toolchains, fork servers and the worker. Workers import this package."""
