"""Goes on the import path of a test suite's child processes, so it holds one module and no more."""
