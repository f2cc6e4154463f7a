"""Symbols: a call goes to the first callee that had the same name and signature."""

from numba.core.base import BaseContext

firsts = {}
insert = BaseContext.insert_user_function


def insert_first(context, function, fndesc, libs=()):
    key = (fndesc.qualname, fndesc.argtypes, fndesc.restype)
    insert(context, function, *firsts.setdefault(key, (fndesc, libs)))


BaseContext.insert_user_function = insert_first
