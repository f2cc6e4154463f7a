"""Histories over the cases of a user's own library file: `homonym fuzz --library`.

Workers import their probe through this package, so its `__init__` files import nothing.
"""
