"""The families of graph programs. They know a profile, and never a compiler or a bug."""
