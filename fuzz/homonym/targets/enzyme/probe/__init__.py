"""What runs beside Enzyme-JAX. Reproducers copy from every file here but `watch`."""
