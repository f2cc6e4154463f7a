"""Symbols: the mangler leaves the uid out."""

from numba.core import funcdesc

mangle = funcdesc.default_mangler
funcdesc.default_mangler = lambda *args, uid=None, **kwargs: mangle(*args, **kwargs)
