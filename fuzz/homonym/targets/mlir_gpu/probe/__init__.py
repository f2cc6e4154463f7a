"""What runs in the worker. Reproducers hold excerpts of it, and only `runtime` needs llvmlite."""
