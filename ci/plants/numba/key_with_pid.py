"""Cache: the key holds the process id, so no other process hits."""

import os

from numba.core.caching import Cache

index_key = Cache._index_key
Cache._index_key = lambda *args: (index_key(*args), os.getpid())
