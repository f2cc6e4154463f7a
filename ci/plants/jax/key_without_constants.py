"""The persistent cache's key ignores the program's constants."""

import re

from jax._src import cache_key


def blind(hasher, module, *args, **kwargs):
    hasher.update(re.sub(r"dense<[^>]*>", "", str(module)).encode())


cache_key._hash_computation = blind
