"""Audits an existing Numba cache. Nothing in it is unpickled, imported, run or changed."""
