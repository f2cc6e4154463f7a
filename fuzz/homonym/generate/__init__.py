"""Hypothesis strategies for cases. They know a profile, and never a compiler or a bug."""
