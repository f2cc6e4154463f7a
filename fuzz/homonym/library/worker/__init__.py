"""Code that runs in the toolchain's interpreter, beside the user's library."""
