"""Code that runs in the toolchain's interpreter, with only NumPy and the compiler at hand."""
