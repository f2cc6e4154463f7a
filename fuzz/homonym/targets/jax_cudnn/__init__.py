"""JAX's cuDNN fusions, through XLA:GPU."""
