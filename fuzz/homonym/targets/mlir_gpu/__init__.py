"""MLIR's GPU pipeline: kernel outlining, a binary for each kernel module, and host code."""
