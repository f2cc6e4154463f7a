"""Tree programs: ordinary Python, built from a table of rules, with CPython as the reference."""
