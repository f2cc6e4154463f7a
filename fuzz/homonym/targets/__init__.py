"""All that is known about each compiler, one folder a target.

Workers import probes through this package, so its `__init__` files import nothing.
"""
