"""Numba: njit and its disk cache."""
