"""Symbols: names depend on the process that compiles them."""

import os

from numba.core import funcdesc

mangle = funcdesc.default_mangler
funcdesc.default_mangler = lambda name, *a, **k: mangle(f"{name}_{os.getpid()}", *a, **k)
