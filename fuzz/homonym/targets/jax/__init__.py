"""JAX: jit on XLA:CPU, and its in-memory and persistent caches."""
