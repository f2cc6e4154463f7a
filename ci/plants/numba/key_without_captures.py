"""Cache: the key ignores what a closure captures."""

from numba.core.caching import Cache

index_key = Cache._index_key


def blind_key(cache, signature, codegen):
    *rest, (code, _captures) = index_key(cache, signature, codegen)
    return (*rest, code)


Cache._index_key = blind_key
