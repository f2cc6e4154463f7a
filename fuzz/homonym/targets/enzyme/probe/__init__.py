"""What runs beside Enzyme-JAX. Reproducers copy from all but `watch` and `calls`."""
